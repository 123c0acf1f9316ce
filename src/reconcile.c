/*
 * reconcile.c
 *		Module entry.
 */
#include "postgres.h"

#include "fmgr.h"

#include "conform/call.h"
#include "conform/converter.h"
#include "conform/marks.h"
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
