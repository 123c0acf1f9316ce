/*
 * reconcile.c
 *		Module entry.
 */
#include "postgres.h"

#include "fmgr.h"

#include "conform/query_cache.h"
#include "convert/converter.h"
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
	MarksInit();
}
