/*
 * feed.h
 *		The source of a write, as its target gets to see it.
 */
#ifndef RECONCILE_FEED_H
#define RECONCILE_FEED_H

#include "write/request.h"

/* These columns say whether a row has passed the request and, if not, give its ProblemParts. */
#define ROW_IS_GOOD "\"reconcile good\""
#define ROW_PROBLEM "\"reconcile problem\""

/* The source as the target gets to see it. */
typedef struct Feed
{
	Query *query; /* the user's, for which the source's SQL has a placeholder; or NULL */
	RowSource *source;
	Policies settings; /* of the request's document */
	RowPolicies policies;
	bool filters;	 /* the source has the column ROW_IS_GOOD and, in a load, ROW_PROBLEM */
	List *nullIf;	 /* of the whole document, which holds for the target's columns too */
	List *discarded; /* names of the source's columns that the request removes */
	List *defaulted; /* names of the columns that the request's defaults fill */
	List *fromJson;	 /* names of the columns whose values were JSON */
	bool inferred;	 /* the request describes only this batch */
	List *needs;	 /* the Fields that an evolving target is to hold */
	List *computed;	 /* the requested Fields that have a "using" or "from" */
	List *warnings;	 /* of the request's Projection, not yet emitted */
} Feed;

extern char *FeedRowsSql(const Projection *projection, List *extras, bool skips);
extern char *FeedFirstProblem(List *problems);
extern void FeedKeepNumbersPlain(const LoadRules *load, Conversion *conversion, const char *field);
extern Schema *FeedRequested(const WriteRequest *request);
extern RowSource *FeedOrigin(const WriteRequest *request);
extern Feed FeedOpen(const Write *write, RowSource *origin);

#endif /* RECONCILE_FEED_H */
