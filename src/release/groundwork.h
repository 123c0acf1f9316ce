/*
 * groundwork.h
 *		Moving what the copy of a table needs to the start of an online plan.
 */
#ifndef RECONCILE_GROUNDWORK_H
#define RECONCILE_GROUNDWORK_H

#include "release/item.h"

extern void GroundworkPlan(Release *release);

#endif /* RECONCILE_GROUNDWORK_H */
