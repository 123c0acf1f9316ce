/*
 * build.h
 *		Migrating relations to their contracts, and writing the dirty targets.
 */
#ifndef RECONCILE_BUILD_H
#define RECONCILE_BUILD_H

#include "contract/build_item.h"

extern void BuildLockTargets(List *items);
extern List *BuildItems(List *contracts, bool allowDrop);
extern void BuildLog(const BuildItem *item);
extern void BuildFinish(BuildItem *item, Upstream upstream);
extern List *BuildContracts(List *contracts, bool allowDrop);

#endif /* RECONCILE_BUILD_H */
