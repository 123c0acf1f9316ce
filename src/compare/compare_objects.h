/*
 * compare_objects.h
 *		A migration policy applied to a table's indexes and constraints.
 */
#ifndef RECONCILE_COMPARE_OBJECTS_H
#define RECONCILE_COMPARE_OBJECTS_H

#include "compare/comparison.h"

extern void CompareLeftovers(Comparison *comparison);
extern void CompareTableObjects(Comparison *comparison);

#endif /* RECONCILE_COMPARE_OBJECTS_H */
