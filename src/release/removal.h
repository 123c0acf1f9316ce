/*
 * removal.h
 *		The steps that drop what a release has no more use for, and take down what is in its way.
 */
#ifndef RECONCILE_REMOVAL_H
#define RECONCILE_REMOVAL_H

#include "release/item.h"

extern bool RemovalLingers(const Release *release, ReleaseItem *item);
extern void RemovalPlanEarly(Release *release);
extern void RemovalPlanLate(Release *release);

#endif /* RECONCILE_REMOVAL_H */
