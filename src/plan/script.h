/*
 * script.h
 *		A plan as a script for psql.
 */
#ifndef RECONCILE_SCRIPT_H
#define RECONCILE_SCRIPT_H

#include "plan/plan.h"

extern char *PlanScript(const MigrationPlan *plan, const char *subject);

#endif /* RECONCILE_SCRIPT_H */
