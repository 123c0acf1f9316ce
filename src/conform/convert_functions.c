/*
 * convert_functions.c
 *		reconcile.convert and its kin: what a conversion expression calls for each row.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/reshape.h"
#include "server/errors.h"
#include "server/json.h"
#include "types/elements.h"
#include "types/guard.h"

PG_FUNCTION_INFO_V1(reconcile_convert);
PG_FUNCTION_INFO_V1(reconcile_convert_problem);
PG_FUNCTION_INFO_V1(reconcile_convert_support);

/* Compiled at a call's first row. */
typedef struct Converter
{
	Conversion conversion;
	ValueCast *cast; /* one of these two */
	Reshaper *reshaper;
	bool pure;
	bool domain;

	/* The row at hand. */
	Datum value;
	bool isnull;
	Trace trace;
} Converter;

static SqlType
ArgumentType(const FuncExpr *call, int n)
{
	SqlType type = {exprType(list_nth(call->args, n)), exprTypmod(list_nth(call->args, n))};

	if (get_typtype(type.oid) == TYPTYPE_PSEUDO)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot convert from or to the pseudo-type %s", SqlTypeName(type)),
				errhint("Cast the argument to a type that a column can have."));
	return type;
}

static Converter *
Compile(FmgrInfo *function)
{
	FuncExpr *call = (FuncExpr *) function->fn_expr;
	MemoryContext previous = MemoryContextSwitchTo(function->fn_mcxt);
	Converter *converter = palloc0(sizeof(Converter));
	Conversion *conversion = &converter->conversion;
	Const *options = call != NULL && IsA(call, FuncExpr) ? lthird(call->args) : NULL;

	if (options == NULL || !IsA(options, Const) || options->constisnull)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("conversion options must be a constant"),
				errhint("Let conform_sql or plan write this call."));
	conversion->from = ArgumentType(call, 0);
	conversion->to = ArgumentType(call, 1);
	ConversionReadOptions(conversion, DatumGetJsonbP(options->constvalue));

	converter->domain = get_typtype(conversion->to.oid) == TYPTYPE_DOMAIN;
	if (conversion->nested != NULL)
	{
		converter->reshaper = ReshaperCreate(conversion, &converter->trace);
		converter->pure = converter->reshaper->shared->pure;
	}
	else
	{
		converter->cast = ValueCastCreate(conversion->from, conversion->to, &conversion->options);
		converter->pure =
			ValueTypeIsPure(SqlTypeBase(conversion->from)) && ValueTypeIsPure(conversion->to);
	}
	MemoryContextSwitchTo(previous);
	return converter;
}

static bool
ConvertValue(void *arg)
{
	Converter *converter = arg;

	if (converter->cast != NULL)
		converter->value = ValueCastApply(converter->cast, converter->value, &converter->isnull);
	else
		converter->value = ReshaperApply(converter->reshaper, converter->value, &converter->isnull);
	return true;
}

static void
Fail(const Converter *converter, ErrorData *error)
{
	const Conversion *conversion = &converter->conversion;

	ErrorThrowAt(
		error,
		psprintf("cannot convert column \"%s\"%s%s", converter->trace.path,
				 conversion->relation != NULL ? " of " : "",
				 conversion->relation != NULL ? conversion->relation : ""),
		conversion->options.exact || conversion->options.cut
			? "reconcile.preflight lists such values. Correct them, give the field a \"using\" or \"nullIf\", or accept rounding and cutting with allow_lossy => true."
			: "reconcile.rejects lists such values. Give the field a \"nullIf\", \"format\" or \"using\", or pass on_error => 'null' or 'skip'.");
}

/* Take the error of a conversion that left nothing to clean up, or that the caller throws again. */
static ErrorData *
ConvertDirectly(Converter *converter)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		ConvertValue(converter);
	}
	PG_CATCH();
	{
		error = ErrorTake(context);
	}
	PG_END_TRY();
	return error;
}

/* Convert the first argument.  If it is at fault and catches is set, return the error. */
static ErrorData *
Convert(FunctionCallInfo fcinfo, Converter *converter, bool catches)
{
	ErrorData *error;

	converter->value = PG_GETARG_DATUM(0);
	converter->isnull = PG_ARGISNULL(0);
	if (converter->isnull && !converter->domain)
		return NULL;

	converter->trace = (Trace){converter->conversion.path, converter->conversion.from.oid,
							   converter->value, converter->isnull};
	error = catches && !converter->pure ? ErrorCatch(ConvertValue, converter)
										: ConvertDirectly(converter);
	if (error != NULL && !(catches && ErrorBlamesInput(error)))
		Fail(converter, error);
	return error;
}

static Converter *
ConverterOf(FunctionCallInfo fcinfo)
{
	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra = Compile(fcinfo->flinfo);
	return fcinfo->flinfo->fn_extra;
}

Datum
reconcile_convert(PG_FUNCTION_ARGS)
{
	Converter *converter = ConverterOf(fcinfo);

	if (Convert(fcinfo, converter, converter->conversion.nullOnError) != NULL)
	{
		/* The bad value becomes NULL, unless a domain forbids that too. */
		ErrorData *error;

		converter->isnull = true;
		error = converter->domain ? ConvertDirectly(converter) : NULL;
		if (error != NULL)
			Fail(converter, error);
	}
	fcinfo->isnull = converter->isnull;
	return converter->isnull ? (Datum) 0 : converter->value;
}

/* The ProblemParts of a value that does not convert, or NULL. */
Datum
reconcile_convert_problem(PG_FUNCTION_ARGS)
{
	Converter *converter = ConverterOf(fcinfo);
	ErrorData *error = Convert(fcinfo, converter, true);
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
									: ValuePrint(trace->type, trace->value));
	return ElementsToArray(&(Elements){PROBLEM_MESSAGE, parts, nulls, NULL}, TEXTOID);
}

/* Tell the planner that the result has the shape's modifier, so that it is not applied twice. */
Datum
reconcile_convert_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);
	FuncExpr *call;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	call = ((SupportRequestSimplify *) request)->fcall;
	if (exprTypmod(lsecond(call->args)) < 0)
		PG_RETURN_POINTER(NULL);
	PG_RETURN_POINTER(makeRelabelType((Expr *) copyObject(call), call->funcresulttype,
									  exprTypmod(lsecond(call->args)), call->funccollid,
									  COERCE_IMPLICIT_CAST));
}
