/*
 * quick.c
 *		Reading the common spellings of numbers, booleans, uuids, dates and times.
 *
 * The server's input functions know many spellings, and are several times slower for that.  Each
 * reader here takes only text that has one meaning under all settings, and that its type holds
 * without rounding.  It gives the very bytes that the server would, so no guard needs to look at
 * the result.  All other text is left to the server.
 */
#include "postgres.h"

#include <float.h>

#include "pgtime.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "convert/decimal.h"
#include "convert/quick.h"

/* A double holds every integer of so many digits exactly, and a float likewise. */
#define DOUBLE_DIGITS 15
#define FLOAT_DIGITS 7

/* The length of 2026-01-31, and of 23:59:59. */
#define DATE_LENGTH 10
#define CLOCK_LENGTH 8

static const int64 powersOfTen[] = {1,
									10,
									100,
									1000,
									10000,
									100000,
									1000000,
									10000000,
									100000000,
									1000000000,
									INT64CONST(10000000000),
									INT64CONST(100000000000),
									INT64CONST(1000000000000),
									INT64CONST(10000000000000),
									INT64CONST(100000000000000),
									INT64CONST(1000000000000000),
									INT64CONST(10000000000000000),
									INT64CONST(100000000000000000),
									INT64CONST(1000000000000000000)};

static inline bool
IsDigit(char c)
{
	return (unsigned char) (c - '0') <= 9;
}

/* Read an optional minus, digits, and optionally a point with more digits. */
static inline bool
ReadDecimal(const Quick *quick, const char *string, int length, Decimal *decimal)
{
	const char *end = string + length;
	const char *first = string + (length > 0 && *string == '-');
	const char *at = first;
	uint64 digits = 0;
	int scale = 0;

	for (; at < end && IsDigit(*at); at++)
		digits = digits * 10 + (*at - '0');
	if (at == first || (quick->verbatim && *first == '0' && at - first > 1))
		return false;
	if (at + 1 < end && *at == quick->point)
		for (at++; at < end && IsDigit(*at); at++, scale++)
			digits = digits * 10 + (*at - '0');
	*decimal = (Decimal){digits, scale, first != string};

	/* -0 is left to the server, since a float keeps its sign. */
	return at == end && end - first - (scale > 0) <= DECIMAL_DIGITS &&
		   (digits != 0 || first == string);
}

static inline bool
MakeInteger(const Quick *quick, Decimal decimal, Datum *value)
{
	int64 number = decimal.negative ? -(int64) decimal.digits : (int64) decimal.digits;

	if (decimal.scale > 0 || decimal.digits > (uint64) quick->max)
		return false;
	*value = quick->type == INT8OID	  ? Int64GetDatum(number)
			 : quick->type == INT4OID ? Int32GetDatum((int32) number)
									  : Int16GetDatum((int16) number);
	return true;
}

static inline bool
MakeNumeric(const Quick *quick, Decimal decimal, Datum *value)
{
	if (decimal.scale > quick->scale ||
		(quick->whole + decimal.scale < DECIMAL_DIGITS &&
		 decimal.digits >= (uint64) powersOfTen[quick->whole + decimal.scale]))
		return false;
	*value = DecimalToNumeric(decimal, quick->fixedScale ? quick->scale : decimal.scale);
	return true;
}

/* Both numbers are exact, so the one division rounds as the server's parser does. */
static inline bool
MakeFloat(const Quick *quick, Decimal decimal, Datum *value)
{
	int limit = quick->type == FLOAT8OID ? DOUBLE_DIGITS : FLOAT_DIGITS;
	int64 digits = decimal.negative ? -(int64) decimal.digits : (int64) decimal.digits;

	if (FLT_EVAL_METHOD != 0 || decimal.digits >= (uint64) powersOfTen[limit] ||
		decimal.scale > limit)
		return false;
	*value = quick->type == FLOAT8OID
				 ? Float8GetDatum((double) digits / (double) powersOfTen[decimal.scale])
				 : Float4GetDatum((float) digits / (float) powersOfTen[decimal.scale]);
	return true;
}

static bool
ReadInteger(const Quick *quick, const char *string, int length, Datum *value)
{
	Decimal decimal;

	return ReadDecimal(quick, string, length, &decimal) && MakeInteger(quick, decimal, value);
}

static bool
ReadNumeric(const Quick *quick, const char *string, int length, Datum *value)
{
	Decimal decimal;

	return ReadDecimal(quick, string, length, &decimal) && MakeNumeric(quick, decimal, value);
}

static bool
ReadFloat(const Quick *quick, const char *string, int length, Datum *value)
{
	Decimal decimal;

	return ReadDecimal(quick, string, length, &decimal) && MakeFloat(quick, decimal, value);
}

/* Convert a JSON number, or return false, as the QuickReader would for its text. */
bool
QuickOfNumeric(const Quick *quick, Numeric number, Datum *value)
{
	Decimal decimal;

	if (!DecimalOfNumeric(number, &decimal))
		return false;
	return quick->read == ReadInteger ? MakeInteger(quick, decimal, value)
		   : quick->read == ReadNumeric
			   ? MakeNumeric(quick, decimal, value)
			   : quick->read == ReadFloat && MakeFloat(quick, decimal, value);
}

static bool
ReadBoolean(const Quick *quick, const char *string, int length, Datum *value)
{
	*value = BoolGetDatum(length > 0 && *string == 't');
	if (length == 1)
		return !quick->verbatim && (*string == 't' || *string == 'f');
	return (length == 4 && memcmp(string, "true", 4) == 0) ||
		   (length == 5 && memcmp(string, "false", 5) == 0);
}

static bool
ReadUuid(const Quick *quick, const char *string, int length, Datum *value)
{
	/* Each digit's value plus one, so that any other character has zero. */
	static const uint8 digits[256] = {
		['0'] = 1, 2,  3,  4,  5,  6,		   7,  8,  9,  10, ['A'] = 11,
		12,		   13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
	static const uint8 places[UUID_LEN] = {0,  2,  4,  6,  9,  11, 14, 16,
										   19, 21, 24, 26, 28, 30, 32, 34};
	pg_uuid_t *uuid;
	int all = 0;

	if (length != 36 || string[8] != '-' || string[13] != '-' || string[18] != '-' ||
		string[23] != '-')
		return false;
	uuid = palloc(sizeof(pg_uuid_t));
	for (int i = 0; i < UUID_LEN; i++)
	{
		int high = digits[(uint8) string[places[i]]] - 1;
		int low = digits[(uint8) string[places[i] + 1]] - 1;

		all |= high | low;
		uuid->data[i] = (uint8) (high * 16 + low);
	}
	*value = UUIDPGetDatum(uuid);
	return all >= 0;
}

/* The number that two characters spell, or 100 unless both are digits. */
static inline int
TwoDigits(const char *string)
{
	return IsDigit(string[0]) && IsDigit(string[1]) ? (string[0] - '0') * 10 + (string[1] - '0')
													: 100;
}

/* A date that starts with four digits has its year first, whatever the DateStyle. */
static inline bool
ReadDay(const char *string, struct pg_tm *tm)
{
	int century = TwoDigits(string);
	int year = TwoDigits(string + 2);

	tm->tm_year = century * 100 + year;
	tm->tm_mon = TwoDigits(string + 5);
	tm->tm_mday = TwoDigits(string + 8);
	return century < 100 && year < 100 && tm->tm_year > 0 && string[4] == '-' && string[7] == '-' &&
		   tm->tm_mon >= 1 && tm->tm_mon <= MONTHS_PER_YEAR && tm->tm_mday >= 1 &&
		   (tm->tm_mday <= 28 || tm->tm_mday <= day_tab[isleap(tm->tm_year)][tm->tm_mon - 1]);
}

static inline DateADT
DayOf(const struct pg_tm *tm)
{
	return date2j(tm->tm_year, tm->tm_mon, tm->tm_mday) - POSTGRES_EPOCH_JDATE;
}

/*
 * Read hours, minutes, seconds and any fraction as microseconds.  Return where they end, or NULL.
 */
static inline const char *
ReadClock(const Quick *quick, const char *string, const char *end, struct pg_tm *tm, int64 *time)
{
	const char *at = string + CLOCK_LENGTH;
	int64 fraction = 0;
	int digits = 0;

	if (end - string < CLOCK_LENGTH || string[2] != ':' || string[5] != ':')
		return NULL;
	tm->tm_hour = TwoDigits(string);
	tm->tm_min = TwoDigits(string + 3);
	tm->tm_sec = TwoDigits(string + 6);
	if (tm->tm_hour >= HOURS_PER_DAY || tm->tm_min >= MINS_PER_HOUR ||
		tm->tm_sec >= SECS_PER_MINUTE)
		return NULL;
	if (at + 1 < end && *at == '.' && IsDigit(at[1]))
		for (at++; at < end && IsDigit(*at) && digits < quick->scale; at++, digits++)
			fraction = fraction * 10 + (*at - '0');
	*time = ((tm->tm_hour * MINS_PER_HOUR + tm->tm_min) * SECS_PER_MINUTE + tm->tm_sec) *
				USECS_PER_SEC +
			fraction * powersOfTen[MAX_TIMESTAMP_PRECISION - digits];
	return at;
}

static bool
ReadDate(const Quick *quick, const char *string, int length, Datum *value)
{
	struct pg_tm tm;

	if (length != DATE_LENGTH || !ReadDay(string, &tm))
		return false;
	*value = DateADTGetDatum(DayOf(&tm));
	return true;
}

static bool
ReadTime(const Quick *quick, const char *string, int length, Datum *value)
{
	struct pg_tm tm;
	int64 time = 0;

	if (ReadClock(quick, string, string + length, &tm, &time) != string + length)
		return false;
	*value = TimeADTGetDatum(time);
	return true;
}

/* Read Z, +01 or +01:30 as seconds west of Greenwich.  Without any, the session's zone applies. */
static bool
ReadZone(const char *string, ptrdiff_t length, struct pg_tm *tm, int *west)
{
	int hours;
	int minutes;

	*west = length == 0 ? DetermineTimeZoneOffset(tm, session_timezone) : 0;
	if (length == 0 || (length == 1 && *string == 'Z'))
		return true;
	if ((length != 3 && (length != 6 || string[3] != ':')) || (*string != '+' && *string != '-'))
		return false;
	hours = TwoDigits(string + 1);
	minutes = length == 6 ? TwoDigits(string + 4) : 0;
	*west = (*string == '+' ? -1 : 1) * (hours * SECS_PER_HOUR + minutes * SECS_PER_MINUTE);
	return hours <= MAX_TZDISP_HOUR && minutes < MINS_PER_HOUR;
}

static bool
ReadTimestamp(const Quick *quick, const char *string, int length, Datum *value)
{
	const char *end = string + length;
	const char *at = end;
	struct pg_tm tm;
	int64 time = 0;
	int west = 0;

	tm.tm_hour = tm.tm_min = tm.tm_sec = 0;
	if (length < DATE_LENGTH || !ReadDay(string, &tm))
		return false;
	if (length > DATE_LENGTH)
		at = string[DATE_LENGTH] == ' ' || string[DATE_LENGTH] == 'T'
				 ? ReadClock(quick, string + DATE_LENGTH + 1, end, &tm, &time)
				 : NULL;
	if (at == NULL ||
		(quick->type == TIMESTAMPOID ? at != end : !ReadZone(at, end - at, &tm, &west)))
		return false;
	*value = TimestampGetDatum(DayOf(&tm) * USECS_PER_DAY + time + west * USECS_PER_SEC);
	return true;
}

static void
PrepareNumeric(Quick *quick, SqlType to)
{
	int precision;

	quick->whole = quick->scale = DECIMAL_DIGITS;
	quick->fixedScale = SqlTypeNumericDigits(to, &precision, &quick->scale);
	if (quick->fixedScale)
		quick->whole = precision - quick->scale;
	if (quick->whole >= 0 && quick->scale >= 0 && quick->scale <= DECIMAL_DIGITS)
		quick->read = ReadNumeric;
}

/* The reader for a type that is no domain. */
Quick
QuickFor(SqlType to, const ValueOptions *options)
{
	Quick quick = {NULL, to.oid, options->verbatim, options->numbers == NUMBERS_COMMA ? ',' : '.',
				   .scale = to.typmod >= 0 ? Min(to.typmod, MAX_TIMESTAMP_PRECISION)
										   : MAX_TIMESTAMP_PRECISION};

	switch (to.oid)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			quick.read = ReadInteger;
			quick.max = to.oid == INT2OID	? PG_INT16_MAX
						: to.oid == INT4OID ? PG_INT32_MAX
											: PG_INT64_MAX;
			break;
		case NUMERICOID:
			PrepareNumeric(&quick, to);
			break;
		case FLOAT4OID:
		case FLOAT8OID:
			quick.read = ReadFloat;
			break;
		case BOOLOID:
			quick.read = ReadBoolean;
			break;
		case UUIDOID:
			quick.read = options->canonical ? NULL : ReadUuid;
			break;
		case DATEOID:
			quick.read = ReadDate;
			break;
		case TIMEOID:
			quick.read = ReadTime;
			break;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			quick.read = ReadTimestamp;
			break;
		default:
			break;
	}
	return quick;
}
