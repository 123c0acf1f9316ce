/*
 * build_item.h
 *		One contract in a build.
 */
#ifndef RECONCILE_BUILD_ITEM_H
#define RECONCILE_BUILD_ITEM_H

#include "contract/contract.h"
#include "run/migration.h"

/* One contract in a build. */
typedef struct BuildItem
{
	const Contract *contract;
	bool allowDrop;
	Policies policies;	/* of the contract */
	List *dependencies; /* the BuildItems of other targets that its source reads */

	/* The state of its migration. */
	List *prerequisites;	   /* the BuildItems that provide something which its document names */
	bool placed;			   /* PrerequisitesFirst has given it its place */
	MigrationRequest *request; /* as of the last attempt; NULL if the relation cannot be created */
	bool settled;			   /* an attempt has found that nothing is to be done */
	bool existed;			   /* the relation was there before its migration */

	/* What has been done. */
	const char *action;
	List *reasons;
	Jsonb *partition; /* the value of the contract's partition, in this build */
	bool dirty;
	int64 written; /* if it is dirty */

	/* While the writes are put in order. */
	bool visiting;
	bool ordered;
} BuildItem;

#endif /* RECONCILE_BUILD_ITEM_H */
