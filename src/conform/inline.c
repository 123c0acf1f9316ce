/*
 * inline.c
 *		Planner support: replacing a call in FROM by its SELECT.
 *
 * The server inlines only SQL functions, and a planner hook would miss the
 * first statement of a connection.  But while the planner simplifies a call it
 * asks the function's support function, which can reach the range table.  It
 * is not told which entry is being simplified, so it looks at them all.
 *
 * At that point the server has already rewritten the statement, locked its relations and
 * decided whether it may run in parallel.  So the SELECT is locked and rewritten here, its
 * dependencies are added to the plan's, and what can no longer be decided is left to
 * server/marks.c.  The executor checks the rights on the source, as for any subquery.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "conform/conform_call.h"
#include "conform/constant_call.h"
#include "conform/late_rewrite.h"
#include "conform/query_cache.h"
#include "conform/stored_key.h"
#include "server/lookup.h"
#include "server/marks.h"
#include "types/sqltype.h"

PG_FUNCTION_INFO_V1(reconcile_conform_support);

/*
 * The cost of a call with a parameter among its arguments.  Only a custom plan knows the
 * parameter's value and can inline the call, so this cost makes the generic plan lose.
 */
#define NOT_INLINED_COST 1e10

/* The state of HasStaleVar, which looks at the Vars that refer to one call. */
typedef struct VarCheck
{
	Index position; /* in the range table */
	Index depth;
	int count; /* of the call's columns, when the query was analyzed */
	TupleDesc columns;
} VarCheck;

/*
 * Does a Var disagree with the row type's present columns?  A prepared statement keeps its
 * Vars when ALTER TYPE changes the row type under them.
 */
static bool
HasStaleVar(Node *node, void *context)
{
	VarCheck *check = context;
	Var *var = (Var *) node;
	bool stale;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
	{
		Form_pg_attribute attribute;

		if ((Index) var->varno != check->position || var->varlevelsup != check->depth ||
			var->varattno <= 0 || var->varattno > check->count)
			return false;
		if (var->varattno > check->columns->natts)
			return true;
		attribute = TupleDescAttr(check->columns, var->varattno - 1);
		return attribute->attisdropped || attribute->atttypid != var->vartype ||
			   attribute->atttypmod != var->vartypmod || attribute->attcollation != var->varcollid;
	}
	if (!IsA(node, Query))
		return expression_tree_walker(node, HasStaleVar, context);
	check->depth++;
	stale = query_tree_walker((Query *) node, HasStaleVar, context, 0);
	check->depth--;
	return stale;
}

/*
 * Vars refer to the call's columns by the attribute numbers of its row type.  So give the
 * SELECT a NULL in the place of each dropped attribute, and the entry a name for each
 * attribute that was added after the statement was analyzed.
 */
static void
AlignWithRowType(RangeTblEntry *entry, TupleDesc columns)
{
	Query *query = entry->subquery;

	entry->eref = copyObject(entry->eref);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(columns, i);

		if (attribute->attisdropped)
			query->targetList = list_insert_nth(
				query->targetList, i,
				makeTargetEntry((Expr *) makeNullConst(INT4OID, -1, InvalidOid), 0, NULL, false));
		list_nth_node(TargetEntry, query->targetList, i)->resno = (AttrNumber) (i + 1);
		if (i >= list_length(entry->eref->colnames))
			entry->eref->colnames = lappend(
				entry->eref->colnames,
				makeString(pstrdup(attribute->attisdropped ? "" : NameStr(attribute->attname))));
	}
}

static bool
RecordTypes(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, RecordTypes, context, 0);
	if (IsA(node, Const) || IsA(node, CoerceToDomain) || IsA(node, CoerceViaIO) ||
		IsA(node, RelabelType) || IsA(node, ArrayCoerceExpr) || IsA(node, FuncExpr))
		record_plan_type_dependency(context, exprType(node));
	return expression_tree_walker(node, RecordTypes, context);
}

/*
 * Record what a cached plan depends on, apart from the source, which the planner finds in
 * the range table.  It depends on the role, because the right to execute the function and
 * the row policies were judged while planning.
 */
static void
RecordDependencies(PlannerInfo *root, Oid function, Query *query)
{
	root->glob->dependsOnRole = true;
	record_plan_function_dependency(root, function);
	RecordTypes((Node *) query, root);
	foreach_ptr(RangeTblEntry, entry, LateReadEntries(query))
	{
		MarkLateRead(root, entry->relid);
		if (entry->securityQuals != NIL)
			MarkRowSecurity(root, entry->relid);
	}
}

/*
 * The columns that the query expects of the call; NULL for a scalar.  If a row
 * type has changed under a prepared statement, not even running the function is
 * safe: below a join, the executor would not notice.
 */
static TupleDesc
ExpectedColumns(PlannerInfo *root, const RangeTblFunction *function, Index position)
{
	Oid type = exprType(function->funcexpr);
	TupleDesc columns;

	if (function->funccolnames != NIL)
		return BuildDescFromLists(function->funccolnames, function->funccoltypes,
								  function->funccoltypmods, function->funccolcollations);
	if (get_typtype(type) != TYPTYPE_COMPOSITE)
		return NULL;

	LockRelationOid(get_typ_typrelid(type), AccessShareLock);
	root->glob->relationOids = lappend_oid(root->glob->relationOids, get_typ_typrelid(type));
	columns = lookup_rowtype_tupdesc_copy(type, -1);
	if (query_tree_walker(root->parse, HasStaleVar,
						  &((VarCheck){position, 0, function->funccolcount, columns}), 0))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("type %s has changed since the statement was prepared",
				   SqlTypeName(SqlTypeOf(type))),
			errhint("Prepare the statement, or create the function or view that holds it, again."));
	return columns;
}

typedef struct ViewQuery
{
	const ConformCall *call;
	TupleDesc columns;
	Query *query;
} ViewQuery;

static void
BuildViewQuery(void *arg)
{
	ViewQuery *view = arg;

	view->query = QueryCacheGet(view->call, view->columns);
}

/*
 * The SELECT for a view that reads with its owner's rights.  The reader's search_path has no say,
 * since a function of the reader's must never get to see the source.
 */
static Query *
QueryOfView(const ConformCall *call, TupleDesc columns)
{
	ViewQuery view = {call, columns};

	LookupAs(OidIsValid(call->owner) ? call->owner : GetUserId(), BuildViewQuery, &view);
	return view.query;
}

/*
 * A subquery entry to put in place of the call's, or NULL if the function has to run.  A
 * role that may not execute the function gets NULL, so that the executor refuses the call.
 */
static RangeTblEntry *
Inline(PlannerInfo *root, const RangeTblEntry *entry, Index position)
{
	RangeTblFunction *function = linitial(entry->functions);
	FuncExpr *expression = (FuncExpr *) function->funcexpr;
	TupleDesc columns = ExpectedColumns(root, function, position);
	RangeTblEntry *inlined;
	ConformCall *call;
	Query *query;

	if (entry->funcordinality || list_length(entry->functions) > 1 ||
		object_aclcheck(ProcedureRelationId, expression->funcid, GetUserId(), ACL_EXECUTE) !=
			ACLCHECK_OK)
		return NULL;
	call = ConstantCallOf(root, expression);
	if (call == NULL)
		return NULL;

	query = call->ofView ? QueryOfView(call, columns) : QueryCacheGet(call, columns);
	StoredKeyMark(query);
	query = LateRewrite(query, call->owner);
	MarkConverts(root);
	RecordDependencies(root, expression->funcid, query);
	if (root->glob->parallelModeOK && max_parallel_hazard(query) == PROPARALLEL_UNSAFE)
		MarkSerial(root);

	/*
	 * Change a copy, because the planner code that called us still uses the old entry.  The
	 * copy keeps its "functions", which whole-row Vars look at.
	 */
	inlined = palloc(sizeof(RangeTblEntry));
	*inlined = *entry;
	inlined->rtekind = RTE_SUBQUERY;
	inlined->subquery = query;
	if (OidIsValid(call->rowType))
		AlignWithRowType(inlined, columns);
	return inlined;
}

static bool
CallsFunction(const RangeTblEntry *entry, Oid function)
{
	if (entry->rtekind != RTE_FUNCTION)
		return false;
	foreach_node(RangeTblFunction, item, entry->functions)
		if (IsA(item->funcexpr, FuncExpr) && ((FuncExpr *) item->funcexpr)->funcid == function)
			return true;
	return false;
}

static void
InlineAll(PlannerInfo *root, Oid function)
{
	int found = 0;
	int replaced = 0;
	ListCell *cell;

	foreach(cell, root->parse->rtable)
	{
		RangeTblEntry *inlined;

		if (!CallsFunction(lfirst(cell), function))
			continue;
		found++;
		inlined = Inline(root, lfirst(cell), foreach_current_index(cell) + 1);
		if (inlined != NULL)
		{
			lfirst(cell) = inlined;
			replaced++;
		}
	}

	/* A call that is not inlined will run a SELECT that may be unsafe in parallel mode. */
	if (replaced == 0 || replaced < found)
		MarkSerial(root);
}

static bool
HasExternalParameter(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind == PARAM_EXTERN;
	return expression_tree_walker(node, HasExternalParameter, context);
}

/*
 * Planner support for conform, read, conform_as, conform_to_jsonb, rejects and view_rows.  A
 * request to simplify always returns NULL: the work is done on the range table, not on the
 * expression.
 */
Datum
reconcile_conform_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
	{
		SupportRequestSimplify *simplify = (SupportRequestSimplify *) request;
		PlannerInfo *root = simplify->root;

		/* The range table can be changed only until the planner builds its relations from it. */
		if (root != NULL && root->parse != NULL && root->glob != NULL &&
			root->simple_rel_array == NULL)
			InlineAll(root, simplify->fcall->funcid);
	}
	else if (IsA(request, SupportRequestCost) &&
			 HasExternalParameter(((SupportRequestCost *) request)->node, NULL))
	{
		SupportRequestCost *cost = (SupportRequestCost *) request;

		cost->startup = NOT_INLINED_COST;
		cost->per_tuple = 0;
		if (cost->root != NULL && cost->root->glob != NULL)
			MarkNoJit(cost->root);
		PG_RETURN_POINTER(request);
	}
	PG_RETURN_POINTER(NULL);
}
