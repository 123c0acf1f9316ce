/*
 * reconcile.c
 *		Module entry.
 *
 * The library needs no preloading, so _PG_init may run in the middle of any statement, or
 * outside a transaction.  The initializers therefore only register settings, hooks and
 * callbacks.
 */
#include "postgres.h"

#include "fmgr.h"

#include "conform/plain_keys.h"
#include "conform/query_cache.h"
#include "convert/converter.h"
#include "online/emptied.h"
#include "server/lookup.h"
#include "server/marks.h"
#include "settings.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	SettingsInit();
	QueryCacheInit();
	ConverterInit();
	EmptiedInit();
	LookupInit();
	MarksInit();
	PlainKeysInit();
}
