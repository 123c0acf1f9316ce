/*
 * avro_values.c
 *		Avro's encodings of default values.
 *
 * In Avro, bytes are a string of the code points 0 to 255, a decimal is the bytes of a
 * big-endian integer, and dates and times are counts since 1970 or midnight.  This file
 * converts between those and the JSON of defaults.h.  A NULL result means that the value cannot
 * be converted.
 *
 * No error is caught here.  A value from a source is checked for its range before it is
 * printed, and a value to export has already been accepted by its type in DefaultExport.
 */
#include "postgres.h"

#include "common/int.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "formats/avro_values.h"
#include "formats/defaults.h"
#include "types/text_format.h"

#define EPOCH_DAYS (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)
#define EPOCH_MICROSECONDS (EPOCH_DAYS * USECS_PER_DAY)

/* Enough bytes for a decimal of any precision that can be declared, with its sign. */
#define DECIMAL_BYTES (NUMERIC_MAX_PRECISION / 2)

/*
 * Return the bytes that a string's code points stand for, or NULL if one is above 255.  Code
 * points above 127 can be read only in a UTF8 or LATIN1 database.
 */
static StringInfo
ReadBytes(const Tree *string)
{
	StringInfo bytes = makeStringInfo();
	const unsigned char *next = (const unsigned char *) string->text;
	const unsigned char *end = next + string->length;

	for (; next < end; next++)
	{
		pg_wchar code = *next;

		if (code > 127 && GetDatabaseEncoding() == PG_UTF8)
			code = utf8_to_unicode(next++);
		else if (code > 127 && GetDatabaseEncoding() != PG_LATIN1)
			return NULL;
		if (code > 255)
			return NULL;
		appendStringInfoChar(bytes, (char) code);
	}
	return bytes;
}

/* Write bytes as a string of escapes.  It is verbatim, since TreePrint stops at a zero byte. */
static Tree *
WriteBytes(const uint8 *bytes, int count)
{
	StringInfo json = makeStringInfo();

	for (int i = 0; i < count; i++)
		appendStringInfo(json, "\\u%04x", bytes[i]);
	return TreeMake(TREE_VERBATIM, psprintf("\"%s\"", json->data));
}

static Tree *
ReadDecimal(StringInfo bytes, int scale)
{
	Datum base = NumericGetDatum(int64_to_numeric(256));
	Datum number;

	if (bytes->len == 0 || bytes->len > DECIMAL_BYTES)
		return NULL;
	number = NumericGetDatum(int64_to_numeric((int8) bytes->data[0]));
	for (int i = 1; i < bytes->len; i++)
		number = DirectFunctionCall2(numeric_add, DirectFunctionCall2(numeric_mul, number, base),
									 NumericGetDatum(int64_to_numeric((uint8) bytes->data[i])));
	return TreeString(
		psprintf("%se-%d", DatumGetCString(DirectFunctionCall1(numeric_out, number)), scale));
}

/*
 * Write a decimal as a big-endian integer in two's complement.  The text has exactly the type's
 * scale, so its digits without the point are that integer.  The caller has limited their number
 * to what DECIMAL_BYTES holds.
 */
static Tree *
WriteDecimal(const char *text)
{
	uint8 bytes[DECIMAL_BYTES] = {0};
	int sign = text[0] == '-' ? -1 : 1;
	int first = 0;

	for (; *text != '\0'; text++)
	{
		int carry = sign * (*text - '0');

		for (int i = DECIMAL_BYTES - 1; i >= 0 && isdigit((unsigned char) *text); i--)
		{
			carry += bytes[i] * 10;
			bytes[i] = (uint8) carry;
			carry = (carry - bytes[i]) / 256;
		}
	}

	/* Drop the bytes that only repeat the sign. */
	while (first < DECIMAL_BYTES - 1 && bytes[first] == (bytes[first + 1] > 127 ? 255 : 0))
		first++;
	return WriteBytes(bytes + first, DECIMAL_BYTES - first);
}

/* Convert a count of days (for a date) or of units to ISO 8601; NULL if it is out of range. */
static Tree *
ReadTemporal(Oid oid, int64 unit, int64 count)
{
	int64 micros;

	if (oid == DATEOID)
		return count >= PG_INT32_MIN / 2 && count <= PG_INT32_MAX &&
					   IS_VALID_DATE(count - EPOCH_DAYS)
				   ? TreeString(DefaultPrintTemporal(oid, DateADTGetDatum(count - EPOCH_DAYS)))
				   : NULL;
	if (unit == 1)
		micros = count / NANOS_PER_MICRO;
	else if (pg_mul_s64_overflow(count, unit / NANOS_PER_MICRO, &micros))
		return NULL;
	if (oid == TIMEOID ? micros < 0 || micros > USECS_PER_DAY
					   : pg_sub_s64_overflow(micros, EPOCH_MICROSECONDS, &micros) ||
							 !IS_VALID_TIMESTAMP(micros))
		return NULL;
	return TreeString(DefaultPrintTemporal(oid, Int64GetDatum(micros)));
}

/*
 * Decode the default of a date, time, timestamp, decimal, bytea or fixed uuid.  The unit is in
 * nanoseconds, and is zero unless the type is a date, time or timestamp.
 */
Tree *
AvroValueRead(SqlType type, int64 unit, const Tree *value)
{
	StringInfo bytes = value->kind == TREE_STRING ? ReadBytes(value) : NULL;
	int64 count;
	int precision;
	int scale;
	char *hex;

	if (unit != 0)
		return TreeInteger(value, &count) ? ReadTemporal(type.oid, unit, count) : NULL;
	if (bytes != NULL && SqlTypeNumericDigits(type, &precision, &scale))
		return ReadDecimal(bytes, scale);
	if (bytes == NULL || (type.oid != BYTEAOID && type.oid != UUIDOID))
		return NULL;
	hex = palloc0(bytes->len * 2 + 1);
	hex_encode(bytes->data, bytes->len, hex);
	return TreeString(type.oid == BYTEAOID ? psprintf("\\x%s", hex) : hex);
}

static Datum
Input(PGFunction function, const Tree *value)
{
	return DirectFunctionCall3(function, CStringGetDatum(value->text), ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(-1));
}

static Tree *
WriteCount(int64 count)
{
	return TreeMake(TREE_NUMBER, psprintf(INT64_FORMAT, count));
}

/* Write microseconds as a count of units, or return NULL if no long holds that exactly. */
static Tree *
WriteMicroseconds(int64 micros, int64 unit)
{
	int64 nanos;

	if (unit == 1)
		return pg_mul_s64_overflow(micros, NANOS_PER_MICRO, &nanos) ? NULL : WriteCount(nanos);
	unit /= NANOS_PER_MICRO;
	return micros % unit == 0 ? WriteCount(micros / unit) : NULL;
}

/* Encode a default from DefaultExport.  The unit is as for AvroValueRead. */
Tree *
AvroValueWrite(SqlType type, int64 unit, const Tree *value)
{
	bytea *bytes;

	switch (type.oid)
	{
		case DATEOID:
			return WriteCount(DatumGetDateADT(Input(date_in, value)) + EPOCH_DAYS);
		case TIMEOID:
			return WriteMicroseconds(DatumGetTimeADT(Input(time_in, value)), unit);
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			/*
			 * timestamp_in ignores the offset, which is right because an instant is printed in
			 * UTC.
			 */
			return WriteMicroseconds(
				DatumGetTimestamp(Input(timestamp_in, value)) + EPOCH_MICROSECONDS, unit);
		case BYTEAOID:
			bytes = DatumGetByteaPP(Input(byteain, value));
			return WriteBytes((uint8 *) VARDATA_ANY(bytes), (int) VARSIZE_ANY_EXHDR(bytes));
		case NUMERICOID:
			return type.typmod >= 0 && value->kind == TREE_NUMBER &&
						   value->length <= NUMERIC_MAX_PRECISION
					   ? WriteDecimal(value->text)
					   : NULL;
		default:
			return NULL;
	}
}
