/*
 * value.c
 *		Converting one value of a type that has no fields.
 *
 * This is the server's cast, except that blank text and JSON null become NULL,
 * a JSON string loses its quotes, and printing ignores the session's styles.
 *
 * ValueCastCreate picks a method for the two types, and ValueCastApply runs it on each
 * value.  A ValueCast lives in the memory context in which it was created, and its results
 * go to the current one.  A bad value raises an error, which is the caller's to catch.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "convert/elements.h"
#include "convert/guard.h"
#include "convert/number_text.h"
#include "convert/parse.h"
#include "convert/sentinel.h"
#include "convert/server_cast.h"
#include "convert/value.h"
#include "server/json.h"
#include "server/strings.h"
#include "types/lattice.h"
#include "types/pattern.h"

typedef Datum (*CastMethod)(ValueCast *cast, Datum value, bool *isnull);

struct ValueCast
{
	CastMethod method;
	SqlType from; /* from and to are base types, never domains */
	SqlType to;
	ValueOptions options;

	Oid domain; /* the target type if that is a domain, or else InvalidOid */
	void *domainState;
	Sentinels *sentinels; /* the nullIf, where the method does not see text */

	/* Each method uses some of these. */
	ServerCast *first; /* to the text or jsonb that the method works on */
	ServerCast *cast;
	ServerCast *back; /* the reverse cast, to check that the value has not changed */
	ValueParser *parser;
	bool trims; /* blanks of any kind around the text do not count */
	ValueCast *element;
	ValueCast *fromText;
	ValueCast *fromOther; /* like fromText, but never truncates: for JSON that is not a string */
	ValueCast *fromNumber;
};

static Datum
ToText(ValueCast *cast, Datum value, bool *isnull)
{
	if (cast->first == NULL)
		return value;
	return ServerCastApplyPinned(cast->first, value, isnull);
}

/* From a string type to any other. */
static Datum
CastByParsing(ValueCast *cast, Datum value, bool *isnull)
{
	char buffer[64]; /* most values are short, and an allocation would show in a scan */
	char *string = buffer;
	text *source;
	size_t length;

	value = ToText(cast, value, isnull);
	if (*isnull)
		return (Datum) 0;
	source = (text *) DatumGetPointer(value);
	if (VARATT_IS_SHORT(source) && !VARATT_IS_EXTERNAL(source) &&
		(length = VARSIZE_ANY_EXHDR(source)) < sizeof(buffer))
	{
		memcpy(buffer, VARDATA_ANY(source), length);
		buffer[length] = '\0';
	}
	else
		string = TextDatumGetCString(value);
	*isnull = cast->options.nullIf != NIL && StringsContain(cast->options.nullIf, string);
	if (cast->trims && !*isnull)
	{
		string = NumberTextTrim(string);
		*isnull = StringsContain(cast->options.nullIf, string);
	}
	return *isnull ? (Datum) 0 : ValueParse(cast->parser, string, isnull);
}

/* Cut or pad a string to the lengths that the char policy has set. */
static Datum
Resize(const ValueOptions *options, Datum value)
{
	text *string = DatumGetTextPP(value);

	if (options->truncate > 0 && (int) VARSIZE_ANY_EXHDR(string) > options->truncate)
		string = DatumGetTextPP(DirectFunctionCall2(text_left, PointerGetDatum(string),
													Int32GetDatum(options->truncate)));
	if (options->pad > 0 &&
		pg_mbstrlen_with_len(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string)) < options->pad)
		return DirectFunctionCall3(rpad, PointerGetDatum(string), Int32GetDatum(options->pad),
								   CStringGetTextDatum(" "));
	return PointerGetDatum(string);
}

static Datum
CastToString(ValueCast *cast, Datum value, bool *isnull)
{
	Datum result;

	value = ToText(cast, value, isnull);
	if (!*isnull && cast->options.nullIf != NIL)
		*isnull = StringsContain(cast->options.nullIf, TextDatumGetCString(value));
	if (*isnull)
		return (Datum) 0;

	result = Resize(&cast->options, value);

	/*
	 * A string that fits a varchar(n) needs no cast, since varchar is stored as text is.
	 * Counting bytes is enough, because a string has no more characters than bytes.
	 */
	if (cast->cast == NULL ||
		(cast->to.oid == VARCHAROID &&
		 (int) VARSIZE_ANY_EXHDR(DatumGetPointer(result)) <= SqlTypeCharLength(cast->to)))
		return result;
	result = ServerCastApply(cast->cast, result, isnull);
	if (cast->back != NULL && !*isnull)
	{
		Datum after = ServerCastApply(cast->back, result, isnull);

		if (!GuardSameValue(TEXTOID, value, after))
			GuardRefuse(TextDatumGetCString(value), TextDatumGetCString(after));
	}
	return result;
}

static Datum
CastElements(ValueCast *cast, Datum value, bool *isnull)
{
	Elements elements = cast->from.oid == JSONOID || cast->from.oid == JSONBOID
							? ElementsOfJson(JsonRoot(DatumGetJsonbP(value)))
							: ElementsOfArray(value);

	for (int i = 0; i < elements.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		elements.values[i] = ValueCastApply(cast->element, elements.values[i], &elements.nulls[i]);
	}
	return ElementsToArray(&elements, SqlTypeElement(cast->to).oid);
}

/* From JSON to a type that is not JSON. */
static Datum
CastFromJson(ValueCast *cast, Datum value, bool *isnull)
{
	Datum jsonb = cast->first != NULL ? ServerCastApply(cast->first, value, isnull) : value;
	JsonbValue *json = JsonRoot(DatumGetJsonbP(jsonb));

	*isnull = json->type == jbvNull || (json->type == jbvNumeric && cast->options.nullIf != NIL &&
										StringsContain(cast->options.nullIf, JsonText(json)));
	if (*isnull)
		return (Datum) 0;
	if (json->type == jbvNumeric && cast->fromNumber != NULL)
		return ValueCastApply(cast->fromNumber, NumericGetDatum(json->val.numeric), isnull);

	/* The server would read the epoch 1700101010 as the digits of year, month and day. */
	if (json->type == jbvNumeric && cast->options.format == NIL &&
		(SqlTypeHasDate(cast->to) || cast->to.oid == TIMEOID || cast->to.oid == TIMETZOID))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
			errmsg("the JSON number %s does not say which %s it means", JsonText(json),
				   SqlTypeName(cast->to)),
			errhint(
				"Give the field a \"format\", such as epoch_seconds, epoch_millis or YYYYMMDD."));
	if (JsonIsArray(json) && cast->element != NULL)
	{
		if (cast->options.exact && cast->from.oid == JSONOID &&
			!GuardKeptKeys(TextDatumGetCString(value), jsonb))
			GuardRefuse(TextDatumGetCString(value), JsonText(json));
		return CastElements(cast, jsonb, isnull);
	}
	if (json->type == jbvBinary && cast->fromText->method != CastToString)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("a JSON %s does not convert to %s", JsonbTypeName(json), SqlTypeName(cast->to)));

	/* An object or array of type json keeps its own text. */
	if (json->type != jbvBinary || cast->from.oid != JSONOID)
		value = CStringGetTextDatum(JsonText(json));
	return ValueCastApply(json->type == jbvString ? cast->fromText : cast->fromOther, value,
						  isnull);
}

/*
 * Does the result of the cast still hold all of the value?  In general it does if casting
 * it back reproduces the value.  If there is no cast back, the answer is no.
 */
static bool
Survives(ValueCast *cast, Datum value, Datum result)
{
	bool isnull;

	if (cast->from.oid == JSONOID && cast->to.oid == JSONBOID)
		return GuardKeptKeys(TextDatumGetCString(value), result);
	if (cast->to.oid == JSONOID || cast->to.oid == JSONBOID)
	{
		/*
		 * JSON loses only an array's lower bounds, which print as a leading "[" unless they are 1.
		 */
		return !type_is_array(cast->from.oid) || SqlTypePrint(cast->from.oid, value)[0] != '[';
	}
	/* A shortcut for the usual case: a numeric without decimals loses nothing as an integer. */
	if (cast->from.oid == NUMERICOID && SqlTypeIsInteger(cast->to) &&
		DatumGetInt32(DirectFunctionCall1(numeric_scale, value)) == 0)
		return true;
	if (cast->back == NULL || (cast->options.verbatim && CastIsFlag(cast->from, cast->to)))
		return false;
	result = ServerCastApply(cast->back, result, &isnull);
	return !isnull && GuardSameValue(cast->from.oid, value, result);
}

static Datum
CastByServer(ValueCast *cast, Datum value, bool *isnull)
{
	bool prints = cast->to.oid == JSONOID || cast->to.oid == JSONBOID;
	Datum result = (prints ? ServerCastApplyPinned : ServerCastApply)(cast->cast, value, isnull);

	if (cast->options.exact && (*isnull || !Survives(cast, value, result)))
		GuardRefuse(SqlTypePrint(cast->from.oid, value),
					*isnull ? "NULL" : SqlTypePrint(cast->to.oid, result));
	return result;
}

static void
PrepareFromJson(ValueCast *cast)
{
	SqlType element = SqlTypeElement(cast->to);
	ValueOptions otherOptions = cast->options;
	ValueOptions numberOptions = {.nullIf = cast->options.nullIf};

	cast->method = CastFromJson;
	if (cast->from.oid == JSONOID)
		cast->first = ServerCastCreate(cast->from, SqlTypeOf(JSONBOID), false);
	cast->fromText = ValueCastCreate(SqlTypeOf(TEXTOID), cast->to, &cast->options);
	otherOptions.truncate = 0;
	cast->fromOther = cast->options.truncate == 0
						  ? cast->fromText
						  : ValueCastCreate(SqlTypeOf(TEXTOID), cast->to, &otherOptions);
	if (OidIsValid(element.oid))
		cast->element = ValueCastCreate(SqlTypeOf(JSONBOID), element, &cast->options);

	/* As when parsing text, the nearest float is no loss. */
	numberOptions.exact =
		cast->options.exact && cast->to.oid != FLOAT4OID && cast->to.oid != FLOAT8OID;
	if (SqlTypeIsNumber(cast->to))
		cast->fromNumber = ValueCastCreate(SqlTypeOf(NUMERICOID), cast->to, &numberOptions);
}

/*
 * Prepare a cast from or to a string type, or from a number by a format.  It goes by way of text.
 */
static void
PrepareWithString(ValueCast *cast)
{
	SqlType textType = SqlTypeOf(TEXTOID);

	if (cast->from.oid != TEXTOID && cast->from.oid != VARCHAROID)
		cast->first = ServerCastCreate(cast->from, textType, false);
	if (!SqlTypeIsString(cast->to))
	{
		cast->method = CastByParsing;
		cast->trims =
			cast->options.numbers != NUMBERS_PLAIN &&
			(PatternCanRead(cast->to) || cast->to.oid == BOOLOID || cast->to.oid == UUIDOID);
		cast->parser = ValueParserCreate(cast->to, &cast->options);
		return;
	}

	cast->method = CastToString;
	if (!SqlTypeIsString(cast->from))
		cast->options.nullIf = NIL;
	if (cast->to.oid == TEXTOID)
		return;
	cast->cast = ServerCastCreate(textType, cast->to, cast->options.cut);
	/* The type "name" cuts long strings silently, so it is checked even without "exact". */
	if (cast->options.exact || (cast->to.oid == NAMEOID && !cast->options.cut))
		cast->back = ServerCastCreate(cast->to, textType, false);
}

static void
PrepareByServer(ValueCast *cast)
{
	cast->method = CastByServer;
	cast->cast = ServerCastCreate(cast->from, cast->to, cast->options.cut);
	if (cast->cast == NULL)
		ereport(ERROR, errcode(ERRCODE_CANNOT_COERCE),
				errmsg("there is no cast from %s to %s", SqlTypeName(cast->from),
					   SqlTypeName(cast->to)));
	/* Between integer types a value either fits or fails the cast, so it needs no check. */
	if (SqlTypeIsInteger(cast->from) && SqlTypeIsInteger(cast->to))
		cast->options.exact = false;
	if (cast->options.exact)
		cast->back = ServerCastCreate(cast->to, cast->from, true);
}

/*
 * Prepare the conversion between two types, or fail if there is none.  The options are
 * copied, but the strings and lists that they point to must outlive the cast.
 */
ValueCast *
ValueCastCreate(SqlType from, SqlType to, const ValueOptions *options)
{
	ValueCast *cast = palloc0(sizeof(ValueCast));

	check_stack_depth();
	cast->from = SqlTypeBase(from);
	cast->to = SqlTypeBase(to);
	cast->domain = cast->to.oid != to.oid ? to.oid : InvalidOid;
	cast->options = *options;

	if (!SqlTypeIsString(from) && !OidIsValid(SqlTypeElement(cast->from).oid) &&
		(!SqlTypeIsJson(from) || SqlTypeIsJson(to)))
		cast->sentinels = SentinelsCreate(cast->from, options->nullIf, options->dateOrder);

	if (SqlTypeIsJson(from) && !SqlTypeIsJson(to))
		PrepareFromJson(cast);
	else if (SqlTypeIsString(from) || SqlTypeIsString(to) ||
			 (options->format != NIL && SqlTypeIsNumber(from) && !SqlTypeIsNumber(to)))
		PrepareWithString(cast);
	else if (OidIsValid(SqlTypeElement(cast->from).oid) && OidIsValid(SqlTypeElement(cast->to).oid))
	{
		cast->method = CastElements;
		cast->element =
			ValueCastCreate(SqlTypeElement(cast->from), SqlTypeElement(cast->to), options);
	}
	else
		PrepareByServer(cast);
	return cast;
}

/*
 * Convert one value, and check it against the target's domain, if any.  *isnull goes both
 * in and out.  The result may be the value itself; otherwise it is allocated in the current
 * context.
 */
Datum
ValueCastApply(ValueCast *cast, Datum value, bool *isnull)
{
	if (cast->sentinels != NULL && !*isnull)
		*isnull = SentinelsMatch(cast->sentinels, value);
	if (!*isnull)
		value = cast->method(cast, value, isnull);
	if (OidIsValid(cast->domain))
		domain_check(value, *isnull, cast->domain, &cast->domainState, GetMemoryChunkContext(cast));
	return value;
}

/* Does any part of it, the guard included, call a user's cast?  The cast may be NULL. */
bool
ValueCastIsUsers(const ValueCast *cast)
{
	return cast != NULL && (ServerCastIsUsers(cast->first) || ServerCastIsUsers(cast->cast) ||
							ServerCastIsUsers(cast->back) || ValueCastIsUsers(cast->element) ||
							ValueCastIsUsers(cast->fromText) || ValueCastIsUsers(cast->fromNumber));
}
