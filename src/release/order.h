/*
 * order.h
 *		The order in which a release creates and changes its objects.
 */
#ifndef RECONCILE_ORDER_H
#define RECONCILE_ORDER_H

#include "release/item.h"

extern List *OrderByName(List *items);
extern void OrderItems(Release *release);
extern Phase OrderPhase(const ReleaseItem *item);

#endif /* RECONCILE_ORDER_H */
