/*
 * storage.h
 *		Keeping the options, storage and statistics of a relation or column.
 */
#ifndef RECONCILE_STORAGE_H
#define RECONCILE_STORAGE_H

#include "plan/plan.h"

extern char *StorageWithClause(Oid relid);
extern bool StorageIsSame(Oid relid, AttrNumber attnum, Oid other, AttrNumber otherAttnum);
extern List *StorageCommands(Oid relid, const StoredColumn *column, Oid newType, bool all);
extern void StorageKeepColumn(Section section, Oid relid, const StoredColumn *column, Oid newType);

#endif /* RECONCILE_STORAGE_H */
