/*
 * rehearsal.h
 *		Showing this transaction a future catalog, without locking what exists.
 */
#ifndef RECONCILE_REHEARSAL_H
#define RECONCILE_REHEARSAL_H

#include "nodes/parsenodes.h"

typedef void (*RehearsalWork)(void *arg);

extern void RehearsalRun(RehearsalWork work, void *arg);
extern bool RehearsalOwns(Oid classId, Oid objectId);
extern void RehearsalRequireOwner(Oid classId, Oid objectId);
extern void RehearsalRename(Oid classId, Oid objectId, const char *name);
extern void RehearsalRenameColumn(Oid relid, const char *column, const char *name);
extern void RehearsalRenameLabel(Oid type, const char *label, const char *name);
extern void RehearsalAddLabel(Oid type, const char *label, float4 order);
extern void RehearsalAddAttribute(Oid relid, const char *name, Oid type, int32 typmod,
								  Oid collation);
extern void RehearsalTieSequence(Oid sequence, Oid relid, AttrNumber attnum);
extern void RehearsalCreate(Node *statement, const char *sql);
extern void RehearsalCreateBySql(const char *sql);
extern Oid RehearsalCreateTable(const char *schema, const char *name, List *columns);

#endif /* RECONCILE_REHEARSAL_H */
