/*
 * decimal.h
 *		Short numbers as 64 bits and a scale, to and from the type numeric.
 *
 * The server has no quick way between the two, and its struct is private.  But the layout is part
 * of the format on disk, which pg_upgrade keeps.  A numeric of ordinary size is two bytes with its
 * sign, scale and weight, and then digits in base 10000 without leading or trailing zeros.  The
 * weight is the power of 10000 of the first digit.
 */
#ifndef RECONCILE_DECIMAL_H
#define RECONCILE_DECIMAL_H

#include "utils/numeric.h"

#include "compat.h"

/* So many decimal digits always fit. */
#define DECIMAL_DIGITS 18

#define NUMERIC_FORM_MASK 0xC000
#define NUMERIC_FORM_SHORT 0x8000
#define NUMERIC_NEGATIVE 0x2000
#define NUMERIC_SCALE_SHIFT 7
#define NUMERIC_SCALE_MASK 0x3F
#define NUMERIC_WEIGHT_MASK 0x7F /* in two's complement */
#define NUMERIC_BASE 10000
#define NUMERIC_BASE_DIGITS 4

/* The number digits / 10 ^ scale. */
typedef struct Decimal
{
	uint64 digits;
	int scale;
	bool negative; /* never for zero */
} Decimal;

/*
 * The numeric that shows so many decimals, which are at least the Decimal's and at most
 * DECIMAL_DIGITS.
 */
static inline Datum
DecimalToNumeric(Decimal decimal, int shown)
{
	int16 reversed[DECIMAL_DIGITS / NUMERIC_BASE_DIGITS + 2];
	uint64 rest = decimal.digits;
	int weight = -(decimal.scale + NUMERIC_BASE_DIGITS - 1) / NUMERIC_BASE_DIGITS - 1;
	int first = 0;
	int count = 0;
	uint16 *data;
	char *result;

	/* The last digit may have fewer than four decimals.  Constant divisors make this quick. */
	switch (rest != 0 ? decimal.scale % NUMERIC_BASE_DIGITS : 0)
	{
		case 1:
			reversed[count++] = (int16) (rest % 10 * 1000);
			rest /= 10;
			break;
		case 2:
			reversed[count++] = (int16) (rest % 100 * 100);
			rest /= 100;
			break;
		case 3:
			reversed[count++] = (int16) (rest % 1000 * 10);
			rest /= 1000;
			break;
		default:
			break;
	}
	for (; rest != 0; rest /= NUMERIC_BASE)
		reversed[count++] = (int16) (rest % NUMERIC_BASE);
	while (first < count && reversed[first] == 0)
		first++;
	weight = count > 0 ? weight + count : 0;

	result = palloc(VARHDRSZ + (1 + count - first) * sizeof(uint16));
	SET_VARSIZE(result, VARHDRSZ + (1 + count - first) * sizeof(uint16));
	data = (uint16 *) VARDATA(result);
	*data++ = (uint16) (NUMERIC_FORM_SHORT | (decimal.negative ? NUMERIC_NEGATIVE : 0) |
						shown << NUMERIC_SCALE_SHIFT | (weight & NUMERIC_WEIGHT_MASK));
	while (count > first)
		*data++ = reversed[--count];
	return PointerGetDatum(result);
}

/*
 * Return false unless the number is short enough.  The Decimal has the scale that the numeric
 * shows.
 */
static inline bool
DecimalOfNumeric(Numeric number, Decimal *decimal)
{
	static const int divisors[NUMERIC_BASE_DIGITS] = {1, 1000, 100, 10};
	const char *data = VARDATA_ANY(number);
	int count = (int) (VARSIZE_ANY_EXHDR(number) / sizeof(uint16)) - 1;
	uint16 header;
	int scale;
	int places;
	uint64 digits = 0;

	memcpy(&header, data, sizeof(header));
	scale = header >> NUMERIC_SCALE_SHIFT & NUMERIC_SCALE_MASK;

	/* How many digits in base 10000 there are, from the first to the last that is shown. */
	places = ((header & NUMERIC_WEIGHT_MASK) ^ 0x40) - 0x40 + 1 +
			 (scale + NUMERIC_BASE_DIGITS - 1) / NUMERIC_BASE_DIGITS;
	if ((header & NUMERIC_FORM_MASK) != NUMERIC_FORM_SHORT || scale > DECIMAL_DIGITS ||
		places * NUMERIC_BASE_DIGITS > DECIMAL_DIGITS || count > places)
		return false;
	for (int i = 0; i < places; i++)
	{
		uint16 digit = 0;

		if (i < count)
			memcpy(&digit, data + (1 + i) * sizeof(uint16), sizeof(digit));
		digits = digits * NUMERIC_BASE + digit;
	}
	*decimal = (Decimal){scale == 0 ? digits : digits / divisors[scale % NUMERIC_BASE_DIGITS],
						 scale, (header & NUMERIC_NEGATIVE) != 0};
	return true;
}

#endif /* RECONCILE_DECIMAL_H */
