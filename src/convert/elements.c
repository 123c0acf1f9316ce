/*
 * elements.c
 *		Taking an array apart and putting it together, in the same shape.
 *
 * Everything is allocated in the current memory context.  The elements of an SQL array may
 * point into the array, so it must outlive them.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "compat.h"
#include "convert/elements.h"
#include "server/json.h"

Elements
ElementsOfArray(Datum array)
{
	Elements elements = {.shape = DatumGetArrayTypeP(array)};
	Oid type = ARR_ELEMTYPE(elements.shape);
	int16 length;
	bool byValue;
	char align;

	get_typlenbyvalalign(type, &length, &byValue, &align);
	deconstruct_array(elements.shape, type, length, byValue, align, &elements.values,
					  &elements.nulls, &elements.count);
	return elements;
}

/* The elements as jsonb values; JSON null is NULL. */
Elements
ElementsOfJson(const JsonbValue *array)
{
	List *members = JsonMembers(array);
	Elements elements = {.count = list_length(members)};

	elements.values = palloc(elements.count * sizeof(Datum));
	elements.nulls = palloc(elements.count * sizeof(bool));
	foreach_ptr(JsonMember, member, members)
	{
		elements.values[foreach_current_index(member)] =
			PointerGetDatum(JsonbValueToJsonb(&member->value));
		elements.nulls[foreach_current_index(member)] = member->value.type == jbvNull;
	}
	return elements;
}

/* An array of the elements, which are of this type, with the dimensions of elements->shape. */
Datum
ElementsToArray(Elements *elements, Oid type)
{
	ArrayType *shape = elements->shape;
	int lowerBound = 1;
	int16 length;
	bool byValue;
	char align;

	get_typlenbyvalalign(type, &length, &byValue, &align);
	return PointerGetDatum(construct_md_array(
		elements->values, elements->nulls, shape != NULL ? ARR_NDIM(shape) : 1,
		shape != NULL ? ARR_DIMS(shape) : &elements->count,
		shape != NULL ? ARR_LBOUND(shape) : &lowerBound, type, length, byValue, align));
}
