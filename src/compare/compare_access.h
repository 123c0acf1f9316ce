/*
 * compare_access.h
 *		A migration policy applied to the description and grants of what is no table or view.
 */
#ifndef RECONCILE_COMPARE_ACCESS_H
#define RECONCILE_COMPARE_ACCESS_H

#include "compare/comparison.h"
#include "schema/privileges.h"

extern AccessChanges CompareAccess(Comparison *comparison, const Schema *requested,
								   const Owned *object, bool remade);
extern void CompareSequences(Comparison *comparison);

#endif /* RECONCILE_COMPARE_ACCESS_H */
