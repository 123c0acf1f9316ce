/*
 * constant_call.c
 *		Reading a conforming call off an expression, before it runs.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "nodes/makefuncs.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "conform/anchor.h"
#include "conform/constant_call.h"
#include "server/catalogs.h"

#define MAX_CALL_ARGUMENTS 8

/* In the order of enum CallKind. */
static const char *const functionNames[] = {"conform", "read", "conform_as", "conform_to_jsonb",
											"rejects"};

/* The OIDs of all the functions that conform rows. */
List *
ConstantCallFunctions(void)
{
	List *functions = CatalogsOwnFunctions("view_rows");

	for (size_t i = 0; i < lengthof(functionNames); i++)
		functions = list_concat(functions, CatalogsOwnFunctions(functionNames[i]));
	return functions;
}

static ConformCall *
Unpack(PlannerInfo *root, FuncExpr *expression, CallKind kind)
{
	LOCAL_FCINFO(fcinfo, MAX_CALL_ARGUMENTS);
	FmgrInfo function = {.fn_oid = expression->funcid, .fn_expr = (Node *) expression};

	if (list_length(expression->args) > MAX_CALL_ARGUMENTS)
		return NULL;
	InitFunctionCallInfoData(*fcinfo, &function, list_length(expression->args), InvalidOid, NULL,
							 NULL);
	foreach_ptr(Node, argument, expression->args)
	{
		Const *constant =
			(Const *) (IsA(argument, Const) ? argument : eval_const_expressions(root, argument));

		if (!IsA(constant, Const))
			return NULL;
		fcinfo->args[foreach_current_index(argument)] =
			(NullableDatum){constant->constvalue, constant->constisnull};
	}
	return ConformCallUnpack(fcinfo, kind);
}

static ConformCall *
UnpackView(FuncExpr *expression)
{
	const Query *query = AnchorQuery(expression);
	ConformCall *call;

	if (query == NULL)
		return NULL;
	expression->args = AnchorArguments(expression);
	call = Unpack(NULL, expression, CALL_CONFORM);
	call->ofView = true;
	call->owner = CheckAsUser(query, linitial_node(RangeTblEntry, query->rtable));
	return call;
}

/*
 * Unpack the call, with its default arguments filled in.  Return NULL unless every argument
 * folds to a constant.  A STABLE expression is not folded, because the plan may be used
 * again when its value has changed.  root may be NULL.
 */
ConformCall *
ConstantCallOf(PlannerInfo *root, const FuncExpr *expression)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(expression->funcid));
	FuncExpr folded = *expression;
	const char *name;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", expression->funcid);
	name = NameStr(((Form_pg_proc) GETSTRUCT(tuple))->proname);
	if (strcmp(name, "view_rows") == 0)
		return UnpackView(&folded);
	folded.args =
		expand_function_arguments(expression->args, false, expression->funcresulttype, tuple);
	for (size_t kind = 0; kind < lengthof(functionNames); kind++)
		if (strcmp(functionNames[kind], name) == 0)
			return Unpack(root, &folded, (CallKind) kind);
	return NULL;
}
