/*
 * table_steps.h
 *		The steps for a release's tables, by the planner for one table.
 */
#ifndef RECONCILE_TABLE_STEPS_H
#define RECONCILE_TABLE_STEPS_H

#include "release/item.h"

extern void TableStepsPlan(Release *release);

#endif /* RECONCILE_TABLE_STEPS_H */
