/*
 * script.h
 *		A plan as a script for psql.
 */
#ifndef RECONCILE_SCRIPT_H
#define RECONCILE_SCRIPT_H

#include "plan/plan.h"

extern void PlanNoticeDrops(const MigrationPlan *plan, const char *subject);
extern char *PlanScript(const MigrationPlan *plan, List *batches);

#endif /* RECONCILE_SCRIPT_H */
