/*
 * text_format.c
 *		One entry of a field's "format": a pattern, or the unit of an epoch.
 *
 * A TextFormat lives in the memory context in which it was created.  Reading runs only built-in
 * code that holds no resource, so its errors can be caught without a subtransaction.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "server/errors.h"
#include "server/strings.h"
#include "types/pattern.h"
#include "types/pattern_number.h"
#include "types/text_format.h"

#define UNIX_EPOCH ((UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

static const struct
{
	const char *name;
	int64 nanoseconds;
} epochs[] = {{"epoch_days", USECS_PER_DAY *NANOS_PER_MICRO},
			  {"epoch_seconds", USECS_PER_SEC *NANOS_PER_MICRO},
			  {"epoch_millis", INT64CONST(1000) * NANOS_PER_MICRO},
			  {"epoch_micros", NANOS_PER_MICRO},
			  {"epoch_nanos", 1}};

/* The nanoseconds in one unit of an epoch format; zero for a pattern. */
int64
TextFormatEpochUnit(const char *text)
{
	for (size_t i = 0; i < lengthof(epochs); i++)
		if (pg_strcasecmp(text, epochs[i].name) == 0)
			return epochs[i].nanoseconds;
	return 0;
}

/*
 * Prepare to read values of a type for which PatternCanRead holds.  Raise an error if the text is
 * no reliable format for it.
 */
TextFormat *
TextFormatCreate(const char *text, SqlType type)
{
	TextFormat *format = palloc0(sizeof(TextFormat));

	*format = (TextFormat){text, type.oid, TextFormatEpochUnit(text)};
	if (pg_strncasecmp(text, "epoch", strlen("epoch")) == 0 &&
		(format->unit == 0 || SqlTypeIsNumber(type)))
		PatternRefuse(
			text,
			"Give a date, time or timestamp one of epoch_days, epoch_seconds, epoch_millis, epoch_micros and epoch_nanos.");
	if (SqlTypeIsNumber(type))
		format->number = NumberPatternCreate(text);
	else if (format->unit == 0)
		format->time = TimePatternCreate(text);
	return format;
}

/* Is the text something else than a plain number, and so no epoch? */
bool
TextFormatIsSpelled(const char *string)
{
	char *end;

	(void) strtod(string, &end);
	return strpbrk(string, DIGITS) == NULL || end[strspn(end, " \t\n\r\f\v")] != '\0';
}

/* An epoch counts from the start of 1970 in UTC or, for a time of day, from midnight. */
static bool
ReadEpoch(const TextFormat *format, const char *string, FormattedValue *value)
{
	Datum count;
	Datum whole;
	int64 micros;

	if (TextFormatIsSpelled(string))
		return false;
	count = DirectFunctionCall3(numeric_in, CStringGetDatum(string), ObjectIdGetDatum(InvalidOid),
								Int32GetDatum(-1));
	count = DirectFunctionCall2(numeric_mul, count,
								NumericGetDatum(int64_div_fast_to_numeric(format->unit, 3)));
	whole = DirectFunctionCall2(numeric_round, count, Int32GetDatum(0));
	micros = DatumGetInt64(DirectFunctionCall1(numeric_int8, whole));
	if (micros < MIN_TIMESTAMP - UNIX_EPOCH ||
		(format->type == TIMEOID && (micros < 0 || micros >= USECS_PER_DAY)))
		return false;
	value->moment.local = value->moment.instant = micros + UNIX_EPOCH;
	value->rounded = !DatumGetBool(DirectFunctionCall2(numeric_eq, count, whole));
	return true;
}

/*
 * Read the text, or return false if it does not fit.  The server's functions may also raise an
 * error for bad text.
 */
bool
TextFormatRead(const TextFormat *format, const char *string, FormattedValue *value)
{
	*value = (FormattedValue){0};
	if (format->number != NULL)
		return NumberPatternRead(format->number, string, &value->number);
	if (format->time != NULL)
		return TimePatternRead(format->time, string, format->type == TIMESTAMPTZOID,
							   &value->moment);
	return ReadEpoch(format, string, value);
}

/* The same, but bad text never raises an error. */
bool
TextFormatTry(const TextFormat *format, const char *string, FormattedValue *value)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;
	volatile bool fits = false;

	PG_TRY();
	{
		fits = TextFormatRead(format, string, value);
	}
	PG_CATCH();
	{
		error = ErrorTake(context);
	}
	PG_END_TRY();
	if (error != NULL && !ErrorBlamesValue(error, false))
		ReThrowError(error);
	return fits;
}
