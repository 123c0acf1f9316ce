/*
 * pattern_number.c
 *		Reading a number by a to_number pattern.
 *
 * to_number even skips digits: it reads "100" by the pattern "9 999" as 10.  So it is not used.
 * The digits are taken as they stand, and the value is printed with to_char to check that the
 * text fits the pattern.
 *
 * The keywords D, G and L follow the session's lc_numeric and lc_monetary.  Nothing is freed,
 * so values should be read in a short-lived memory context.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"
#include "utils/pg_locale.h"

#include "server/strings.h"
#include "types/pattern.h"
#include "types/pattern_number.h"

struct NumberPattern
{
	Datum format;  /* text */
	char point;	   /* the keyword for the decimal point, '.' or 'D'; zero if none */
	bool currency; /* it has the keyword L */
	int scale;	   /* the digits after V, which are decimals without a point */
};

/* A number's text, taken apart. */
typedef struct Written
{
	char *whole; /* with its separators */
	char *fraction;
	char *frame; /* the text around the number, with "#" in the number's place */
} Written;

static char *
Print(const NumberPattern *pattern, Datum number)
{
	return TextDatumGetCString(
		DirectFunctionCall2Coll(numeric_to_char, DEFAULT_COLLATION_OID, number, pattern->format));
}

static char *
PrintOne(const NumberPattern *pattern)
{
	return Print(pattern, NumericGetDatum(int64_to_numeric(1)));
}

/*
 * Is the character at p ignored when frames are compared?  Blanks are, including no-break ones.
 * If the pattern has L, so are the usual currency signs, because the C locale prints none.
 */
static bool
IsFiller(const NumberPattern *pattern, const char *p)
{
	return PatternIsBlank(PatternCodeAt(p)) ||
		   (pattern->currency && PatternIsCurrency(PatternCodeAt(p)));
}

static void
AppendFrame(StringInfo frame, const NumberPattern *pattern, const char *start, const char *end)
{
	for (const char *p = start; p < end; p += pg_mblen(p))
		if (!IsFiller(pattern, p))
			appendBinaryStringInfo(frame, p, pg_mblen(p));
}

static int
PointsBeforeDigits(const char *text, const char *point)
{
	const char *digits = text + strcspn(text, DIGITS);
	int count = 0;

	for (const char *p = text; (p = strstr(p, point)) != NULL && p < digits; p++)
		count++;
	return count;
}

/*
 * Where the number starts: at its first digit, or at a decimal point just before that.  In
 * "Rs.5" the dot may belong to the pattern's own text.  So after anything but blanks and signs,
 * it is a decimal point only if the text has more of them before its digits than the pattern
 * prints.
 */
static const char *
NumberStart(const NumberPattern *pattern, const char *text, const char *point)
{
	size_t before = strcspn(text, DIGITS);
	const char *candidate = text + before - Min(strlen(point), before);

	if (point[0] != '\0' && strncmp(candidate, point, strlen(point)) == 0 &&
		(candidate == text + strspn(text, " +-") ||
		 PointsBeforeDigits(text, point) > PointsBeforeDigits(PrintOne(pattern), point)))
		return candidate;
	return text + before;
}

/*
 * Split a text into *written.  Return false if it has no digits, or a non-digit among its
 * decimals.
 */
static bool
TakeApart(const NumberPattern *pattern, const char *text, Written *written)
{
	const char *symbol = pattern->point == 'D'	 ? PGLC_localeconv()->decimal_point
						 : pattern->point == '.' ? "."
												 : "";
	size_t length = strlen(symbol);
	const char *start = NumberStart(pattern, text, symbol);
	const char *end = text + strlen(text);
	const char *point = length > 0 ? strstr(start, symbol) : NULL;
	StringInfoData frame;

	if (strpbrk(text, DIGITS) == NULL)
		return false;
	while (!isdigit((unsigned char) end[-1]))
		end--;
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

/* The numeric that the digits spell, whatever the separators between them. */
static Datum
ValueOf(const NumberPattern *pattern, const Written *written, bool negative)
{
	StringInfoData plain;

	initStringInfo(&plain);
	appendStringInfoString(&plain, negative ? "-0" : "0");
	for (const char *p = written->whole; *p != '\0'; p++)
		if (isdigit((unsigned char) *p))
			appendStringInfoChar(&plain, *p);
	appendStringInfo(&plain, ".%se-%d", written->fraction, pattern->scale);
	return DirectFunctionCall3(numeric_in, CStringGetDatum(plain.data),
							   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

/*
 * Does the pattern print the given text for its value, taken with this sign?  The value is
 * stored in *number either way.  The text may leave out all the group separators and, unless it
 * is negative, the whole frame.
 */
static bool
Fits(const NumberPattern *pattern, const Written *given, bool negative, Datum *number)
{
	size_t length = strlen(given->whole);
	Written printed;

	*number = ValueOf(pattern, given, negative);
	if (!TakeApart(pattern, Print(pattern, *number), &printed) ||
		!DatumGetBool(
			DirectFunctionCall2(numeric_eq, *number, ValueOf(pattern, &printed, negative))))
		return false;
	if (strspn(given->whole, DIGITS) < length &&
		(strlen(printed.whole) < length ||
		 strcmp(printed.whole + strlen(printed.whole) - length, given->whole) != 0))
		return false;
	return strcmp(given->frame, printed.frame) == 0 ||
		   (!negative && strcmp(given->frame, "#") == 0);
}

/*
 * Read a numeric into *number, or return false if the text does not fit.  A sign may stand in
 * front, whatever the pattern says.
 */
bool
NumberPatternRead(const NumberPattern *pattern, const char *string, Datum *number)
{
	Written given;
	char sign;

	if (!TakeApart(pattern, string, &given))
		return false;
	if (Fits(pattern, &given, false, number) || Fits(pattern, &given, true, number))
		return true;
	sign = *given.frame++;
	if ((sign != '-' && sign != '+') || strchr(given.frame, '+') != NULL ||
		!Fits(pattern, &given, false, number))
		return false;
	*number = ValueOf(pattern, &given, sign == '-');
	return true;
}

/*
 * Refuse a pattern that cannot read its own output for 1, or that the server takes differently
 * from what its author probably means: a decimal comma, or a plain "-" or parentheses as a
 * sign.
 */
static void
Check(const NumberPattern *pattern, const char *format, const char *keywords)
{
	const char *comma = strrchr(keywords, ',');
	Written one;
	Datum number;

	if (comma != NULL &&
		(pattern->point == '\0' ? pattern->scale == 0 && strspn(comma + 1, "90") < 3
								: comma > strchr(keywords, pattern->point)))
		PatternRefuse(
			format,
			"A comma separates groups. For a decimal comma, write D and set lc_numeric, or give the field a \"using\".");
	if (!TakeApart(pattern, PrintOne(pattern), &one) || !Fits(pattern, &one, false, &number) ||
		!DatumGetBool(
			DirectFunctionCall2(numeric_eq, number, NumericGetDatum(int64_to_numeric(1)))))
		PatternRefuse(format,
					  "Write a digit before the point, and no EEEE, RN or text with digits.");
	if (strstr(one.frame, "#-") != NULL || (one.frame[0] == '(' && strstr(one.frame, "#)") != NULL))
		PatternRefuse(format, "That is plain text to the server. The signs are S, MI and PR.");
}

/* Prepare a pattern in the current memory context.  Raise an error if it is unreliable. */
NumberPattern *
NumberPatternCreate(const char *format)
{
	NumberPattern *pattern = palloc0(sizeof(NumberPattern));
	char *keywords = PatternKeywords(format);

	pattern->format = CStringGetTextDatum(format);
	pattern->point = keywords[strcspn(keywords, ".D")];
	for (const char *p = keywords; *p != '\0'; p++)
	{
		pattern->currency |= *p == 'L' && (p == keywords || p[-1] != 'P');
		if (*p == 'V')
			pattern->scale = (int) strspn(p + 1, "90");
	}
	Check(pattern, format, keywords);
	return pattern;
}
