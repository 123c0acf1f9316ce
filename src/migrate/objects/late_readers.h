/*
 * late_readers.h
 *		Warning of what a plan does to the late-binding views of a table.
 */
#ifndef RECONCILE_LATE_READERS_H
#define RECONCILE_LATE_READERS_H

#include "compare/comparison.h"
#include "conform/late_views.h"
#include "plan/plan.h"

extern bool LateReadersAreAffected(const Comparison *comparison);
extern void LateReadersWarn(MigrationPlan *plan, List *views, TableChange change);

#endif /* RECONCILE_LATE_READERS_H */
