/*
 * compare_columns.h
 *		A migration policy applied to the columns.
 */
#ifndef RECONCILE_COMPARE_COLUMNS_H
#define RECONCILE_COMPARE_COLUMNS_H

#include "compare/comparison.h"

extern void CompareColumns(Comparison *comparison);
extern void CompareViewColumns(Comparison *comparison, List *fields);

#endif /* RECONCILE_COMPARE_COLUMNS_H */
