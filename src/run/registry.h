/*
 * registry.h
 *		Running the extension's own statements on the registry's tables.
 */
#ifndef RECONCILE_REGISTRY_H
#define RECONCILE_REGISTRY_H

#include "nodes/execnodes.h"

#include "server/call.h"

/* A condition for the rows whose owner's rights the caller has. $1 is always the caller's name. */
#define CALLERS_ROW "reconcile.acts_for($1, owner)"

/* SQL for the time whose TimestampTz is in this argument or column. */
#define REGISTRY_TIME(number) "(timestamptz '2000-01-01 UTC' + (" number " || ' us')::interval)"

/* The arguments from $2 on: C strings or NULL, which the statement gets as text. */
#define REGISTRY_ARGUMENTS(...) \
	(const char *[]){__VA_ARGS__}, (int) (sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

extern bool RegistryIsCurrent(void);
extern List *RegistryRun(const char *sql, const char *const *arguments, int count);
extern void RegistryDump(ReturnSetInfo *result);

extern char *RegistryJson(Jsonb *value);
extern char *RegistryText(const ResultRow *row, int column);
extern Jsonb *RegistryJsonb(const ResultRow *row, int column);
extern List *RegistryRunFresh(const char *sql, const char *const *arguments, int count);

#endif /* RECONCILE_REGISTRY_H */
