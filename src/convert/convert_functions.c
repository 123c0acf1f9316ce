/*
 * convert_functions.c
 *		convert, convert_problem, parsed and rescued, which run for each row.
 *
 * The first two take the value, a NULL of the target type, and the options.  Anyone can call
 * these functions, so nothing is assumed to have been checked.  They run in the executor's
 * per-row memory context, and may run in a parallel worker.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "compat.h"
#include "convert/conversion.h"
#include "convert/converter.h"
#include "convert/elements.h"
#include "convert/rescue.h"
#include "convert/reshape.h"
#include "server/json.h"
#include "server/marks.h"
#include "types/sqltype.h"

PG_FUNCTION_INFO_V1(reconcile_convert);
PG_FUNCTION_INFO_V1(reconcile_convert_problem);
PG_FUNCTION_INFO_V1(reconcile_convert_support);
PG_FUNCTION_INFO_V1(reconcile_parsed);
PG_FUNCTION_INFO_V1(reconcile_rescued);

/* The converter for a call of convert or one of its siblings. */
static Converter *
Find(const FuncExpr *call, MemoryContext context)
{
	Const *options = call != NULL && IsA(call, FuncExpr) ? lthird(call->args) : NULL;

	if (options == NULL || !IsA(options, Const) || options->constisnull)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("conversion options must be a constant"),
				errhint("Let conform_sql or plan write this call."));
	return ConverterFind(SqlTypeOfExpression(list_nth(call->args, 0)),
						 SqlTypeOfExpression(list_nth(call->args, 1)),
						 DatumGetJsonbP(options->constvalue), context);
}

/*
 * The call's converter, which fn_extra holds from one row to the next.  One that an error
 * has spoiled is compiled again. fn_extra is cleared first, so that an error while
 * compiling leaves no pointer to freed memory.
 */
static inline Converter *
ConverterOf(FunctionCallInfo fcinfo)
{
	FmgrInfo *function = fcinfo->flinfo;
	Converter *converter = function->fn_extra;

	if (converter != NULL && !converter->spoiled)
		return converter;
	function->fn_extra = NULL;
	if (converter != NULL)
		ConverterRelease(converter);
	function->fn_extra = Find((FuncExpr *) function->fn_expr, function->fn_mcxt);
	return function->fn_extra;
}

/*
 * Convert the call's value.  A cached result must serve only the execution that made it, because a
 * cursor or a function may run another at the same time, under other settings.  The calls of one
 * execution share their fn_mcxt, so that identifies it.
 */
static inline ErrorData *
ApplyToCall(Converter *converter, FunctionCallInfo fcinfo, bool catches)
{
	converter->key.execution = fcinfo->flinfo->fn_mcxt;
	return ConverterApply(converter, PG_GETARG_DATUM(0), PG_ARGISNULL(0), catches);
}

Datum
reconcile_convert(PG_FUNCTION_ARGS)
{
	Converter *converter = ConverterOf(fcinfo);
	Datum result;

	if (!PG_ARGISNULL(0) && ConverterReadQuickly(converter, PG_GETARG_DATUM(0), &result))
		return result;
	if (ApplyToCall(converter, fcinfo, converter->conversion.nullOnError) != NULL)
	{
		/* The bad value becomes NULL, unless a domain forbids that too. */
		converter = ConverterOf(fcinfo);
		ConverterApply(converter, (Datum) 0, true, false);
	}
	fcinfo->isnull = converter->isnull;
	return converter->isnull ? (Datum) 0 : converter->value;
}

static Datum
Problem(const Trace *trace, const ErrorData *error)
{
	Datum parts[PROBLEM_MESSAGE] = {0};
	bool nulls[PROBLEM_MESSAGE] = {false};

	parts[PROBLEM_PATH - 1] = CStringGetTextDatum(trace->path);
	parts[PROBLEM_SQLSTATE - 1] = CStringGetTextDatum(unpack_sql_state(error->sqlerrcode));
	parts[PROBLEM_MESSAGE - 1] = CStringGetTextDatum(error->message);
	nulls[PROBLEM_VALUE - 1] = trace->isnull;
	if (!trace->isnull)
		parts[PROBLEM_VALUE - 1] = CStringGetTextDatum(
			trace->type == JSONBOID ? JsonText(JsonRoot(DatumGetJsonbP(trace->value)))
									: SqlTypePrint(trace->type, trace->value));
	return ElementsToArray(&(Elements){PROBLEM_MESSAGE, parts, nulls, NULL}, TEXTOID);
}

/* The ProblemParts of a value that does not convert, or NULL. */
Datum
reconcile_convert_problem(PG_FUNCTION_ARGS)
{
	Converter *converter = ConverterOf(fcinfo);
	ErrorData *error;
	Datum result;

	if (!PG_ARGISNULL(0) && ConverterReadQuickly(converter, PG_GETARG_DATUM(0), &result))
		PG_RETURN_NULL();
	error = ApplyToCall(converter, fcinfo, true);
	if (error == NULL)
		PG_RETURN_NULL();
	return Problem(&converter->trace, error);
}

/*
 * A conversion of text that depends on no setting, and gives NULL for a bad value, so that an
 * index can have it.
 */
Datum
reconcile_parsed(PG_FUNCTION_ARGS)
{
	FmgrInfo *function = fcinfo->flinfo;
	Converter *converter;

	if (function->fn_extra == NULL)
		function->fn_extra =
			ConverterOfParsed(SqlTypeOfExpression(lsecond(((FuncExpr *) function->fn_expr)->args)),
							  function->fn_mcxt);
	converter = function->fn_extra;
	fcinfo->isnull = ConverterApply(converter, PG_GETARG_DATUM(0), PG_ARGISNULL(0), true) != NULL ||
					 converter->isnull;
	return fcinfo->isnull ? (Datum) 0 : converter->value;
}

/*
 * What no field reads of a row; see rescue.c.  The paths are a constant, so they are prepared once.
 */
Datum
reconcile_rescued(PG_FUNCTION_ARGS)
{
	FmgrInfo *function = fcinfo->flinfo;
	Jsonb *result;

	if (function->fn_extra == NULL && function->fn_expr != NULL &&
		IsA(linitial(((FuncExpr *) function->fn_expr)->args), Const))
	{
		MemoryContext previous = MemoryContextSwitchTo(function->fn_mcxt);

		function->fn_extra = RescuePrepare(PG_GETARG_JSONB_P(0));
		MemoryContextSwitchTo(previous);
	}
	result = RescueApply(function->fn_extra != NULL ? function->fn_extra
													: RescuePrepare(PG_GETARG_JSONB_P(0)),
						 PG_GETARG_DATUM(1));
	fcinfo->isnull = result == NULL;
	return PointerGetDatum(result);
}

/*
 * Keep the plan out of parallel mode if the conversion calls a user's cast, which may be
 * unsafe in a worker.  This is decided while planning, because the cast may have been
 * created after a view stored the call.
 */
static void
JudgeParallelSafety(PlannerInfo *root, const FuncExpr *call)
{
	Converter *converter;

	if (root == NULL || root->glob == NULL || !root->glob->parallelModeOK ||
		!IsA(lthird(call->args), Const))
		return;
	converter = Find(call, CurrentMemoryContext);
	if (converter->usersCast)
		MarkSerial(root);
	ConverterRelease(converter);
}

/*
 * If the value is a jsonb column with the operator #>, give the converter the column and the path.
 * Doing that while planning keeps the printed SQL plain, and also speeds up the calls that views
 * have stored.
 */
static FuncExpr *
WithOwnPath(FuncExpr *call)
{
	const OpExpr *pick = linitial(call->args);
	const Const *options = lthird(call->args);
	const Const *path;
	JsonBuilder json = {0};
	JsonbValue *root;
	Elements steps;
	List *keys = NIL;

	if (!IsA(pick, OpExpr) || pick->opfuncid != F_JSONB_EXTRACT_PATH || !IsA(options, Const) ||
		options->constisnull)
		return call;
	path = lsecond(pick->args);
	root = JsonRoot(DatumGetJsonbP(options->constvalue));
	if (!IsA(path, Const) || path->constisnull || !JsonIsObject(root) ||
		JsonGet(root, "from") != NULL)
		return call;
	steps = ElementsOfArray(path->constvalue);
	for (int i = 0; i < steps.count; i++)
	{
		if (steps.nulls[i])
			return call;
		keys = lappend(keys, TextDatumGetCString(steps.values[i]));
	}
	JsonBeginObject(&json, NULL);
	foreach_ptr(JsonMember, member, JsonMembers(root))
		JsonAddValue(&json, member->key, &member->value);
	JsonAddStrings(&json, "from", keys);
	JsonEndObject(&json);
	call = copyObject(call);
	call->args = list_make3(
		linitial(pick->args), lsecond(call->args),
		makeConst(JSONBOID, -1, InvalidOid, -1, PointerGetDatum(JsonFinish(&json)), false, false));
	return call;
}

/* Planner support for both convert and convert_problem. */
Datum
reconcile_convert_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);
	FuncExpr *call;
	Node *shape;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	call = WithOwnPath(request->fcall);
	JudgeParallelSafety(request->root, call);
	if (request->root != NULL && request->root->glob != NULL)
		MarkConverts(request->root);

	/*
	 * The result already fits the type modifier of the second argument.  Labelling it so lets
	 * the planner drop the cast that ConversionSql puts around the call.
	 */
	shape = lsecond(call->args);
	if (exprType(shape) != call->funcresulttype || exprTypmod(shape) < 0)
		PG_RETURN_POINTER(call != request->fcall ? call : NULL);
	PG_RETURN_POINTER(makeRelabelType((Expr *) copyObject(call), call->funcresulttype,
									  exprTypmod(shape), call->funccollid, COERCE_IMPLICIT_CAST));
}
