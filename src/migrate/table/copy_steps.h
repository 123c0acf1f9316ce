/*
 * copy_steps.h
 *		The steps for a table whose new rows are written to a copy, while it stays in use.
 */
#ifndef RECONCILE_COPY_STEPS_H
#define RECONCILE_COPY_STEPS_H

#include "migrate/table/alteration.h"

extern bool CopyIsNeeded(const Alteration *alteration);
extern void CopyLayGroundwork(MigrationPlan *plan, Step *step);
extern void CopyPlan(const Alteration *alteration);

#endif /* RECONCILE_COPY_STEPS_H */
