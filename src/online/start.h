/*
 * start.h
 *		Beginning the jobs of an online rewrite, taking them up again, and giving them up.
 */
#ifndef RECONCILE_START_H
#define RECONCILE_START_H

#include "online/emptied.h"
#include "server/locks.h"

extern List *StartGroundwork(LockTrial *trial, const MigrationPlan *plan);
extern Emptied StartLearn(const MigrationPlan *plan);
extern void StartRequireRoot(Oid relid, Oid root);
extern void StartJobs(Oid root, List *mappings, List *undo);
extern void StartWantLocks(LockTrial *trial, Oid root);
extern void StartDiscard(Oid root);

#endif /* RECONCILE_START_H */
