/*
 * children.h
 *		Keeping what a partition or inheritance child has of its own in a column,
 *		when a change of the parent's column reaches down to it.
 */
#ifndef RECONCILE_CHILDREN_H
#define RECONCILE_CHILDREN_H

#include "migrate/table/alteration.h"

extern void ChildrenPlan(const Alteration *alteration);

#endif /* RECONCILE_CHILDREN_H */
