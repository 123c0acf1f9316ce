/*
 * locks.h
 *		Taking the locks that a piece of work needs, when only trying it tells which.
 */
#ifndef RECONCILE_LOCKS_H
#define RECONCILE_LOCKS_H

#include "storage/lockdefs.h"

typedef struct LockTrial LockTrial;
typedef void (*LockTrialAttempt)(LockTrial *trial, void *arg);

extern void LockTrialRun(LockTrialAttempt attempt, void *arg);
extern void LockTrialTask(LockTrial *trial, const char *task, int timeout);
extern void LockTrialWant(LockTrial *trial, Oid relid, LOCKMODE mode);
extern void LockTrialAgain(LockTrial *trial);
extern bool LockTrialLacks(const LockTrial *trial);
extern bool LockFamilyIfFree(Oid relid, LOCKMODE mode);

#endif /* RECONCILE_LOCKS_H */
