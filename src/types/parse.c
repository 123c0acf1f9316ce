/*
 * parse.c
 *		Reading a value from its text, by its type's input function or a format.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "parser/scansup.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "types/guard.h"
#include "types/parse.h"

struct ValueParser
{
	SqlType to;
	bool exact;
	FmgrInfo input;
	Oid inputParameter;

	/* with a format */
	const char *format;
	Oid formatType;	   /* what reading by the format gives */
	ValueCast *finish; /* from there to the wanted type */
};

static Oid
FormatType(Oid type)
{
	switch (type)
	{
		case TIMESTAMPTZOID:
			return TIMESTAMPTZOID;
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
			return TIMESTAMPOID;
		default:
			return NUMERICOID;
	}
}

/* The type is neither a domain nor a string type. */
ValueParser *
ValueParserCreate(SqlType to, const ValueOptions *options)
{
	ValueParser *parser = palloc0(sizeof(ValueParser));
	Oid function;

	parser->to = to;
	parser->exact = options->exact || (to.oid == CHAROID && !options->cut);
	getTypeInputInfo(to.oid, &function, &parser->inputParameter);
	fmgr_info(function, &parser->input);
	if (options->format != NULL && !OidIsValid(SqlTypeElement(to).oid))
	{
		/* Parsing loses nothing in a float, and a time has no date to lose. */
		ValueOptions finish = {.exact = options->exact && to.oid != FLOAT4OID &&
										to.oid != FLOAT8OID && to.oid != TIMEOID};

		parser->format = options->format;
		parser->formatType = FormatType(to.oid);
		parser->finish = ValueCastCreate(SqlTypeOf(parser->formatType), to, &finish);
	}
	return parser;
}

/* to_timestamp, in a zone where every local time exists. */
static Datum
ParseZoneless(Datum string, Datum format)
{
	pg_tz *zone = session_timezone;
	Datum result;

	PG_TRY();
	{
		session_timezone = pg_tzset("GMT");
		result = DirectFunctionCall2Coll(to_timestamp, DEFAULT_COLLATION_OID, string, format);
	}
	PG_FINALLY();
	{
		session_timezone = zone;
	}
	PG_END_TRY();
	return result;
}

static Datum
ParseByFormat(ValueParser *parser, const char *string, bool *isnull)
{
	Datum input = CStringGetTextDatum(string);
	Datum format = CStringGetTextDatum(parser->format);
	bool zoned = parser->formatType == TIMESTAMPTZOID;
	Datum value;
	bool fits;

	if (parser->formatType == NUMERICOID)
	{
		value = DirectFunctionCall2Coll(numeric_to_number, DEFAULT_COLLATION_OID, input, format);
		fits = GuardReadNumber(string, parser->format, value);
	}
	else
	{
		value = zoned ? DirectFunctionCall2Coll(to_timestamp, DEFAULT_COLLATION_OID, input, format)
					  : ParseZoneless(input, format);
		fits = GuardReadTime(string, parser->format,
							 TextDatumGetCString(DirectFunctionCall2Coll(
								 timestamp_to_char, DEFAULT_COLLATION_OID, value, format)));
	}
	if (!fits)
		ereport(ERROR,
				errcode(parser->formatType == NUMERICOID ? ERRCODE_INVALID_TEXT_REPRESENTATION
														 : ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("value \"%s\" does not fit the format \"%s\"", string, parser->format));
	return ValueCastApply(parser->finish, value, isnull);
}

/* Parsing is no loss, unless the type has no room for part of what the text says. */
static void
Guard(ValueParser *parser, char *string, Datum value)
{
	Oid type = parser->to.oid;
	bool kept = GuardKeptTime(string, type, value);

	if (kept && type == JSONBOID)
		kept = GuardKeptKeys(string, value);
	if (kept && type == MONEYOID)
		kept = GuardKeptDigits(string, ValuePrint(type, value));
	if (kept && type == CHAROID)
		kept = strcmp(ValuePrint(type, value), string) == 0;
	if (kept && parser->to.typmod >= 0 && !GuardWithinScale(string, parser->to))
		kept = GuardSameValue(
			type, value, InputFunctionCall(&parser->input, string, parser->inputParameter, -1));
	if (!kept)
		GuardRefuse(string, ValuePrint(type, value));
}

/* Blank text is NULL. */
Datum
ValueParse(ValueParser *parser, char *string, bool *isnull)
{
	const char *first = string;
	Datum value;

	while (*first <= ' ' && scanner_isspace(*first))
		first++;
	*isnull = *first == '\0';
	if (*isnull)
		return (Datum) 0;
	if (parser->format != NULL)
		return ParseByFormat(parser, string, isnull);

	value = InputFunctionCall(&parser->input, string, parser->inputParameter, parser->to.typmod);
	if (parser->exact)
		Guard(parser, string, value);
	return value;
}
