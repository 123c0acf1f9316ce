/*
 * online_order.h
 *		Which indexes and constraints an online plan deals with before its core.
 */
#ifndef RECONCILE_ONLINE_ORDER_H
#define RECONCILE_ONLINE_ORDER_H

#include "migrate/table/alteration.h"

extern bool OnlineRefusesRows(const TableObject *object);
extern bool OnlineOutlastsRetype(const Alteration *alteration, List *pending,
								 const TableObject *object);
extern bool OnlineIsInTheWay(const Alteration *alteration, List *pending,
							 const TableObject *object);
extern bool OnlineCanPrecedeCore(const Alteration *alteration, const ObjectWork *work);
extern bool OnlinePrecedesCore(const Alteration *alteration, const ObjectWork *work);

#endif /* RECONCILE_ONLINE_ORDER_H */
