/*
 * future.h
 *		The rehearsal: making the catalog look as it will after the release, in the release's order.
 */
#ifndef RECONCILE_FUTURE_H
#define RECONCILE_FUTURE_H

#include "release/item.h"

extern void FutureReadOld(const Release *release);
extern void FutureRehearse(Release *release);

#endif /* RECONCILE_FUTURE_H */
