/*
 * pattern_time.c
 *		Reading a date or time by a to_timestamp pattern.
 *
 * The text is read with to_timestamp, and the result is printed with to_char.  The two texts
 * are then compared part by part, where a part is a run of digits or of letters.  A time zone
 * is cut out of both text and pattern and read on its own, so that the rest can be compared as
 * it is written.
 *
 * The session's time zone matters only where the caller asks for it.  Nothing is freed, so
 * values should be read in a short-lived memory context.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/formatting.h"

#include "server/session.h"
#include "server/strings.h"
#include "types/pattern.h"
#include "types/pattern_time.h"

#define NO_ZONE (-1)
#define START_OF_YEAR(year) ((date2j(year, 1, 1) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

struct TimePattern
{
	Datum format;	  /* text, without the zone */
	int zoneAfter;	  /* how many parts come before the zone, or NO_ZONE */
	bool utc;		  /* its literal text says UTC, as in HH24:MI"Z" */
	bool era;		  /* it has BC or AD */
	const char *year; /* the keyword of a four-digit year, if any */
};

static bool
IsLetter(char c)
{
	return IS_HIGHBIT_SET(c) || isalpha((unsigned char) c);
}

/* Step over the next part and return it; NULL at the end. */
static char *
NextPart(const char **cursor)
{
	const char *start = *cursor;

	while (*start != '\0' && !isdigit((unsigned char) *start) && !IsLetter(*start))
		start++;
	*cursor = start + strspn(start, DIGITS);
	if (*cursor == start)
		while (IsLetter(**cursor))
			++*cursor;
	return *cursor > start ? pnstrdup(start, *cursor - start) : NULL;
}

/* Call to_char.  That returns NULL for an empty pattern, which a direct call does not allow. */
static const char *
Print(Timestamp local, Datum format)
{
	if (VARSIZE_ANY_EXHDR(DatumGetPointer(format)) == 0)
		return "";
	return TextDatumGetCString(DirectFunctionCall2Coll(timestamp_to_char, DEFAULT_COLLATION_OID,
													   TimestampGetDatum(local), format));
}

/* The length of the time zone keywords that the string starts with; zero if there are none. */
static size_t
ZoneKeywords(const char *keywords)
{
	static const char *const spellings[] = {"TZH:TZM", "TZH TZM", "TZHTZM", "TZH", "TZ", "OF"};

	for (size_t i = 0; i < lengthof(spellings); i++)
		if (strncmp(keywords, spellings[i], strlen(spellings[i])) == 0)
			return strlen(spellings[i]);
	return 0;
}

static bool
HasAny(const char *keywords, const char *a, const char *b)
{
	return strstr(keywords, a) != NULL || strstr(keywords, b) != NULL;
}

static int
CountParts(const char *string)
{
	int count = 0;

	while (NextPart(&string) != NULL)
		count++;
	return count;
}

static bool
SaysUtc(const char *string)
{
	for (char *part; (part = NextPart(&string)) != NULL;)
		if (pg_strcasecmp(part, "Z") == 0 || pg_strcasecmp(part, "UTC") == 0 ||
			pg_strcasecmp(part, "GMT") == 0)
			return true;
	return false;
}

/* Prepare a pattern in the current memory context.  Raise an error if it is unreliable. */
TimePattern *
TimePatternCreate(const char *format)
{
	TimePattern *pattern = palloc(sizeof(TimePattern));
	char *keywords = PatternKeywords(format);
	size_t zone = 0;
	size_t after;

	if (strstr(keywords, "HH") != NULL && strstr(keywords, "HH24") == NULL &&
		!HasAny(keywords, "AM", "PM") && !HasAny(keywords, "A.M.", "P.M."))
		PatternRefuse(format, "HH is a 12-hour clock: add AM, or write HH24.");
	while (keywords[zone] != '\0' && ZoneKeywords(keywords + zone) == 0)
		zone++;
	after = zone + ZoneKeywords(keywords + zone);
	if (HasAny(keywords + after, "TZ", "OF") || strncmp(keywords + zone, "TZM", 3) == 0)
		PatternRefuse(format, "Write the zone once, as TZH:TZM, OF or TZ.");

	pattern->era = HasAny(keywords, "BC", "AD") || HasAny(keywords, "B.C.", "A.D.");
	pattern->year = strstr(keywords, "YYYY") != NULL   ? "YYYY"
					: strstr(keywords, "IYYY") != NULL ? "IYYY"
													   : NULL;
	pattern->format = CStringGetTextDatum(psprintf("%.*s%s", (int) zone, format, format + after));
	pattern->zoneAfter =
		after > zone ? CountParts(Print(0, CStringGetTextDatum(pnstrdup(format, zone)))) : NO_ZONE;
	pattern->utc = SaysUtc(Print(0, pattern->format));
	return pattern;
}

/* Cut an offset or a zone's name out of the text, and return it; NULL if there is none. */
static char *
CutZone(const TimePattern *pattern, const char **string)
{
	const char *start = *string;
	const char *end;
	char *zone;

	for (int i = 0; i < pattern->zoneAfter; i++)
		NextPart(&start);
	start += strspn(start, " \t([,");
	end = start;
	if (*start == '+' || *start == '-')
		end += 1 + strspn(start + 1, ":" DIGITS);
	else
		while (IsLetter(*end))
			end++;
	if (end == start)
		return NULL;
	zone = pnstrdup(start, end - start);
	*string = psprintf("%.*s%s", (int) (start - *string), *string, end);
	return zone;
}

static bool
SameWord(const char *a, const char *b)
{
	return strcmp(str_tolower(a, strlen(a), DEFAULT_COLLATION_OID),
				  str_tolower(b, strlen(b), DEFAULT_COLLATION_OID)) == 0;
}

/*
 * Is the printed part at this position the fraction of a second?  To find out, move the time by
 * half a second, within the same second, and see whether the part changes.
 */
static bool
IsFraction(const TimePattern *pattern, Timestamp local, int position, const char *part)
{
	bool late = (local % USECS_PER_SEC + USECS_PER_SEC) % USECS_PER_SEC >= USECS_PER_SEC / 2;
	const char *other = Print(local + (late ? -1 : 1) * USECS_PER_SEC / 2, pattern->format);

	for (int i = 0; i < position; i++)
		NextPart(&other);
	return strcmp(NextPart(&other), part) != 0;
}

/* Compare runs of digits, ignoring a fraction's trailing zeros, or else leading zeros. */
static bool
SameNumber(const char *a, const char *b, bool fraction)
{
	size_t common = Min(strlen(a), strlen(b));
	const char *rest = (strlen(a) > common ? a : b) + common;

	if (fraction)
		return strncmp(a, b, common) == 0 && rest[strspn(rest, "0")] == '\0';
	return strcmp(a + strspn(a, "0"), b + strspn(b, "0")) == 0;
}

/* Does the text have the same parts as the pattern prints for the time that was read from it? */
static bool
SameParts(const TimePattern *pattern, const char *string, Timestamp local)
{
	const char *printed = Print(local, pattern->format);

	for (int position = 0;; position++)
	{
		char *given = NextPart(&string);
		char *read = NextPart(&printed);

		if (given == NULL || read == NULL)
			return given == read;
		if (strcmp(given, read) != 0 &&
			!(IsLetter(*read)
				  ? SameWord(given, read)
				  : SameNumber(given, read, IsFraction(pattern, local, position, read))))
			return false;
	}
}

/*
 * Was a four-digit year really written with four digits?  The server's YYYY also accepts "26"
 * and "20266", and takes a dash before the year for a minus sign.  A pattern with an era is
 * trusted.
 */
static bool
IsPlausibleYear(const TimePattern *pattern, const char *string, Timestamp local)
{
	if (pattern->year == NULL || pattern->era)
		return true;
	if (local < START_OF_YEAR(1) || local >= START_OF_YEAR(10000))
		return false;
	return local >= START_OF_YEAR(1000) ||
		   strstr(string, Print(local, CStringGetTextDatum(pattern->year))) != NULL;
}

/* The instant of a local time in a zone, which is a name or an offset such as +02:00. */
static TimestampTz
InZone(Timestamp local, const char *zone)
{
	Datum time;

	if (IsLetter(*zone))
		return DatumGetTimestampTz(DirectFunctionCall2(timestamp_zone, CStringGetTextDatum(zone),
													   TimestampGetDatum(local)));
	time = DirectFunctionCall3(timetz_in, CStringGetDatum(psprintf("00:00%s", zone)),
							   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	return local + DatumGetTimeTzADTP(time)->zone * USECS_PER_SEC;
}

/*
 * Read a time into *moment, or return false if the text does not fit.  The server's functions
 * may also raise an error for bad text.  With assumeZone, a text without a zone is in the
 * session's.
 */
bool
TimePatternRead(const TimePattern *pattern, const char *string, bool assumeZone, Moment *moment)
{
	char *zone = pattern->zoneAfter != NO_ZONE ? CutZone(pattern, &string) : NULL;

	if (pattern->zoneAfter != NO_ZONE && zone == NULL)
		return false;
	moment->local = moment->instant = DatumGetTimestamp(
		SessionReadInUtc(to_timestamp, CStringGetTextDatum(string), pattern->format));
	if (!SameParts(pattern, string, moment->local) ||
		!IsPlausibleYear(pattern, string, moment->local))
		return false;
	if (zone != NULL)
		moment->instant = InZone(moment->local, zone);
	else if (assumeZone && !pattern->utc)
		moment->instant = DatumGetTimestampTz(
			DirectFunctionCall1(timestamp_timestamptz, TimestampGetDatum(moment->local)));
	return IS_VALID_TIMESTAMP(moment->instant);
}
