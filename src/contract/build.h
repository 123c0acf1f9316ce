/*
 * build.h
 *		Migrating relations to their contracts, and writing the dirty targets.
 */
#ifndef RECONCILE_BUILD_H
#define RECONCILE_BUILD_H

extern List *BuildContracts(List *contracts, bool allowDrop);

#endif /* RECONCILE_BUILD_H */
