/*
 * compare_values.h
 *		A migration policy applied to a column's default, serial, identity or
 *		generation expression.  A column has at most one of them.
 */
#ifndef RECONCILE_COMPARE_VALUES_H
#define RECONCILE_COMPARE_VALUES_H

#include "compare/comparison.h"

extern void CompareValueSource(Comparison *comparison, ColumnChange *change, const FieldDiff *diff);

#endif /* RECONCILE_COMPARE_VALUES_H */
