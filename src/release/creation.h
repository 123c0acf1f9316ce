/*
 * creation.h
 *		The steps that create a release's views and functions, or put them back, and that give
 *		every object its description and grants.
 */
#ifndef RECONCILE_CREATION_H
#define RECONCILE_CREATION_H

#include "release/item.h"

extern void CreationPlan(Release *release);

#endif /* RECONCILE_CREATION_H */
