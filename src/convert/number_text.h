/*
 * number_text.h
 *		Reading a number as people write it, such as 1.234,50 with a currency sign, or (12.00).
 */
#ifndef RECONCILE_NUMBER_TEXT_H
#define RECONCILE_NUMBER_TEXT_H

#include "mb/pg_wchar.h"

#include "convert/value.h"

typedef struct NumberText
{
	char *plain;	  /* as the server reads it */
	char *digits;	  /* the end of that, after any sign */
	int wholeLength;  /* how many digits stand before the mark */
	int writtenScale; /* and after it */
	int scale;		  /* the same, without trailing zeros */
	bool negative;
	bool plus;
	bool leadingZero; /* as in 007 */
	bool exponent;
	pg_wchar currency; /* zero if it has no such sign */
} NumberText;

extern char *NumberTextTrim(char *string);
extern bool NumberTextRead(const char *string, NumberStyle style, NumberText *number);

#endif /* RECONCILE_NUMBER_TEXT_H */
