/*
 * number_text.c
 *		Reading a number as people write it, such as 1.234,50 with a currency sign, or (12.00).
 *
 * Digit groups must be regular, so that a text which is meant for the other decimal mark does not
 * fit.  The exception is one like 1,234, which fits both.  Characters outside ASCII are known only
 * in a UTF-8 database.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "compat.h"
#include "convert/number_text.h"
#include "server/strings.h"
#include "types/pattern.h"

#define MINUS_SIGN 0x2212
#define CURLY_APOSTROPHE 0x2019
#define MAX_EXPONENT_DIGITS 3

/* The text without the blanks around it, no-break ones included.  It is changed in place. */
char *
NumberTextTrim(char *string)
{
	char *end;

	while (PatternIsBlank(PatternCodeAt(string)))
		string += pg_mblen(string);
	end = string;
	for (char *p = string; *p != '\0'; p += pg_mblen(p))
		if (!PatternIsBlank(PatternCodeAt(p)))
			end = p + pg_mblen(p);
	*end = '\0';
	return string;
}

/*
 * Step over the blanks, sign, bracket and currency sign on one side of the digits.  Count the
 * signs.
 */
static const char *
ReadFrame(const char *p, char bracket, NumberText *number, int *signs, bool *bracketed)
{
	for (;; p += pg_mblen(p))
	{
		pg_wchar code = PatternCodeAt(p);

		if (code == '-' || code == MINUS_SIGN || (code == '+' && bracket == '('))
		{
			number->plus = code == '+';
			number->negative = code != '+';
			++*signs;
		}
		else if (*p == bracket && !*bracketed)
			*bracketed = true;
		else if (PatternIsCurrency(code) && number->currency == 0)
			number->currency = code;
		else if (!PatternIsBlank(code))
			return p;
	}
}

/*
 * Copy the digits before the decimal mark, and return where they end.  Return NULL unless they
 * stand in groups of three, or of two as in 1,23,456.
 */
static const char *
ReadWhole(const char *p, char mark, StringInfo plain, NumberText *number)
{
	size_t first = strspn(p, DIGITS);
	pg_wchar separator = PatternCodeAt(p + first);
	bool separates = separator == (mark == '.' ? ',' : '.') || separator == '\'' ||
					 separator == CURLY_APOSTROPHE || separator == ' ' ||
					 (separator > 0x7F && PatternIsBlank(separator));
	size_t middle = 0;
	size_t last = 0;

	number->leadingZero = *p == '0' && first > 1;
	appendBinaryStringInfo(plain, p, (int) first);
	separates &= first >= 1 && first <= 3 && *p != '0';
	for (p += first;
		 separates && PatternCodeAt(p) == separator && isdigit((unsigned char) p[pg_mblen(p)]);
		 p += last)
	{
		if (middle != 0 && last != middle)
			return NULL;
		middle = last;
		p += pg_mblen(p);
		last = strspn(p, DIGITS);
		appendBinaryStringInfo(plain, p, (int) last);
	}
	return last == 0 || (last == 3 && (middle == 0 || middle == 3 ||
									   (middle == 2 && first <= 2 && separator == ',')))
			   ? p
			   : NULL;
}

/* Copy the decimals and the exponent, if there are any, and return where they end. */
static const char *
ReadRest(const char *p, char mark, StringInfo plain, NumberText *number)
{
	const char *exponent;
	size_t digits;

	if (*p == mark && isdigit((unsigned char) p[1]))
	{
		number->writtenScale = number->scale = (int) strspn(++p, DIGITS);
		while (number->scale > 0 && p[number->scale - 1] == '0')
			number->scale--;
		appendStringInfo(plain, ".%.*s", number->writtenScale, p);
		p += number->writtenScale;
	}
	if (*p != 'e' && *p != 'E')
		return p;
	exponent = p + 1 + (p[1] == '-' || p[1] == '+');
	digits = strspn(exponent, DIGITS);
	if (digits == 0 || digits > MAX_EXPONENT_DIGITS)
		return p;
	number->exponent = true;
	appendBinaryStringInfo(plain, p, (int) (exponent + digits - p));
	return exponent + digits;
}

/*
 * Take the text apart, or return false if it is no number in this style, which is not
 * NUMBERS_PLAIN.
 */
bool
NumberTextRead(const char *string, NumberStyle style, NumberText *number)
{
	char mark = style == NUMBERS_COMMA ? ',' : '.';
	bool opened = false;
	bool closed = false;
	int signs = 0;
	StringInfoData plain;
	const char *p;

	*number = (NumberText){0};
	p = ReadFrame(string, '(', number, &signs, &opened);
	if (!isdigit((unsigned char) p[*p == mark]))
		return false;

	/* The sign may come last, so there is room for it in front. */
	initStringInfo(&plain);
	appendStringInfoString(&plain, *p == mark ? "-0" : "-");
	p = ReadWhole(p, mark, &plain, number);
	if (p == NULL)
		return false;
	number->wholeLength = plain.len - 1;
	p = ReadFrame(ReadRest(p, mark, &plain, number), ')', number, &signs, &closed);
	number->negative |= opened;
	number->digits = plain.data + 1;
	number->plain = plain.data + !number->negative;
	return *p == '\0' && opened == closed && signs + opened <= 1;
}
