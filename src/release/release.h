/*
 * release.h
 *		Comparing and planning a whole blueprint.
 */
#ifndef RECONCILE_RELEASE_H
#define RECONCILE_RELEASE_H

#include "release/item.h"

extern void ReleaseCompare(Release *release);
extern void ReleasePlan(Release *release);

#endif /* RECONCILE_RELEASE_H */
