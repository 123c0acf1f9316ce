/*
 * runner.h
 *		The one runner of plans.
 */
#ifndef RECONCILE_RUNNER_H
#define RECONCILE_RUNNER_H

#include "plan/plan.h"
#include "server/locks.h"

/*
 * Makes an ordered plan from the catalog as it is now.  It is called again for each
 * attempt, so it must change nothing, and should leave its messages to PlanNotice.
 */
typedef MigrationPlan *(*Planner)(void *arg);

extern void RunnerStep(const MigrationPlan *plan, const Step *step);
extern void RunnerAttempt(LockTrial *trial, const MigrationPlan *plan, List *steps);
extern void RunnerApply(const char *task, int lockTimeout, Planner planner, void *arg);
extern void RunnerConcurrently(const Step *step);

#endif /* RECONCILE_RUNNER_H */
