/*
 * view_steps.h
 *		The steps that create a view, or replace one with a view of any shape.
 */
#ifndef RECONCILE_VIEW_STEPS_H
#define RECONCILE_VIEW_STEPS_H

#include "plan/plan.h"
#include "server/relation.h"

extern bool ViewOnlyAppends(List *old, List *fields);
extern void ViewPlan(MigrationPlan *plan, const NamedRelation *view, List *fields,
					 const char *select);

#endif /* RECONCILE_VIEW_STEPS_H */
