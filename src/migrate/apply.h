/*
 * apply.h
 *		Planning under the right locks, and running the plan.
 */
#ifndef RECONCILE_APPLY_H
#define RECONCILE_APPLY_H

#include "migrate/plan.h"
#include "server/locks.h"

extern Comparison *MigrationCompare(const char *relation, Schema *requested,
									const MigrationOptions *options);
extern MigrationPlan *MigrationPreview(const char *relation, Schema *requested,
									   const MigrationOptions *options);
extern bool PlanRunIfLocked(LockTrial *trial, const MigrationPlan *plan);
extern MigrationPlan *MigrationAttempt(LockTrial *trial, const char *relation, Schema *requested,
									   const MigrationOptions *options);
extern MigrationPlan *MigrationApply(const char *relation, Schema *requested,
									 const MigrationOptions *options);

#endif /* RECONCILE_APPLY_H */
