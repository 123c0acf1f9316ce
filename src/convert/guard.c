/*
 * guard.c
 *		The checks that a converted value is still the same value.
 *
 * They serve the option "exact".  Each assumes that the conversion itself has succeeded, so
 * that the text it is given is valid input for the type.  A check only answers; the caller
 * raises the error, with GuardRefuse.  The exception is GuardWholeDate, which looks at text
 * before it is parsed, and raises its own error.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/datum.h"
#include "utils/formatting.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "compat.h"
#include "convert/guard.h"
#include "server/session.h"
#include "server/strings.h"

/* Raise the error for a value that a conversion would change.  Both arguments are as printed. */
void
GuardRefuse(const char *before, const char *after)
{
	if (strcmp(before, after) == 0)
		ereport(ERROR, errcode(ERRCODE_VALUE_CHANGED),
				errmsg("value \"%s\" would lose precision", before));
	ereport(ERROR, errcode(ERRCODE_VALUE_CHANGED),
			errmsg("value \"%s\" would become \"%s\"", before, after));
}

/*
 * Are two non-NULL values of the type the same?  They are compared as they print if the
 * type has no = operator, or is interval, whose operator takes '1 day' for '24 hours'.
 */
bool
GuardSameValue(Oid type, Datum a, Datum b)
{
	TypeCacheEntry *entry;

	if (a == b)
		return true;
	if (type == NUMERICOID)
		return DatumGetBool(DirectFunctionCall2(numeric_eq, a, b));
	entry = lookup_type_cache(type, TYPECACHE_EQ_OPR_FINFO);
	if (datum_image_eq(a, b, entry->typbyval, entry->typlen))
		return true;
	if (type == INTERVALOID || !OidIsValid(entry->eq_opr))
		return strcmp(SqlTypePrint(type, a), SqlTypePrint(type, b)) == 0;
	return DatumGetBool(FunctionCall2Coll(&entry->eq_opr_finfo, C_COLLATION_OID, a, b));
}

static JSON_ACTION_RESULT
CountKey(void *state, char *name, bool isnull)
{
	++*(int64 *) state;
	JSON_ACTION_DONE;
}

/*
 * Has the jsonb as many keys as the JSON text that it was made from?  Of duplicate keys,
 * jsonb keeps only the last.
 */
bool
GuardKeptKeys(const char *json, Datum jsonb)
{
	JsonbIterator *iterator = JsonbIteratorInit(&DatumGetJsonbP(jsonb)->root);
	JsonbIteratorToken token;
	JsonbValue value;
	int64 keys = 0;
	JsonSemAction actions = {.semstate = &keys, .object_field_start = CountKey};

	pg_parse_json_or_ereport(makeJsonLexContext(NULL, cstring_to_text(json), false), &actions);
	while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE)
		keys -= token == WJB_KEY;
	return keys == 0;
}

/* Has the time of day a nonzero digit beyond the microseconds? */
static bool
HasNanoseconds(const char *clock)
{
	const char *fraction = strchr(clock, '.');

	if (fraction == NULL || strspn(++fraction, DIGITS) <= MAX_TIMESTAMP_PRECISION)
		return false;
	fraction += MAX_TIMESTAMP_PRECISION;
	return strspn(fraction, "0") < strspn(fraction, DIGITS);
}

/* Parse the text again, in UTC, with the input function of a type that holds more of it. */
static Datum
Reread(PGFunction input, const char *string)
{
	return SessionReadInUtc(input, CStringGetDatum(string), ObjectIdGetDatum(InvalidOid));
}

/*
 * Does the value hold all that its text says?  The server's input functions round
 * nanoseconds, and silently skip a date, a time of day or a zone that their type has no
 * room for.  For a type other than a date, time, timestamp or interval, the answer is true.
 */
bool
GuardKeptTime(const char *string, Oid type, Datum value)
{
	const char *clock = strchr(string, ':');
	bool plainClock = clock != NULL && clock[strspn(clock, ":." DIGITS)] == '\0';

	if (type == DATEOID)
		return (clock == NULL && strlen(string) <= strlen("2000-01-01")) ||
			   DatumGetDateADT(value) >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE ||
			   DatumGetBool(
				   DirectFunctionCall2(date_eq_timestamp, value, Reread(timestamp_in, string)));
	if (type != TIMEOID && type != TIMETZOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID &&
		type != INTERVALOID)
		return true;
	if (clock != NULL && HasNanoseconds(clock))
		return false;
	if (type == TIMESTAMPOID)
		return plainClock || DatumGetTimestamp(Reread(timestamptz_in, string)) ==
								 DatumGetTimestamp(Reread(timestamp_in, string));
	if ((type == TIMEOID || type == TIMETZOID) && clock != NULL &&
		strcspn(string, "-/") < (size_t) (clock - string))
		return false;
	return type != TIMEOID || plainClock ||
		   DatumGetTimeTzADTP(Reread(timetz_in, string))->zone == 0;
}

/*
 * Refuse a date such as "today", whose meaning depends on when it is read, and one of six digits,
 * which does not say which of them are the year.
 */
void
GuardWholeDate(const char *string)
{
	static const char *const words[] = {"now", "today", "tomorrow", "yesterday"};
	const char *lower = asc_tolower(string, strlen(string));
	bool open = strspn(string, DIGITS) == strlen("YYMMDD");

	for (size_t i = 0; i < lengthof(words); i++)
		open |= strstr(lower, words[i]) != NULL;
	if (open)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("value \"%s\" does not say which date it means", string),
				errhint("Give the field a \"format\" or a \"compute\"."));
}

/*
 * Is the type numeric(p,s), and the text a plain number with at most s decimals?  This is a
 * shortcut that saves parsing the text twice: false does not mean that the value was
 * rounded.
 */
bool
GuardWithinScale(const char *string, SqlType type)
{
	const char *rest = string + strspn(string, "+-" DIGITS);
	size_t decimals = *rest == '.' ? strspn(++rest, DIGITS) : 0;
	int precision;
	int scale;

	return SqlTypeNumericDigits(type, &precision, &scale) && rest[decimals] == '\0' &&
		   (int) decimals <= scale;
}

/* The digits alone, without leading zeros. */
static char *
Digits(const char *string)
{
	char *digits = palloc0(strlen(string) + 1);
	int length = 0;

	for (; *string != '\0'; string++)
		if (isdigit((unsigned char) *string) && (length > 0 || *string != '0'))
			digits[length++] = *string;
	return digits;
}

/*
 * Has the printed amount of money the same digits as the text that it was read from?
 * Trailing zeros may differ if the printed form has a point or a comma.
 */
bool
GuardKeptDigits(const char *string, const char *printed)
{
	char *given = Digits(string);
	char *kept = Digits(printed);
	size_t common = Min(strlen(given), strlen(kept));
	char *rest = (strlen(given) > common ? given : kept) + common;

	return strncmp(given, kept, common) == 0 &&
		   rest[strpbrk(printed, ".,") != NULL ? strspn(rest, "0") : 0] == '\0';
}
