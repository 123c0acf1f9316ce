/*
 * row_cache.c
 *		Remembering a result for as long as the row at hand.
 *
 * The conversions of one row are separate calls, but may need the same work: ten fields come from
 * one TOASTed value, and a value that 'skip' has checked is converted next.  An entry lives in the
 * executor's memory context for that row, and goes when that is reset.  It is found by the bytes
 * of its input, and never by their address, which the next row may have too.
 */
#include "postgres.h"

#include "utils/datum.h"

#include "compat.h"
#include "convert/row_cache.h"

static void
Forget(void *arg)
{
	RowCacheEntry *entry = arg;

	if (*entry->slot == entry)
		*entry->slot = NULL;
}

/* The bytes of an indirect or expanded value are an address, which does not identify the value. */
static bool
CanBeKey(Datum input, int16 length)
{
	return length != -1 || !VARATT_IS_EXTERNAL(DatumGetPointer(input)) ||
		   VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(input));
}

/*
 * Put an entry in a slot, which must be static.  The result must be in the current memory context,
 * and is not copied.
 */
void
RowCacheStore(RowCacheEntry **slot, const RowCacheKey *key, NullableDatum result)
{
	size_t size = key->byValue ? 0 : datumGetSize(key->input, false, key->length);
	RowCacheEntry *entry;

	if (!CanBeKey(key->input, key->length))
		return;
	entry = palloc(offsetof(RowCacheEntry, bytes) + key->workSize + size);
	entry->callback = (MemoryContextCallback){Forget, entry};
	entry->slot = slot;
	entry->result = result;
	entry->execution = key->execution;
	entry->value = key->input;
	entry->inputSize = size;
	entry->workSize = key->workSize;
	memcpy(entry->bytes, key->work, key->workSize);
	if (size > 0)
		memcpy(entry->bytes + key->workSize, DatumGetPointer(key->input), size);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &entry->callback);
	*slot = entry;
}

/*
 * Is the entry for this key?  Its result may go before the caller's memory context does, and must
 * then be copied.
 */
bool
RowCacheFits(const RowCacheEntry *entry, const RowCacheKey *key)
{
	if (entry == NULL || entry->execution != key->execution || entry->workSize != key->workSize ||
		memcmp(entry->bytes, key->work, key->workSize) != 0)
		return false;
	if (key->byValue)
		return entry->value == key->input;
	return entry->inputSize == datumGetSize(key->input, false, key->length) &&
		   memcmp(entry->bytes + key->workSize, DatumGetPointer(key->input), entry->inputSize) == 0;
}
