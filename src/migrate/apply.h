/*
 * apply.h
 *		Planning under the right locks, and running the plan.
 */
#ifndef RECONCILE_APPLY_H
#define RECONCILE_APPLY_H

#include "migrate/plan.h"

extern Comparison *MigrationCompare(const char *relation, Schema *requested,
									const MigrationOptions *options);
extern MigrationPlan *MigrationPreview(const char *relation, Schema *requested,
									   const MigrationOptions *options);
extern void PlanRun(const MigrationPlan *plan);
extern MigrationPlan *MigrationApply(const char *relation, Schema *requested,
									 const MigrationOptions *options);

#endif /* RECONCILE_APPLY_H */
