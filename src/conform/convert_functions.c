/*
 * convert_functions.c
 *		reconcile.convert and its kin: what a conversion expression calls for each row.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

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
	Jsonb *options;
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

/*
 * Compiling would add a tenth to a prepared key lookup.  A conversion between
 * built-in types depends on nothing that changes, so the first ones that a
 * connection meets are kept for good; statements in progress point to them.
 */
#define KEPT_SLOTS 256
#define MAX_KEPT_OPTIONS_BYTES 1024

static Converter *kept[KEPT_SLOTS];

static Converter *
Compile(SqlType from, SqlType to, Jsonb *options, MemoryContext context)
{
	MemoryContext previous = MemoryContextSwitchTo(context);
	Converter *converter = palloc0(sizeof(Converter));
	Conversion *conversion = &converter->conversion;

	if (get_typtype(from.oid) == TYPTYPE_PSEUDO || get_typtype(to.oid) == TYPTYPE_PSEUDO)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot convert from or to a pseudo-type"),
				errhint("Cast the argument to a type that a column can have."));
	conversion->from = from;
	conversion->to = to;
	converter->options = DatumGetJsonbPCopy(PointerGetDatum(options));
	ConversionReadOptions(conversion, converter->options);

	converter->domain = get_typtype(to.oid) == TYPTYPE_DOMAIN;
	if (conversion->nested != NULL)
	{
		converter->reshaper = ReshaperCreate(conversion, &converter->trace);
		converter->pure = converter->reshaper->shared->pure;
	}
	else
	{
		converter->cast = ValueCastCreate(from, to, &conversion->options);
		converter->pure = ValueTypeIsPure(SqlTypeBase(from)) && ValueTypeIsPure(to);
	}
	MemoryContextSwitchTo(previous);
	return converter;
}

static SqlType
ArgumentType(const FuncExpr *call, int n)
{
	return (SqlType){exprType(list_nth(call->args, n)), exprTypmod(list_nth(call->args, n))};
}

static Converter *
FindConverter(const FmgrInfo *function)
{
	FuncExpr *call = (FuncExpr *) function->fn_expr;
	Const *constant = call != NULL && IsA(call, FuncExpr) ? lthird(call->args) : NULL;
	Converter *converter;
	Converter **slot;
	Jsonb *options;
	SqlType from;
	SqlType to;

	if (constant == NULL || !IsA(constant, Const) || constant->constisnull)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("conversion options must be a constant"),
				errhint("Let conform_sql or plan write this call."));
	from = ArgumentType(call, 0);
	to = ArgumentType(call, 1);
	options = DatumGetJsonbP(constant->constvalue);

	slot = &kept[(hash_bytes((unsigned char *) options, (int) VARSIZE(options)) + to.oid) %
				 KEPT_SLOTS];
	converter = *slot;
	if (converter != NULL && SqlTypeSame(converter->conversion.from, from) &&
		SqlTypeSame(converter->conversion.to, to) &&
		datum_image_eq(PointerGetDatum(converter->options), PointerGetDatum(options), false, -1))
		return converter;

	/* The first try would fail without a leak. */
	converter = Compile(from, to, options, function->fn_mcxt);
	if (*slot == NULL && converter->cast != NULL && converter->pure && ValueTypeIsPure(from) &&
		VARSIZE(options) <= MAX_KEPT_OPTIONS_BYTES)
		*slot = Compile(from, to, options, TopMemoryContext);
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
static pg_attribute_always_inline ErrorData *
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

static inline Converter *
ConverterOf(FunctionCallInfo fcinfo)
{
	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra = FindConverter(fcinfo->flinfo);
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
