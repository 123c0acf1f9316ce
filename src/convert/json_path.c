/*
 * json_path.c
 *		Following a "from" into a jsonb value.
 *
 * This finds what the operator #> finds.  But it builds no jsonb for the result, and fetches a
 * TOASTed value only once for all the fields of a row.
 */
#include "postgres.h"

#include "common/string.h"

#include "compat.h"
#include "convert/json_path.h"
#include "convert/row_cache.h"
#include "server/json.h"

/* A row may have several TOASTed jsonb columns, and its fields may read them in turn. */
#define DETOASTED_SLOTS 8

static RowCacheEntry *detoasted[DETOASTED_SLOTS];
static int nextSlot = 0;

/* The keys are C strings, which must outlive the result. */
JsonSteps *
JsonStepsCreate(List *keys)
{
	JsonSteps *path = palloc(offsetof(JsonSteps, steps) + list_length(keys) * sizeof(JsonStep));

	path->count = list_length(keys);
	foreach_ptr(char, key, keys)
	{
		JsonStep *step = &path->steps[foreach_current_index(key)];
		char *end;

		errno = 0;
		*step = (JsonStep){key, (int) strlen(key), .index = strtoint(key, &end, 10)};
		step->isIndex = end != key && *end == '\0' && errno == 0;
	}
	return path;
}

static Jsonb *
Detoast(Datum value)
{
	RowCacheKey key = {"", 0, value, -1, false};
	Jsonb *jsonb;

	if (!VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
		!VARATT_IS_COMPRESSED(DatumGetPointer(value)))
		return DatumGetJsonbP(value);
	for (int i = 0; i < DETOASTED_SLOTS; i++)
		if (detoasted[i] != NULL && RowCacheFits(detoasted[i], &key))
			return (Jsonb *) DatumGetPointer(detoasted[i]->result.value);
	jsonb = DatumGetJsonbP(value);
	nextSlot = (nextSlot + 1) % DETOASTED_SLOTS;
	RowCacheStore(&detoasted[nextSlot], &key, (NullableDatum){PointerGetDatum(jsonb), false});
	return jsonb;
}

static bool
TakeStep(JsonbContainer *container, const JsonStep *step, JsonbValue *found)
{
	int64 index =
		step->index < 0 ? step->index + (int64) JsonContainerSize(container) : step->index;
	const JsonbValue *element;

	if (JsonContainerIsObject(container))
		return getKeyJsonValueFromContainer(container, step->key, step->length, found) != NULL;
	if (!step->isIndex || JsonContainerIsScalar(container) || index < 0)
		return false;
	element = getIthJsonbValueFromContainer(container, (uint32) index);
	if (element != NULL)
		*found = *element;
	return element != NULL;
}

/*
 * Find the value at the path, or return false.  What it points to must be copied before the
 * executor goes on.
 */
bool
JsonStepsFollow(const JsonSteps *path, Datum value, JsonbValue *found)
{
	Jsonb *jsonb =
		VARATT_IS_4B_U(DatumGetPointer(value)) ? (Jsonb *) DatumGetPointer(value) : Detoast(value);
	JsonbContainer *container = &jsonb->root;

	if (path->count == 0)
		*found = *JsonRoot(jsonb);
	for (int i = 0; i < path->count; i++)
	{
		if (container == NULL || !TakeStep(container, &path->steps[i], found))
			return false;
		container = found->type == jbvBinary ? found->val.binary.data : NULL;
	}
	return true;
}
