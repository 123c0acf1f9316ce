/*
 * row_cache.h
 *		Remembering a result for as long as the row at hand.
 */
#ifndef RECONCILE_ROW_CACHE_H
#define RECONCILE_ROW_CACHE_H

#include "fmgr.h"

/* What was done, as some bytes, and to which value. */
typedef struct RowCacheKey
{
	const char *work;
	size_t workSize;
	Datum input; /* not NULL */
	int16 length;
	bool byValue;
	const void *execution; /* of the statement, if settings could change the result; or NULL */
} RowCacheKey;

typedef struct RowCacheEntry
{
	MemoryContextCallback callback;
	struct RowCacheEntry **slot;
	NullableDatum result;
	const void *execution;
	Datum value;	  /* the input, if it is passed by value */
	size_t inputSize; /* otherwise its size */
	size_t workSize;
	char bytes[FLEXIBLE_ARRAY_MEMBER]; /* of the work, and then of the input */
} RowCacheEntry;

extern void RowCacheStore(RowCacheEntry **slot, const RowCacheKey *key, NullableDatum result);
extern bool RowCacheFits(const RowCacheEntry *entry, const RowCacheKey *key);

#endif /* RECONCILE_ROW_CACHE_H */
