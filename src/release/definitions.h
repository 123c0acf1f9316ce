/*
 * definitions.h
 *		Rehearsing a view or a function.
 */
#ifndef RECONCILE_DEFINITIONS_H
#define RECONCILE_DEFINITIONS_H

#include "release/item.h"

extern void DefinitionsRehearse(Release *release, ReleaseItem *item);
extern void DefinitionsCheckBody(Release *release, ReleaseItem *item);

#endif /* RECONCILE_DEFINITIONS_H */
