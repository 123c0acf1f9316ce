/*
 * build.h
 *		Migrating relations to their contracts, and writing the dirty targets.
 */
#ifndef RECONCILE_BUILD_H
#define RECONCILE_BUILD_H

#include "contract/contract.h"

/* One contract in a build. */
typedef struct BuildItem
{
	const Contract *contract;
	bool allowDrop;
	Policies policies;	/* of the contract */
	List *dependencies; /* the BuildItems of other targets that its source reads */

	/* What has been done. */
	const char *action;
	List *reasons;
	bool fresh; /* the table was created or replaced */
	bool dirty;
	int64 written; /* if it is dirty */

	/* While ordering. */
	bool visiting;
	bool ordered;
} BuildItem;

/* build.c */
extern List *BuildContracts(List *contracts, bool allowDrop);

/* dirty.c */
extern void DirtyDecide(BuildItem *item);
extern void DirtyRecordWrite(const BuildItem *item);
extern void DirtyForgetWrites(const Contract *contract);

/* reads.c */
extern List *ReadsOf(const char *source);

/* schedule.c */
extern List *Schedule(List *items);

#endif /* RECONCILE_BUILD_H */
