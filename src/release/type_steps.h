/*
 * type_steps.h
 *		The steps that create and change enums, domains, composite types and sequences.
 */
#ifndef RECONCILE_TYPE_STEPS_H
#define RECONCILE_TYPE_STEPS_H

#include "release/item.h"

extern void TypeStepsPlan(Release *release, ReleaseItem *item);
extern void TypeStepsFinishDomain(Release *release, ReleaseItem *item);

#endif /* RECONCILE_TYPE_STEPS_H */
