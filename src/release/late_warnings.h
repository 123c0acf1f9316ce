/*
 * late_warnings.h
 *		Warning of what a release does to the late-binding views that it leaves as they are.
 */
#ifndef RECONCILE_LATE_WARNINGS_H
#define RECONCILE_LATE_WARNINGS_H

#include "release/item.h"

extern void LateWarningsPlan(Release *release);

#endif /* RECONCILE_LATE_WARNINGS_H */
