/*
 * feed.h
 *		The source of a write, as its target gets to see it.
 */
#ifndef RECONCILE_FEED_H
#define RECONCILE_FEED_H

#include "write/request.h"

/* The source as the target gets to see it. */
typedef struct Feed
{
	Query *query; /* the user's, for which the source's SQL has a placeholder; or NULL */
	RowSource *source;
	Policies settings; /* of the request's document */
	RowPolicies policies;
	bool filters;		 /* the source has the column ROW_IS_GOOD */
	bool readsOnlyTable; /* it reads a plain table, through no expression of the request */
	Oid relid;			 /* the source relation; InvalidOid for a query */
	List *discarded;	 /* names of the source's columns that the request removes */
	List *defaulted;	 /* names of the columns that the request's defaults fill */
	List *fromJson;		 /* names of the columns whose values were JSON */
	bool inferred;		 /* the request describes only this batch */
	List *needs;		 /* the Fields that an evolving target is to hold */
	List *computed;		 /* the requested Fields that have a "using" or "from" */
	List *warnings;		 /* of the request's Projection, not yet emitted */
} Feed;

extern char *FeedRowsSql(const Projection *projection, const char *condition);
extern Schema *FeedRequested(const WriteRequest *request);
extern RowSource *FeedOrigin(const WriteRequest *request);
extern Feed FeedOpen(const Write *write, RowSource *origin);

#endif /* RECONCILE_FEED_H */
