/*
 * compare_types.h
 *		A migration policy applied to a column's type, and inside composite types.
 */
#ifndef RECONCILE_COMPARE_TYPES_H
#define RECONCILE_COMPARE_TYPES_H

#include "compare/comparison.h"

extern void CompareColumnType(Comparison *comparison, ColumnChange *change, const FieldDiff *diff);
extern void CompareComposites(Comparison *comparison, const DataType *existing,
							  const DataType *requested, const char *path);

#endif /* RECONCILE_COMPARE_TYPES_H */
