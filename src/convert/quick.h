/*
 * quick.h
 *		Reading the common spellings of numbers, booleans, uuids, dates and times.
 */
#ifndef RECONCILE_QUICK_H
#define RECONCILE_QUICK_H

#include "utils/numeric.h"

#include "convert/value.h"

typedef struct Quick Quick;

/* Return false, and never raise an error, unless the text is of a form that it knows. */
typedef bool (*QuickReader)(const Quick *quick, const char *string, int length, Datum *value);

struct Quick
{
	QuickReader read; /* NULL if the type has none */
	Oid type;
	bool verbatim; /* as in ValueOptions */
	char point;	   /* the decimal mark */
	int64 max;	   /* of an integer type */
	int whole;	   /* the most digits before the point, and after it */
	int scale;
	bool fixedScale; /* a numeric always shows that many decimals */
};

extern bool QuickOfNumeric(const Quick *quick, Numeric number, Datum *value);
extern Quick QuickFor(SqlType to, const ValueOptions *options);

#endif /* RECONCILE_QUICK_H */
