/*
 * first_steps.h
 *		The steps that a release starts with: new schemas and extensions, and all renames.
 */
#ifndef RECONCILE_FIRST_STEPS_H
#define RECONCILE_FIRST_STEPS_H

#include "release/item.h"

extern void FirstStepsCreate(Release *release);
extern void FirstStepsRename(Release *release);
extern void FirstStepsTie(Release *release);

#endif /* RECONCILE_FIRST_STEPS_H */
