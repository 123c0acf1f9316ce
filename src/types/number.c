/*
 * number.c
 *		Reading a number by a to_number pattern.
 *
 * to_number itself skips whatever does not fit, digits and signs included: it
 * makes 15 of "1,5", and 10 of "100" by "9 999".  So the digits are taken as
 * they stand, and the text fits if to_char writes that number the same way.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/pg_locale.h"

#include "types/number.h"

#define DIGITS "0123456789"

typedef struct Pattern
{
	const char *format;
	const char *point; /* NULL if it has no decimals */
	bool currency;
	bool encodes; /* the digits are not the number's own: V scales them, RN has none */
} Pattern;

/* A number's text, taken apart. */
typedef struct Written
{
	char *whole; /* with its separators */
	char *fraction;
	char *frame; /* what stands around the number, for which it has a "#" */
} Written;

static Pattern
PatternOf(const char *format)
{
	Pattern pattern = {format};
	bool quoted = false;

	for (const char *p = format; *p != '\0'; p++)
	{
		char key = quoted ? '\0' : (char) pg_ascii_toupper((unsigned char) *p);
		char previous = p > format ? (char) pg_ascii_toupper((unsigned char) p[-1]) : '\0';

		if (*p == '\\' && (quoted ? p[1] != '\0' : p[1] == '"'))
			p++;
		else if (*p == '"')
			quoted = !quoted;
		else if (key == '.')
			pattern.point = ".";
		else if (key == 'D')
			pattern.point = PGLC_localeconv()->decimal_point;
		pattern.currency |= key == 'L' && previous != 'P';
		pattern.encodes |= key == 'V' || (key == 'N' && previous == 'R');
	}
	return pattern;
}

/* The C locale has no currency, so L stands for the sign of any. */
static bool
IsCurrencySign(const char *p)
{
	pg_wchar code = (unsigned char) *p;

	if (IS_HIGHBIT_SET(*p))
		code = GetDatabaseEncoding() == PG_UTF8 ? utf8_to_unicode((const unsigned char *) p) : 0;
	return code == '$' || (code >= 0xA2 && code <= 0xA5) || (code >= 0x20A0 && code <= 0x20CF);
}

static void
AppendFrame(StringInfo frame, const Pattern *pattern, const char *start, const char *end)
{
	for (const char *p = start; p < end; p += pg_mblen(p))
		if (!scanner_isspace(*p) && !(pattern->currency && IsCurrencySign(p)))
			appendBinaryStringInfo(frame, p, pg_mblen(p));
}

/* Return false if the text has no digits, or more than digits after its point. */
static bool
TakeApart(const Pattern *pattern, const char *text, Written *written)
{
	size_t length = pattern->point != NULL ? strlen(pattern->point) : 0;
	const char *start = strpbrk(text, DIGITS);
	const char *end = text + strlen(text);
	const char *point;
	StringInfoData frame;

	if (start == NULL)
		return false;
	while (!isdigit((unsigned char) end[-1]))
		end--;

	/* A number may start with its point, but that of "Rs.5" belongs to the word. */
	point = start - Min(length, (size_t) (start - text));
	if (length > 0 && strncmp(point, pattern->point, length) == 0 &&
		(point == text || !isalpha((unsigned char) point[-1])))
		start = point;
	point = length > 0 ? strstr(start, pattern->point) : NULL;
	if (point == end)
		end += length;
	if (point != NULL && point >= end)
		point = NULL;

	written->whole = pnstrdup(start, (point != NULL ? point : end) - start);
	written->fraction = point != NULL ? pnstrdup(point + length, end - point - length) : "";
	initStringInfo(&frame);
	AppendFrame(&frame, pattern, text, start);
	appendStringInfoChar(&frame, '#');
	AppendFrame(&frame, pattern, end, end + strlen(end));
	written->frame = frame.data;
	return written->fraction[strspn(written->fraction, DIGITS)] == '\0';
}

static Datum
ValueOf(const Written *written, bool negative)
{
	StringInfoData plain;

	initStringInfo(&plain);
	appendStringInfoString(&plain, negative ? "-0" : "0");
	for (const char *p = written->whole; *p != '\0'; p++)
		if (isdigit((unsigned char) *p))
			appendStringInfoChar(&plain, *p);
	appendStringInfo(&plain, ".%s", written->fraction);
	return DirectFunctionCall3(numeric_in, CStringGetDatum(plain.data),
							   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

static char *
Print(const Pattern *pattern, Datum number)
{
	return TextDatumGetCString(DirectFunctionCall2Coll(
		numeric_to_char, DEFAULT_COLLATION_OID, number, CStringGetTextDatum(pattern->format)));
}

/* The text may leave out all the separators, or all of the frame but a minus sign in front. */
static bool
Fits(const Pattern *pattern, const Written *given, bool negative, Datum *number)
{
	size_t length = strlen(given->whole);
	Written printed;

	*number = ValueOf(given, negative);
	if (!TakeApart(pattern, Print(pattern, *number), &printed) ||
		!DatumGetBool(DirectFunctionCall2(numeric_eq, *number, ValueOf(&printed, negative))))
		return false;
	if (strspn(given->whole, DIGITS) < length &&
		(strlen(printed.whole) < length ||
		 strcmp(printed.whole + strlen(printed.whole) - length, given->whole) != 0))
		return false;
	return strcmp(given->frame, printed.frame) == 0 ||
		   strcmp(given->frame, negative ? "-#" : "#") == 0 ||
		   (!negative && strcmp(given->frame, "+#") == 0);
}

static char *
WithoutBlanks(const Pattern *pattern, const char *text)
{
	StringInfoData result;

	initStringInfo(&result);
	AppendFrame(&result, pattern, text, text + strlen(text));
	return result.data;
}

/* Return false if the text does not fit the pattern. */
bool
NumberRead(const char *string, const char *format, Datum *number)
{
	Pattern pattern = PatternOf(format);
	Written given;

	if (!pattern.encodes)
		return TakeApart(&pattern, string, &given) &&
			   (Fits(&pattern, &given, false, number) || Fits(&pattern, &given, true, number));
	*number = DirectFunctionCall2Coll(numeric_to_number, DEFAULT_COLLATION_OID,
									  CStringGetTextDatum(string), CStringGetTextDatum(format));
	return strcmp(WithoutBlanks(&pattern, string),
				  WithoutBlanks(&pattern, Print(&pattern, *number))) == 0;
}
