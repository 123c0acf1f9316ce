/*
 * compare_grants.h
 *		A migration policy applied to grants.
 */
#ifndef RECONCILE_COMPARE_GRANTS_H
#define RECONCILE_COMPARE_GRANTS_H

#include "compare/comparison.h"

extern GrantChanges CompareGrants(Comparison *comparison, List *actual, List *requested);

#endif /* RECONCILE_COMPARE_GRANTS_H */
