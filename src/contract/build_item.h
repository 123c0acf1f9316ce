/*
 * build_item.h
 *		One contract in a build.
 */
#ifndef RECONCILE_BUILD_ITEM_H
#define RECONCILE_BUILD_ITEM_H

#include "datatype/timestamp.h"

#include "contract/contract.h"

/* Of the targets that a source reads, the one that was written last.  Zeroed if there is none. */
typedef struct Upstream
{
	const char *name;
	TimestampTz writtenAt; /* PG_INT64_MAX if it was in this build */
} Upstream;

typedef struct BuildItem
{
	const Contract *contract;
	bool allowDrop;
	Jsonb *filter;		/* what run_builds has set of the contract's partition; or NULL */
	Policies policies;	/* of the contract */
	List *dependencies; /* the BuildItems of other targets that its source reads */

	/* The state of its migration. */
	List *prerequisites; /* the BuildItems that provide something which its document names */
	bool placed;		 /* PrerequisitesFirst has given it its place */
	int group;			 /* the position of the group with which it is migrated, from 1 */
	bool existed;		 /* the relation was there before its migration */
	bool leftMissing;	 /* it is missing, and cannot be created */

	/* What has been done. */
	TimestampTz startedAt;
	const char *action;
	List *reasons;
	Jsonb *partition; /* the value of the contract's partition, in this build */
	bool dirty;
	int64 written; /* if it is dirty */

	/* While the writes are put in order. */
	bool visiting;
	bool ordered;

	/* Only run_builds uses these. */
	List *follows;		   /* the earlier targets that must not be written at the same time */
	TimestampTz writtenAt; /* its last write, perhaps by an earlier call; zero if it has none */
	bool started;
	bool finished;
	ErrorData *error;
	const struct BuildItem *culprit; /* the failed item that stops this one, which may be itself */
} BuildItem;

#endif /* RECONCILE_BUILD_ITEM_H */
