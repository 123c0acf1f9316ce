/*
 * convert_functions.c
 *		reconcile.convert and convert_problem, which a conversion expression calls for each row.
 *
 * The arguments are the value, a NULL of the target type, and the options.  Anyone can call
 * these functions, so nothing is assumed to have been checked.  They run in the executor's
 * per-row memory context, and may run in a parallel worker.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "convert/conversion.h"
#include "convert/converter.h"
#include "convert/elements.h"
#include "convert/reshape.h"
#include "server/json.h"
#include "server/marks.h"
#include "types/sqltype.h"

PG_FUNCTION_INFO_V1(reconcile_convert);
PG_FUNCTION_INFO_V1(reconcile_convert_problem);
PG_FUNCTION_INFO_V1(reconcile_convert_support);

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
	function->fn_extra = ConverterFind((FuncExpr *) function->fn_expr, function->fn_mcxt);
	return function->fn_extra;
}

Datum
reconcile_convert(PG_FUNCTION_ARGS)
{
	Converter *converter = ConverterOf(fcinfo);

	if (ConverterApply(converter, PG_GETARG_DATUM(0), PG_ARGISNULL(0),
					   converter->conversion.nullOnError) != NULL)
	{
		/* The bad value becomes NULL, unless a domain forbids that too. */
		converter = ConverterOf(fcinfo);
		ConverterApply(converter, (Datum) 0, true, false);
	}
	fcinfo->isnull = converter->isnull;
	return converter->isnull ? (Datum) 0 : converter->value;
}

/* The ProblemParts of a value that does not convert, or NULL. */
Datum
reconcile_convert_problem(PG_FUNCTION_ARGS)
{
	Converter *converter = ConverterOf(fcinfo);
	ErrorData *error = ConverterApply(converter, PG_GETARG_DATUM(0), PG_ARGISNULL(0), true);
	const Trace *trace = &converter->trace;
	Datum parts[PROBLEM_MESSAGE] = {0};
	bool nulls[PROBLEM_MESSAGE] = {false};

	if (error == NULL)
		PG_RETURN_NULL();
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
	converter = ConverterFind(call, CurrentMemoryContext);
	if (converter->usersCast)
		MarkSerial(root);
	ConverterRelease(converter);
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
	call = request->fcall;
	JudgeParallelSafety(request->root, call);

	/*
	 * The result already fits the type modifier of the second argument.  Labelling it so lets
	 * the planner drop the cast that ConversionSql puts around the call.
	 */
	shape = lsecond(call->args);
	if (exprType(shape) != call->funcresulttype || exprTypmod(shape) < 0)
		PG_RETURN_POINTER(NULL);
	PG_RETURN_POINTER(makeRelabelType((Expr *) copyObject(call), call->funcresulttype,
									  exprTypmod(shape), call->funccollid, COERCE_IMPLICIT_CAST));
}
