/*
 * exchange.h
 *		Migrating a table while it is empty, and giving it the shadow's rows.
 */
#ifndef RECONCILE_EXCHANGE_H
#define RECONCILE_EXCHANGE_H

#include "nodes/pg_list.h"

#include "online/mapping.h"
#include "run/migration.h"
#include "server/locks.h"

/* What the migrated, empty table looks like, and what is left to do once it has rows.  See Job. */
typedef struct Emptied
{
	char *layout;
	List *indexes;
	List *refreshes; /* the statements that fill the rebuilt materialized views */
	List *remaining;
} Emptied;

extern Emptied ExchangeMigrateEmpty(LockTrial *trial, MigrationRequest *request,
									const Mapping *mapping);
extern void ExchangeFiles(Oid relid);

#endif /* RECONCILE_EXCHANGE_H */
