/*
 * commits.h
 *		Running work that commits as it goes, beside other sessions' traffic.
 */
#ifndef RECONCILE_COMMITS_H
#define RECONCILE_COMMITS_H

#include "compat.h"
#include "plan/plan.h"
#include "server/locks.h"

extern void CommitAndRest(int milliseconds);
extern bool CommitsNoticeDue(TimestampTz *last);
extern ErrorData *CommitsTry(const char *task, LockTrialAttempt attempt, void *arg);
extern bool CommitsGiveWay(const ErrorData *error, const char *task, TimestampTz *lastNotice);
extern void CommitsRequirePossible(const char *task, List *batches, bool mayCommit, bool nested);
NORETURN extern void CommitsRefuse(const char *task);
extern void CommitsRunTransaction(const char *task, const MigrationPlan *plan, List *batches);

#endif /* RECONCILE_COMMITS_H */
