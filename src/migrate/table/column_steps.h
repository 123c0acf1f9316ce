/*
 * column_steps.h
 *		The steps for columns that stand before and after the main ALTER TABLE.
 */
#ifndef RECONCILE_COLUMN_STEPS_H
#define RECONCILE_COLUMN_STEPS_H

#include "migrate/table/alteration.h"

extern void ColumnStepsPlan(const Alteration *alteration);

#endif /* RECONCILE_COLUMN_STEPS_H */
