/*
 * parse.c
 *		Reading a value from its text, by its type's input function or a format.
 *
 * A parser lives in the memory context in which it was created.  The caller has applied
 * "nullIf" already, and checks any domain afterwards.  Text is read in the session's time
 * zone and, unless the options give a date order, by the session's DateStyle.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "compat.h"
#include "convert/date_order.h"
#include "convert/guard.h"
#include "convert/number_text.h"
#include "convert/parse.h"
#include "convert/quick.h"
#include "server/strings.h"
#include "types/pattern.h"
#include "types/text_format.h"

struct ValueParser
{
	SqlType to;
	bool exact;
	bool verbatim;
	NumberStyle numbers;	   /* NUMBERS_PLAIN also where the type is no number */
	bool keepsZeros;		   /* refuse 007, unless numbers is NUMBERS_PLAIN */
	bool wholeDates;		   /* a date must not leave its year or its day to the server */
	DateOrderPolicy dateOrder; /* DATES_SESSION also where the type holds no dates */
	const char *warnPath;	   /* set where a date that could be swapped deserves a warning */
	Quick quick;
	FmgrInfo input;
	Oid inputParameter;

	/* Under "exact", the parts of an array, row or range are also checked one by one. */
	List *parts;	  /* ValueCasts from text; for an array, one from text[] */
	int32 rowOfTexts; /* the modifier of a record type with a text for each part */

	/* These are set only if the field has a "format", and the last one also for money. */
	List *formats; /* TextFormats */
	bool onlyEpochs;
	ValueCast *finish; /* from the pattern's numeric or timestamp to the wanted type */
};

/* Prepare the casts with which GuardParts checks the parts of an array, range or row. */
static void
PrepareParts(ValueParser *parser, const ValueOptions *options)
{
	bool keepsZeros = ValuePartsAreVerbatim(options);
	const ValueOptions exact = {.exact = true,
								.verbatim = keepsZeros,
								.numbers = keepsZeros ? NUMBERS_POINT : NUMBERS_PLAIN};
	SqlType to = parser->to;
	TupleDesc tupdesc;

	/* An array of boxes is not checked: it has another delimiter than text[], and loses nothing. */
	if (OidIsValid(SqlTypeElement(to).oid) && getBaseType(SqlTypeElement(to).oid) != BOXOID)
		parser->parts = list_make1(ValueCastCreate(SqlTypeOf(TEXTARRAYOID), to, &exact));
	else if (type_is_range(to.oid))
	{
		ValueCast *bound =
			ValueCastCreate(SqlTypeOf(TEXTOID), SqlTypeOf(get_range_subtype(to.oid)), &exact);

		parser->parts = list_make2(bound, bound);
	}
	else if (type_is_rowtype(to.oid))
	{
		tupdesc = lookup_rowtype_tupdesc_copy(to.oid, -1);
		for (int i = 0; i < tupdesc->natts; i++)
		{
			Form_pg_attribute attribute = TupleDescAttr(tupdesc, i);

			if (!attribute->attisdropped)
				parser->parts = lappend(
					parser->parts,
					ValueCastCreate(SqlTypeOf(TEXTOID),
									(SqlType){attribute->atttypid, attribute->atttypmod}, &exact));
		}
	}
	if (parser->parts == NIL || type_is_array(to.oid))
		return;

	tupdesc = CreateTemplateTupleDesc(list_length(parser->parts));
	for (int i = 1; i <= tupdesc->natts; i++)
		TupleDescInitEntry(tupdesc, (AttrNumber) i, NULL, TEXTOID, -1, 0);
	parser->rowOfTexts = BlessTupleDesc(tupdesc)->tdtypmod;
}

static bool
HoldsDates(SqlType type)
{
	TupleDesc tupdesc;

	check_stack_depth();
	type = SqlTypeItem(type);
	if (type_is_multirange(type.oid))
		return HoldsDates(SqlTypeOf(get_multirange_range(type.oid)));
	if (type_is_range(type.oid))
		return HoldsDates(SqlTypeOf(get_range_subtype(type.oid)));
	if (!type_is_rowtype(type.oid))
		return SqlTypeHasDate(type);
	tupdesc = lookup_rowtype_tupdesc_copy(type.oid, -1);
	for (int i = 0; i < tupdesc->natts; i++)
		if (!TupleDescAttr(tupdesc, i)->attisdropped &&
			HoldsDates(SqlTypeOf(TupleDescAttr(tupdesc, i)->atttypid)))
			return true;
	return false;
}

/* Prepare to read text as the type, which must be neither a domain nor a string type. */
ValueParser *
ValueParserCreate(SqlType to, const ValueOptions *options)
{
	ValueParser *parser = palloc0(sizeof(ValueParser));
	Oid function;

	Assert(!SqlTypeIsString(to));
	parser->to = to;
	parser->exact = options->exact || (to.oid == CHAROID && !options->cut);
	parser->wholeDates = options->exact && options->numbers != NUMBERS_PLAIN && SqlTypeHasDate(to);
	parser->numbers = SqlTypeIsNumber(to) || to.oid == MONEYOID ? options->numbers : NUMBERS_PLAIN;
	parser->keepsZeros = options->verbatim;
	parser->verbatim =
		options->verbatim && options->numbers == NUMBERS_PLAIN &&
		(SqlTypeIsInteger(to) || to.oid == BOOLOID || (to.oid == UUIDOID && options->canonical) ||
		 SqlTypeSame(to, SqlTypeOf(NUMERICOID)));
	if (HoldsDates(to))
	{
		parser->dateOrder = options->dateOrder;
		parser->warnPath = options->dateOrder == DATES_SESSION ? options->path : NULL;
	}
	if (to.oid == MONEYOID && parser->numbers != NUMBERS_PLAIN)
		parser->finish =
			ValueCastCreate(SqlTypeOf(NUMERICOID), to, &(ValueOptions){.exact = options->exact});
	if (options->format == NIL)
		parser->quick = QuickFor(to, options);
	getTypeInputInfo(to.oid, &function, &parser->inputParameter);
	fmgr_info(function, &parser->input);
	if (options->exact)
		PrepareParts(parser, options);
	if (options->format != NIL && !OidIsValid(SqlTypeElement(to).oid))
	{
		/*
		 * The last step need not be exact for a float, whose text means the nearest value, nor for
		 * a time, which drops the date of the pattern's timestamp.
		 */
		ValueOptions finish = {.exact = options->exact && to.oid != FLOAT4OID &&
										to.oid != FLOAT8OID && to.oid != TIMEOID};

		/*
		 * A format reads only types that a built-in cast leads to.  So a parser calls no user's
		 * cast, and ValueCastIsUsers need not look into one.
		 */
		if (!PatternCanRead(to))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("type %s cannot be read by a format", SqlTypeName(to)),
					errhint("A format is for dates, times, timestamps and numbers."));
		parser->onlyEpochs = true;
		foreach_ptr(char, format, options->format)
		{
			parser->formats = lappend(parser->formats, TextFormatCreate(format, to));
			parser->onlyEpochs &= TextFormatEpochUnit(format) != 0;
		}
		parser->finish = ValueCastCreate(SqlTypeOf(SqlTypeIsNumber(to)		  ? NUMERICOID
												   : to.oid == TIMESTAMPTZOID ? TIMESTAMPTZOID
																			  : TIMESTAMPOID),
										 to, &finish);
	}
	return parser;
}

/*
 * Read the text by the first format that fits.  A field's only format may raise its own error,
 * which says more than the one here.
 */
static FormattedValue
ReadFormatted(const ValueParser *parser, const char *string)
{
	bool alone = list_length(parser->formats) == 1;
	FormattedValue read;
	List *texts = NIL;

	foreach_ptr(TextFormat, format, parser->formats)
	{
		if ((alone ? TextFormatRead : TextFormatTry)(format, string, &read))
			return read;
		texts = lappend(texts, unconstify(char *, format->text));
	}
	ereport(ERROR,
			errcode(SqlTypeIsNumber(parser->to) ? ERRCODE_INVALID_TEXT_REPRESENTATION
												: ERRCODE_INVALID_DATETIME_FORMAT),
			errmsg("value \"%s\" does not fit the format \"%s\"", string,
				   StringsJoin(texts, "\" or \"")));
}

static Datum
ParseByFormat(ValueParser *parser, const char *string, bool *isnull)
{
	bool zoned = parser->to.oid == TIMESTAMPTZOID;
	FormattedValue read = ReadFormatted(parser, string);
	Datum value = read.number;

	if (value == (Datum) 0)
	{
		/* As without a format, a type that has no zone takes the time as it is written. */
		value = TimestampGetDatum(zoned ? read.moment.instant : read.moment.local);
		if (parser->exact && (read.rounded || (!zoned && read.moment.instant != read.moment.local)))
			GuardRefuse(string, SqlTypePrint(zoned ? TIMESTAMPTZOID : TIMESTAMPOID, value));
	}
	return ValueCastApply(parser->finish, value, isnull);
}

/*
 * A number as people write it, in the spelling of the server.  An integer may have decimals that
 * are all zero.
 */
static char *
PlainNumber(const ValueParser *parser, char *string)
{
	NumberText number;

	if (!NumberTextRead(string, parser->numbers, &number))
	{
		if (parser->numbers == NUMBERS_COMMA && strchr(string, '.') != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
					errmsg("value \"%s\" is not a number with a decimal comma", string));
		return string;
	}
	if (parser->keepsZeros && number.leadingZero)
		ereport(ERROR, errcode(ERRCODE_VALUE_CHANGED),
				errmsg("value \"%s\" would lose its leading zeros", string));
	if (number.scale == 0 && !number.exponent && SqlTypeIsInteger(parser->to))
		number.digits[number.wholeLength] = '\0';
	return number.plain;
}

/*
 * Fail if a part of an array, row or range would change when it is parsed.  The text is
 * split into the texts of its parts, and each is converted under "exact".  A range is split
 * as a row of two, once its brackets have been replaced by parentheses.
 *
 * The type's input function has accepted the text, so an opening bracket has a closing one.
 */
static void
GuardParts(ValueParser *parser, const char *string)
{
	char *copy = pstrdup(string);
	char *first = strpbrk(copy, "[(");
	char *last;
	bool isnull = false;
	HeapTupleHeader row;

	if (type_is_array(parser->to.oid))
	{
		ValueCastApply(linitial(parser->parts), OidInputFunctionCall(F_ARRAY_IN, copy, TEXTOID, -1),
					   &isnull);
		return;
	}
	if (first == NULL)
		return;
	*first = '(';
	for (last = copy + strlen(copy) - 1; scanner_isspace(*last);)
		last--;
	*last = ')';

	row = DatumGetHeapTupleHeader(
		OidInputFunctionCall(F_RECORD_IN, copy, RECORDOID, parser->rowOfTexts));
	foreach_ptr(ValueCast, part, parser->parts)
	{
		Datum value =
			GetAttributeByNum(row, (AttrNumber) (foreach_current_index(part) + 1), &isnull);

		if (!isnull)
			ValueCastApply(part, value, &isnull);
	}
}

/* Fail if the value lacks part of what its text says, because the type has no room for it. */
static void
Guard(ValueParser *parser, char *string, Datum value)
{
	Oid type = parser->to.oid;
	bool kept = GuardKeptTime(string, type, value);

	if (parser->parts != NIL)
		GuardParts(parser, string);
	if (kept && type == JSONBOID)
		kept = GuardKeptKeys(string, value);
	if (kept && type == MONEYOID)
		kept = GuardKeptDigits(string, SqlTypePrint(type, value));
	if (kept && type == CHAROID)
		kept = strcmp(SqlTypePrint(type, value), string) == 0;
	if (kept && parser->to.typmod >= 0 && !GuardWithinScale(string, parser->to))
		kept = GuardSameValue(
			type, value, InputFunctionCall(&parser->input, string, parser->inputParameter, -1));
	if (kept && parser->verbatim)
		kept = strcmp(string, type != BOOLOID		? SqlTypePrint(type, value)
							  : DatumGetBool(value) ? "true"
													: "false") == 0;
	if (!kept)
		GuardRefuse(string, SqlTypePrint(type, value));
}

static inline Datum
ParseByType(ValueParser *parser, char *string)
{
	Datum value =
		InputFunctionCall(&parser->input, string, parser->inputParameter, parser->to.typmod);

	if (parser->exact)
		Guard(parser, string, value);
	return value;
}

/*
 * Parse under the policy's date order.  Setting DateStyle would cost more than the parsing,
 * so only the server's variable DateOrder is changed.  No abort would restore that, so
 * PG_FINALLY does.
 */
static Datum
ParseInOrder(ValueParser *parser, char *string)
{
	int sessions = DateOrder;
	Datum value;

	PG_TRY();
	{
		DateOrder = DateOrderOf(parser->dateOrder);
		value = ParseByType(parser, string);
	}
	PG_FINALLY();
	{
		DateOrder = sessions;
	}
	PG_END_TRY();
	return value;
}

/*
 * Read the text as a value of the parser's type.  Blank text is NULL, or under "verbatim"
 * an error.
 */
Datum
ValueParse(ValueParser *parser, char *string, bool *isnull)
{
	const char *first = string;
	Datum value;

	*isnull = false;
	if (parser->quick.read != NULL &&
		parser->quick.read(&parser->quick, string, (int) strlen(string), &value))
		return value;
	while (*first <= ' ' && scanner_isspace(*first))
		first++;
	*isnull = *first == '\0';
	if (*isnull && parser->verbatim)
		GuardRefuse(string, "NULL");
	if (*isnull)
		return (Datum) 0;

	/*
	 * An epoch is a number.  A feed that has epochs in some rows may spell out the time in others.
	 */
	if (parser->formats != NIL && !(parser->onlyEpochs && TextFormatIsSpelled(string)))
		return ParseByFormat(parser, string, isnull);
	if (parser->numbers != NUMBERS_PLAIN)
		string = PlainNumber(parser, string);

	/* The input function of money skips a group separator wherever it stands. */
	if (parser->numbers != NUMBERS_PLAIN && parser->to.oid == MONEYOID)
		return ValueCastApply(parser->finish,
							  OidInputFunctionCall(F_NUMERIC_IN, string, InvalidOid, -1), isnull);
	if (parser->wholeDates)
		GuardWholeDate(string);
	if (parser->dateOrder != DATES_SESSION)
		return ParseInOrder(parser, string);

	value = ParseByType(parser, string);
	if (parser->warnPath != NULL)
		DateOrderWarn(string, parser->warnPath, parser->to.oid, value);
	return value;
}
