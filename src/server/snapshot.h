/*
 * snapshot.h
 *		Noticing that a snapshot is too old to see a relation's rows.
 */
#ifndef RECONCILE_SNAPSHOT_H
#define RECONCILE_SNAPSHOT_H

#include "utils/snapshot.h"

extern void SnapshotCheckRelation(Snapshot snapshot, Oid relid, bool mayBeNew);

#endif /* RECONCILE_SNAPSHOT_H */
