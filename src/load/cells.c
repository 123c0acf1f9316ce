/*
 * cells.c
 *		Summing up the values of one column of a feed: how many could be of which type.
 *
 * Each value is counted under every reading that it has, and proposal.c draws the conclusions.
 * This runs for each value of a load, so the usual spellings are tried first, without allocating.
 * Garbage goes to the current memory context; what is kept goes to that of the Cells.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "convert/number_text.h"
#include "convert/quick.h"
#include "load/cells.h"
#include "load/date_text.h"
#include "server/json.h"
#include "server/strings.h"
#include "types/pattern.h"
#include "types/text_format.h"

/* A column with more patterns than this has no one way to spell its dates. */
#define MAX_PATTERNS 12

/* The longest text that is looked at as anything but a string. */
#define MAX_TYPED_BYTES 1000

#define UUID_TEXT_LENGTH 36

/* So many digits always fit in a bigint. */
#define BIGINT_DIGITS 18

/*
 * The words that people and programs write for a missing value, in any case.  The first five are
 * never meant otherwise.
 */
static const char *const markers[] = {"N/A", "#N/A", "NULL", "(null)", "\\N", "NA",
									  "NaN", "NaT",	 "None", "n.a.",   "-",	  "--"};

#define PLAIN_MARKERS 5
#define EN_DASH 0x2013
#define EM_DASH 0x2014

/* In the order of the bits of Cells.words. */
static const char *const booleans[] = {"true", "false", "yes", "no", "t", "f", "y", "n"};

Cells *
CellsCreate(void)
{
	return palloc0(sizeof(Cells));
}

static char *
Keep(const Cells *cells, const char *string)
{
	return MemoryContextStrdup(GetMemoryChunkContext(unconstify(Cells *, cells)), string);
}

static void
Count(Cells *cells, Sightings *sightings, const char *string)
{
	if (sightings->count++ == 0)
		sightings->example = Keep(cells, string);
}

static void
KeepOnce(Cells *cells, List **strings, const char *string)
{
	MemoryContext previous;

	if (StringsContain(*strings, string))
		return;
	previous = MemoryContextSwitchTo(GetMemoryChunkContext(cells));
	*strings = lappend(*strings, pstrdup(string));
	MemoryContextSwitchTo(previous);
}

static inline void
AddDigits(Numbers *numbers, int whole, uint64 magnitude, int scale, int writtenScale)
{
	numbers->whole = Max(numbers->whole, whole);
	numbers->largest = Max(numbers->largest, magnitude);
	numbers->scale = Max(numbers->scale, scale);
	numbers->writtenScale = Max(numbers->writtenScale, writtenScale);
}

/* Add the count and the extremes of "numbers" to the sum. */
void
CellsSumNumbers(Numbers *sum, const Numbers *numbers)
{
	AddDigits(sum, numbers->whole, numbers->largest, numbers->scale, numbers->writtenScale);
	sum->seen.count += numbers->seen.count;
	sum->exponent |= numbers->exponent;
}

static void
AddNumber(Cells *cells, Numbers *numbers, const NumberText *number, const char *string)
{
	uint64 magnitude = number->wholeLength <= BIGINT_DIGITS + 1 ? strtou64(number->digits, NULL, 10)
																: PG_UINT64_MAX;

	Count(cells, &numbers->seen, string);

	/* Each integer type has room for one more below zero. */
	AddDigits(numbers, magnitude > 0 ? number->wholeLength : 0,
			  magnitude - (number->negative && magnitude > 0), number->scale, number->writtenScale);
	numbers->exponent |= number->exponent;
	cells->negative |= number->negative;
}

/*
 * Count a number that is only digits, with perhaps a minus and a point, unless it is the first of
 * its kind, which must be kept as the example.  Return whether it has been counted.
 */
static inline bool
AddPlainNumber(Cells *cells, const char *string, const char *end)
{
	const char *first = string + (*string == '-');
	const char *at = first;
	const char *point;
	const char *last;
	uint64 magnitude = 0;
	Numbers *numbers;

	for (; at < end && (unsigned char) (*at - '0') <= 9; at++)
		magnitude = magnitude * 10 + (*at - '0');
	point = last = at;
	if (at == first || at - first > BIGINT_DIGITS || (*first == '0' && at - first > 1))
		return false;
	if (at + 1 < end && *at == '.')
		for (at++; at < end && (unsigned char) (*at - '0') <= 9; at++)
			last = *at != '0' ? at : last;
	numbers = at == point ? &cells->anyMark : &cells->oneMark[DECIMAL_POINT];

	/* 1.234 could also be a thousand and more. */
	if (at != end || numbers->seen.count == 0 ||
		(at - point == 4 && point - first <= 3 && *first != '0'))
		return false;
	numbers->seen.count++;
	AddDigits(numbers, magnitude > 0 ? (int) (point - first) : 0,
			  magnitude - (first != string && magnitude > 0), (int) (last - point),
			  at > point ? (int) (at - point - 1) : 0);
	cells->negative |= first != string;
	return true;
}

static bool
AddWrittenNumber(Cells *cells, const char *string)
{
	NumberText readings[2];
	bool point = NumberTextRead(string, NUMBERS_POINT, &readings[DECIMAL_POINT]);
	bool comma = NumberTextRead(string, NUMBERS_COMMA, &readings[DECIMAL_COMMA]);
	DecimalMark mark = point ? DECIMAL_POINT : DECIMAL_COMMA;
	const NumberText *number = &readings[mark];

	if ((!point && !comma) || number->leadingZero)
		return false;
	if (point && comma && strcmp(number->plain, readings[DECIMAL_COMMA].plain) != 0)
	{
		AddNumber(cells, &cells->twoWays[DECIMAL_POINT], number, string);
		AddNumber(cells, &cells->twoWays[DECIMAL_COMMA], &readings[DECIMAL_COMMA], string);
		if (strchr(string, ',') != NULL)
			Count(cells, &cells->commaOrGroup, string);
	}
	else
		AddNumber(cells, point && comma ? &cells->anyMark : &cells->oneMark[mark], number, string);
	if (strlen(number->digits) > strlen("123456") && strchr(number->digits, '.') == NULL &&
		strpbrk(string, ". ") != NULL && string[strspn(string, DIGITS ". ")] == '\0')
		Count(cells, &cells->codes, string);
	cells->plus |= number->plus;
	cells->bareExponent |=
		number->exponent && number->writtenScale == 0 && strpbrk(number->digits, "+-") == NULL;
	if (number->currency != 0 && cells->currency == 0)
	{
		cells->currency = number->currency;
		Count(cells, &cells->firstCurrency, string);
	}
	if (number->currency != 0 && number->currency != cells->currency)
		Count(cells, &cells->otherCurrency, string);
	return true;
}

static bool
Fits(const char *pattern, const char *string, Moment *moment)
{
	FormattedValue value;
	bool fits = TextFormatTry(TextFormatCreate(pattern, SqlTypeOf(TIMESTAMPOID)), string, &value);

	*moment = value.moment;
	return fits;
}

static void
AddPatterns(Cells *cells, const DateText *date)
{
	Dates *dates = &cells->dates;

	if (list_length(dates->dayFirst) >= MAX_PATTERNS)
		return;
	KeepOnce(cells, &dates->dayFirst, date->dayFirst);
	KeepOnce(cells, &dates->monthFirst,
			 date->monthFirst != NULL ? date->monthFirst : date->dayFirst);
}

static void
AddClock(Cells *cells, bool clock, bool zoned, const char *string, size_t length)
{
	Dates *dates = &cells->dates;
	const char *end = string + length;
	const char *colon = clock ? memchr(string, ':', length) : NULL;
	const char *point = colon != NULL ? memchr(colon, '.', end - colon) : NULL;

	dates->count++;
	dates->clock |= clock;
	dates->zoned += zoned;
	for (const char *p = point != NULL ? point + 1 : end; p < end && isdigit((unsigned char) *p);
		 p++)
		dates->scale = *p != '0' ? Max(dates->scale, (int) (p - point)) : dates->scale;
}

/* Count a date.  Unless it is the whole text, it only shows how the column's dates are spelled. */
static bool
AddWrittenDate(Cells *cells, const char *string, bool whole)
{
	Dates *dates = &cells->dates;
	Moment byDay = {0};
	Moment byMonth = {0};
	DateText date;
	bool day;
	bool month;

	if (!DateTextRead(string, &date))
		return false;
	day = Fits(date.dayFirst, string, &byDay);
	month = date.monthFirst != NULL && Fits(date.monthFirst, string, &byMonth);
	if (!day && !month)
		return false;
	if (date.shortYear)
		Count(cells, &dates->shortYear, string);
	if (date.monthFirst != NULL && (day != month || byDay.local != byMonth.local))
		Count(cells,
			  !month ? &dates->onlyDayFirst
			  : !day ? &dates->onlyMonthFirst
					 : &dates->twoWays,
			  string);
	dates->needsFormat |= date.monthFirst != NULL || date.named;
	AddPatterns(cells, &date);
	if (whole)
		AddClock(cells, date.clock, date.zoned, string, strlen(string));
	return true;
}

/*
 * Count an ISO date or timestamp, unless it is the first of its length, whose pattern is not known
 * yet.  Return whether it has been counted.
 */
static inline bool
AddIsoDate(Cells *cells, const char *string, int length)
{
	static Quick local = {NULL};
	static Quick zoned;
	uint64 *lengths;
	Datum value;
	bool hasZone;

	if (length < (int) strlen("2026-01-31") || length >= 64 || string[4] != '-')
		return false;
	if (local.read == NULL)
	{
		zoned = QuickFor(SqlTypeOf(TIMESTAMPTZOID), &(ValueOptions){0});
		local = QuickFor(SqlTypeOf(TIMESTAMPOID), &(ValueOptions){0});
	}
	hasZone = !local.read(&local, string, length, &value);
	if (hasZone && !zoned.read(&zoned, string, length, &value))
		return false;
	lengths = &cells->dates.isoLengths[hasZone][length > 10 && string[10] == 'T'];
	if ((*lengths & UINT64CONST(1) << length) == 0)
	{
		*lengths |= UINT64CONST(1) << length;
		return false;
	}
	AddClock(cells, length > 10, hasZone, string, length);
	return true;
}

static bool
ReadsAs(Oid type, const char *string)
{
	Quick quick = QuickFor(SqlTypeOf(type), &(ValueOptions){0});
	Datum value;

	return quick.read(&quick, string, (int) strlen(string), &value);
}

/* Count a marker of a missing value, or a word for true or false. */
static bool
AddWord(Cells *cells, const char *string)
{
	pg_wchar code = PatternCodeAt(string);
	bool marker = (code == EN_DASH || code == EM_DASH) && string[pg_mblen(string)] == '\0';

	for (size_t i = 0; i < lengthof(markers) && !marker; i++)
	{
		marker = pg_strcasecmp(string, markers[i]) == 0;
		if (marker && i < PLAIN_MARKERS)
			Count(cells, &cells->plainMarkers, string);
	}
	if (marker)
	{
		KeepOnce(cells, &cells->markers, string);
		cells->missing++;
		return true;
	}
	for (size_t i = 0; i < lengthof(booleans); i++)
		if (pg_strcasecmp(string, booleans[i]) == 0)
		{
			cells->words |= 1 << i;
			cells->booleans++;
			return true;
		}
	return false;
}

/*
 * Could the text be anything but a string?  Most names and sentences are told by their first
 * letters.
 */
static inline bool
MayBeTyped(const char *string, int length)
{
	if (length > MAX_TYPED_BYTES)
		return false;
	return length <= (int) strlen("(null)") || length == UUID_TEXT_LENGTH ||
		   !isalpha((unsigned char) string[0]) || DateTextMonth(string, length) != NULL;
}

static void
AddWritten(Cells *cells, char *string)
{
	if (*string == '\0')
		cells->missing++;
	else if (strlen(string) <= strlen("(null)") && AddWord(cells, string))
		return;
	else if (ReadsAs(UUIDOID, string))
		cells->uuids++;
	else if (ReadsAs(TIMEOID, string))
		cells->times++;
	else if (strpbrk(string, DIGITS) != NULL && !AddWrittenNumber(cells, string) &&
			 !AddWrittenDate(cells, string, true))
	{
		/* The server reads more times than we do, such as one with a zone's name. */
		string[strcspn(string, " T")] = '\0';
		AddWrittenDate(cells, string, false);
	}
}

/* Is there a blank of any kind at either end? */
static inline bool
IsPadded(const char *string, int length)
{
	const char *last = string + length - 1;

	if ((signed char) *string > ' ' && (signed char) *last > ' ')
		return false;
	while (last > string && (*last & 0xC0) == 0x80)
		last--;
	return PatternIsBlank(PatternCodeAt(string)) || PatternIsBlank(PatternCodeAt(last));
}

/* Add a text, which need not end in a zero byte. */
void
CellsAddText(Cells *cells, const char *string, int length)
{
	cells->count++;
	if (length > cells->longest)
		cells->longest = Max(cells->longest, pg_mbstrlen_with_len(string, length));
	if (length == 0)
		cells->missing++;
	else if (AddPlainNumber(cells, string, string + length) || AddIsoDate(cells, string, length))
		return;
	else if (IsPadded(string, length))
	{
		Count(cells, &cells->padded, pnstrdup(string, pg_mbcliplen(string, length, NAMEDATALEN)));
		if (length <= MAX_TYPED_BYTES)
			AddWritten(cells, NumberTextTrim(pnstrdup(string, length)));
	}
	else if (MayBeTyped(string, length))
		AddWritten(cells, pnstrdup(string, length));
}

/* Add a JSON value.  A null counts as nothing. */
void
CellsAddJson(Cells *cells, const JsonbValue *value)
{
	NumberText number;
	char *text;

	if (value->type == jbvNull)
		return;
	if (value->type == jbvString)
	{
		CellsAddText(cells, value->val.string.val, value->val.string.len);
		return;
	}
	cells->count++;
	if (value->type == jbvBinary)
	{
		cells->jsonContainers++;
		cells->longest = PG_INT32_MAX;
		return;
	}
	text = JsonText(value);
	cells->longest = Max(cells->longest, (int) strlen(text));
	cells->jsonScalars++;
	if (value->type == jbvBool)
		AddWord(cells, text);
	else if (NumberTextRead(text, NUMBERS_POINT, &number))
		AddNumber(cells, &cells->anyMark, &number, text);
}
