/*
 * converter.c
 *		Compiling a call of reconcile.convert, and running it on one value.
 *
 * An error can be caught only if nothing is left half done.  A converter is "pure" if
 * all that it runs is built in and only computes, and for those PG_TRY is enough.  Any
 * other function may hold locks or pins, or have changed the role or a setting, so an
 * impure converter that catches errors starts a subtransaction for each value.
 *
 * A converter has a memory context of its own.  Results and caught errors are allocated in
 * the current context, which the caller is expected to reset between rows.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "convert/converter.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/strings.h"

/*
 * Compiling would add a tenth to the time of a prepared key lookup, so a connection keeps
 * pure converters in this hash table.  The first to take a slot stays there and is never
 * freed, because statements in progress may point to it.  Calls can share one, although it
 * holds the value at hand: a pure converter runs no SQL, so it is never entered twice at
 * once.
 */
#define KEPT_SLOTS 256
#define MAX_KEPT_OPTIONS_BYTES 1024

static Converter *kept[KEPT_SLOTS];

/* Counts the changes to pg_cast, the only catalog that can put a pure converter out of date. */
static uint64 castsVersion = 0;

#define CHECKED_SLOTS 256

/* The values that have been checked for the row at hand, by the hash of their conversion. */
static RowCacheEntry *checked[CHECKED_SLOTS];

static void
OnCastChange(Datum arg, int cache, uint32 hash)
{
	castsVersion++;
}

void
ConverterInit(void)
{
	CacheRegisterSyscacheCallback(CASTSOURCETARGET, OnCastChange, (Datum) 0);
}

static void
CompileShortcut(Converter *converter)
{
	const Conversion *conversion = &converter->conversion;
	const ValueOptions *options = &conversion->options;
	Oid from = getBaseType(conversion->from.oid);
	int limit = SqlTypeCharLength(conversion->to);

	if (converter->domain || conversion->nested != NULL || options->format != NIL ||
		converter->usersCast || SqlTypeIsJson(conversion->to))
		return;
	converter->quick = QuickFor(conversion->to, options);
	converter->quickText = (from == TEXTOID || from == VARCHAROID) && converter->quick.read != NULL;
	converter->quickJson = from == JSONBOID;
	converter->quickNumbers = true;
	foreach_ptr(char, string, options->nullIf)
		converter->quickNumbers &= strpbrk(string, DIGITS) == NULL;
	converter->textBytes = -1;
	if ((conversion->to.oid == TEXTOID || conversion->to.oid == VARCHAROID) && options->pad == 0)
		converter->textBytes = Min(limit >= 0 ? limit : PG_INT32_MAX,
								   options->truncate > 0 ? options->truncate : PG_INT32_MAX);
}

/* Two converters with the same types and options do the same work. */
static void
CompileCacheKey(Converter *converter)
{
	const Conversion *conversion = &converter->conversion;
	StringInfoData work;

	initStringInfo(&work);
	appendBinaryStringInfo(&work, (char *) (SqlType[]){conversion->from, conversion->to},
						   2 * sizeof(SqlType));
	appendBinaryStringInfo(&work, (char *) converter->options, (int) VARSIZE(converter->options));
	converter->key = (RowCacheKey){work.data, work.len};
	converter->slot = &checked[hash_bytes((unsigned char *) work.data, work.len) % CHECKED_SLOTS];
	get_typlenbyval(conversion->from.oid, &converter->key.length, &converter->key.byValue);
	get_typlenbyval(conversion->to.oid, &converter->resultLength, &converter->resultByValue);
}

static void
CompileParts(Converter *converter)
{
	const Conversion *conversion = &converter->conversion;
	SqlType item = SqlTypeItem(conversion->to);

	converter->domain = get_typtype(conversion->to.oid) == TYPTYPE_DOMAIN;
	converter->looksUp = item.oid != INT4OID && IsBinaryCoercible(item.oid, OIDOID);
	if (getBaseType(conversion->from.oid) == JSONBOID)
		converter->steps = JsonStepsCreate(conversion->jsonPath);
	else if (conversion->jsonPath != NIL)
		converter->pick = ServerCastOfJsonPath(conversion->jsonPath);
	if (conversion->nested != NULL)
	{
		converter->reshaper = ReshaperCreate(conversion, &converter->trace);
		converter->usersCast = ReshaperIsUsers(converter->reshaper);
		converter->pure = ReshaperIsPure(converter->reshaper);
	}
	else
	{
		converter->cast = ValueCastCreate(conversion->from, conversion->to, &conversion->options);
		converter->usersCast = ValueCastIsUsers(converter->cast);
		converter->pure =
			SqlTypeIsPure(SqlTypeBase(conversion->from)) && SqlTypeIsPure(conversion->to);
	}
	converter->pure &= !converter->usersCast;
	CompileShortcut(converter);
	if (conversion->skips)
		CompileCacheKey(converter);
}

static Converter *
Compile(SqlType from, SqlType to, Jsonb *options, MemoryContext parent)
{
	MemoryContext context =
		AllocSetContextCreate(parent, "reconcile converter", ALLOCSET_START_SMALL_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Converter *converter = palloc0(sizeof(Converter));

	if (get_typtype(from.oid) == TYPTYPE_PSEUDO || get_typtype(to.oid) == TYPTYPE_PSEUDO)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot convert from or to a pseudo-type"),
				errhint("Cast the argument to a type that a column can have."));
	converter->context = context;
	converter->castsSeen = castsVersion;
	converter->conversion.from = from;
	converter->conversion.to = to;
	converter->options = DatumGetJsonbPCopy(PointerGetDatum(options));
	ConversionReadOptions(&converter->conversion, converter->options);
	CompileParts(converter);
	MemoryContextSwitchTo(previous);
	return converter;
}

/*
 * May the converter serve later statements?  Not if its "nullIf" strings were parsed as
 * values of the source type: a date among them was read under the session's settings of
 * that moment.
 */
static bool
MayBeKept(const Converter *converter)
{
	const Conversion *conversion = &converter->conversion;

	return converter->pure && converter->cast != NULL && SqlTypeIsPure(conversion->from) &&
		   VARSIZE(converter->options) <= MAX_KEPT_OPTIONS_BYTES &&
		   (conversion->options.nullIf == NIL || SqlTypeIsString(conversion->from) ||
			SqlTypeIsJson(conversion->from));
}

/*
 * The converter for these types and options: a kept one, or a new one that lasts at least as long
 * as the context.  Free it early with ConverterRelease.
 */
Converter *
ConverterFind(SqlType from, SqlType to, Jsonb *options, MemoryContext context)
{
	Converter *converter;
	Converter **slot;
	bool same;

	slot = &kept[(hash_bytes((unsigned char *) options, (int) VARSIZE(options)) + to.oid) %
				 KEPT_SLOTS];
	same = *slot != NULL && SqlTypeSame((*slot)->conversion.from, from) &&
		   SqlTypeSame((*slot)->conversion.to, to) &&
		   datum_image_eq(PointerGetDatum((*slot)->options), PointerGetDatum(options), false, -1);
	if (same && (*slot)->castsSeen == castsVersion)
		return *slot;

	/* Compile in the call's context: if the options are bad, nothing stays in TopMemoryContext. */
	converter = Compile(from, to, options, context);
	if (!MayBeKept(converter))
		return converter;

	/*
	 * If the slot has this conversion already, pg_cast has changed since it was compiled.  The
	 * new converter is pure too, so it uses the same built-in casts, and the kept one is still
	 * valid.
	 */
	if (same)
		(*slot)->castsSeen = converter->castsSeen;
	else if (*slot == NULL)
	{
		MemoryContextSetParent(converter->context, TopMemoryContext);
		converter->kept = true;
		*slot = converter;
	}
	return converter;
}

/* A converter with default options, whose errors call the column "value". */
Converter *
ConverterOfPlain(SqlType from, SqlType to, MemoryContext context)
{
	return ConverterFind(from, to, JsonOfText("{\"path\": \"value\"}"), context);
}

/* The converter behind reconcile.parsed. */
Converter *
ConverterOfParsed(SqlType to, MemoryContext context)
{
	if (get_typtype(to.oid) != TYPTYPE_BASE ||
		(!SqlTypeIsNumber(to) && to.oid != BOOLOID && to.oid != UUIDOID) || to.oid == MONEYOID)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("reconcile.parsed cannot give type %s", SqlTypeName(to)),
			errhint(
				"It reads numbers, booleans and uuids, whose text means the same under all settings."));
	return ConverterOfPlain(SqlTypeOf(TEXTOID), to, context);
}

/* Free a converter now, unless it is a kept one. */
void
ConverterRelease(Converter *converter)
{
	if (!converter->kept)
		MemoryContextDelete(converter->context);
}

/* Follow the "from" path into a json value.  As in jsonb, a missing key or JSON null is NULL. */
static void
PickFromJson(Converter *converter)
{
	converter->value = ServerCastApply(converter->pick, converter->value, &converter->isnull);
	converter->isnull =
		converter->isnull || strcmp(TextDatumGetCString(converter->value), "null") == 0;
	converter->trace.value = converter->value;
	converter->trace.isnull = converter->isnull;
}

static inline void
ConvertValue(Converter *converter)
{
	if (converter->pick != NULL && !converter->isnull)
		PickFromJson(converter);
	if (converter->cast != NULL)
		converter->value = ValueCastApply(converter->cast, converter->value, &converter->isnull);
	else
		converter->value = ReshaperApply(converter->reshaper, converter->value, &converter->isnull);
}

/*
 * An error context callback, which notes whether the error comes from inside a function
 * that the conversion called.  SQL and every procedural language push a callback of their
 * own while a function runs, so in that case ours is not on top of the stack.
 */
static void
NoteErrorDepth(void *arg)
{
	((Converter *) arg)->insideFunction = error_context_stack->arg != arg;
}

static bool
ConvertInSubtransaction(void *converter)
{
	ErrorContextCallback context = {error_context_stack, NoteErrorDepth, converter};

	error_context_stack = &context;
	ConvertValue(converter);
	error_context_stack = context.previous;
	return true;
}

/*
 * Convert without a subtransaction, and return the error or NULL.  Catching it is safe in
 * the two cases where ConvertCatching calls this: the converter is pure, so there is nothing
 * to clean up, or the error is about to be thrown again.
 */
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

/*
 * Is the error the value's fault?  Types such as regclass look their text up in the
 * catalogs, so for them an error such as "relation does not exist" is the value's fault
 * too.
 */
static bool
IsBadValue(const Converter *converter, const ErrorData *error)
{
	return ErrorBlamesValue(error, converter->insideFunction) ||
		   (converter->looksUp && !converter->insideFunction && ErrorBlamesInput(error));
}

/* Throw the error again with the column's name and, for a bad value, a hint at what to do. */
NORETURN static void
Fail(const Converter *converter, ErrorData *error)
{
	const Conversion *conversion = &converter->conversion;
	const char *hint =
		!conversion->reading && (conversion->options.exact || conversion->options.cut)
			? "reconcile.preflight lists such values. Correct them, give the field a \"using\" or \"nullIf\", or accept rounding and cutting with allow_lossy => true."
			: "reconcile.rejects lists such values. Give the field a \"nullIf\", \"format\" or \"using\", or pass on_error => 'null' or 'skip'.";

	ErrorThrowAt(error,
				 psprintf("cannot convert column \"%s\"%s%s", converter->trace.path,
						  conversion->relation != NULL ? " of " : "",
						  conversion->relation != NULL ? conversion->relation : ""),
				 IsBadValue(converter, error) ? hint : NULL);
}

static ErrorData *
ConvertCatching(Converter *converter, bool catches)
{
	ErrorData *error;

	converter->trace = (Trace){converter->conversion.path, converter->conversion.from.oid,
							   converter->value, converter->isnull};
	error = catches && !converter->pure ? ErrorCatch(ConvertInSubtransaction, converter)
										: ConvertDirectly(converter);
	if (error == NULL)
		return NULL;

	/* The executor's states, such as an SQL function's, cannot be used again after an error. */
	converter->spoiled = !converter->pure;
	if (!catches || !IsBadValue(converter, error))
		Fail(converter, error);
	return error;
}

/*
 * Convert a value that 'skip' checks and then uses.  The second call finds the first one's result.
 */
static ErrorData *
ConvertOnce(Converter *converter, bool catches)
{
	RowCacheKey key = converter->key;
	ErrorData *error;

	key.input = converter->value;
	if (RowCacheFits(*converter->slot, &key))
	{
		NullableDatum result = (*converter->slot)->result;

		converter->isnull = result.isnull;
		converter->value = result.isnull ? (Datum) 0
										 : datumCopy(result.value, converter->resultByValue,
													 converter->resultLength);
		return NULL;
	}
	error = ConvertCatching(converter, catches);

	/* The result may be the input itself, which is not ours to keep. */
	if (error == NULL)
		RowCacheStore(converter->slot, &key,
					  (NullableDatum){converter->isnull
										  ? (Datum) 0
										  : datumCopy(converter->value, converter->resultByValue,
													  converter->resultLength),
									  converter->isnull});
	return error;
}

static bool
ConvertJsonQuickly(Converter *converter, const JsonbValue *json)
{
	const Quick *quick = &converter->quick;

	switch (json->type)
	{
		case jbvNull:
			converter->isnull = true;
			return true;
		case jbvNumeric:
			return converter->quickNumbers &&
				   QuickOfNumeric(quick, json->val.numeric, &converter->value);
		case jbvBool:
			if (quick->type != BOOLOID || converter->conversion.options.nullIf != NIL)
				return false;
			converter->value = BoolGetDatum(json->val.boolean);
			return true;
		case jbvString:
			if (ConverterMeansNull(converter, json->val.string.val, json->val.string.len))
				return false;
			if (json->val.string.len > converter->textBytes)
				return quick->read != NULL && quick->read(quick, json->val.string.val,
														  json->val.string.len, &converter->value);
			converter->value = PointerGetDatum(
				cstring_to_text_with_len(json->val.string.val, json->val.string.len));
			return true;
		default:
			return false;
	}
}

/*
 * Convert a value, leave the result in converter->value and ->isnull, and return NULL.  If
 * the value is bad and "catches" is set, return the error instead; converter->trace then
 * says where it arose.  Every other error is thrown, a cancel included.
 */
ErrorData *
ConverterApply(Converter *converter, Datum value, bool isnull, bool catches)
{
	JsonbValue json;

	Assert(!converter->spoiled);
	converter->isnull = isnull;
	if (!isnull && converter->steps != NULL &&
		(converter->quickJson || converter->steps->count > 0))
	{
		converter->isnull = !JsonStepsFollow(converter->steps, value, &json);
		if (!converter->isnull && converter->quickJson && ConvertJsonQuickly(converter, &json))
			return NULL;
		if (!converter->isnull && converter->steps->count > 0)
			value = PointerGetDatum(JsonbValueToJsonb(&json));
	}
	converter->value = value;
	if (converter->isnull)
		return converter->domain ? ConvertCatching(converter, catches) : NULL;
	return converter->slot != NULL ? ConvertOnce(converter, catches)
								   : ConvertCatching(converter, catches);
}
