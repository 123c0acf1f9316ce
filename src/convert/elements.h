/*
 * elements.h
 *		Taking an array apart and putting it together, in the same shape.
 */
#ifndef RECONCILE_ELEMENTS_H
#define RECONCILE_ELEMENTS_H

#include "utils/array.h"
#include "utils/jsonb.h"

typedef struct Elements
{
	int count;
	Datum *values;
	bool *nulls;
	ArrayType *shape; /* the original array; NULL means one dimension that starts at 1 */
} Elements;

extern Elements ElementsOfArray(Datum array);
extern Elements ElementsOfJson(const JsonbValue *array);
extern Datum ElementsToArray(Elements *elements, Oid type);

#endif /* RECONCILE_ELEMENTS_H */
