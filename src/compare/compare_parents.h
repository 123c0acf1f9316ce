/*
 * compare_parents.h
 *		The columns that a table of a blueprint inherits.
 */
#ifndef RECONCILE_COMPARE_PARENTS_H
#define RECONCILE_COMPARE_PARENTS_H

#include "compare/comparison.h"

extern void CompareFollowParents(Comparison *comparison, List **actuals, List **requests);

#endif /* RECONCILE_COMPARE_PARENTS_H */
