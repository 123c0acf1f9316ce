/*
 * compare.h
 *		A migration policy applied to a whole table.
 */
#ifndef RECONCILE_COMPARE_H
#define RECONCILE_COMPARE_H

#include "compare/comparison.h"

extern Comparison *CompareOnlyColumns(const NamedRelation *table, Schema *requested,
									  MigrationPolicy policy);
extern Comparison *CompareTable(const NamedRelation *table, Schema *requested,
								MigrationPolicy policy);
extern Comparison *CompareWithNothing(const NamedRelation *table, Schema *requested);
extern Comparison *CompareViewParts(const NamedRelation *view, List *fields, Schema *requested,
									MigrationPolicy policy);

#endif /* RECONCILE_COMPARE_H */
