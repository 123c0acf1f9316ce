/*
 * query_cache.h
 *		The analyzed SELECTs of recent calls, so that planning a short query
 *		through a view does not bind and compare its document each time.
 */
#ifndef RECONCILE_QUERY_CACHE_H
#define RECONCILE_QUERY_CACHE_H

#include "conform/conform_call.h"

extern void QueryCacheInit(void);
extern Query *QueryCacheGet(const ConformCall *call, TupleDesc columns);

#endif /* RECONCILE_QUERY_CACHE_H */
