/*
 * compare_fittings.h
 *		A migration policy applied to a table's Fittings.
 */
#ifndef RECONCILE_COMPARE_FITTINGS_H
#define RECONCILE_COMPARE_FITTINGS_H

#include "compare/comparison.h"

extern void CompareLeaveParents(const Comparison *comparison);
extern void CompareFittings(Comparison *comparison);

#endif /* RECONCILE_COMPARE_FITTINGS_H */
