/*
 * build.h
 *		Migrating relations to their contracts, and writing the dirty targets.
 */
#ifndef RECONCILE_BUILD_H
#define RECONCILE_BUILD_H

#include "contract/contract.h"
#include "migrate/plan.h"

/* One contract in a build. */
typedef struct BuildItem
{
	const Contract *contract;
	bool allowDrop;
	Policies policies;	/* of the contract */
	List *dependencies; /* the BuildItems of other targets that its source reads */

	/* What has been done. */
	bool settled;		 /* an attempt has found that it needs no migration */
	MigrationPlan *plan; /* of the last attempt */
	Jsonb *partition;	 /* the value of the contract's partition, in this build */
	const char *action;
	List *reasons;
	bool existed;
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

/* schedule.c */
extern List *Schedule(List *items);

#endif /* RECONCILE_BUILD_H */
