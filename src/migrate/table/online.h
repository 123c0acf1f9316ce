/*
 * online.h
 *		The low-lock form of a plan, whose batches commit one by one.
 */
#ifndef RECONCILE_ONLINE_H
#define RECONCILE_ONLINE_H

#include "migrate/table/alteration.h"

extern void OnlinePlan(Alteration *alteration);

#endif /* RECONCILE_ONLINE_H */
