/*
 * rewrite.h
 *		Taking an online rewrite through its phases, each step in a transaction of its own.
 */
#ifndef RECONCILE_REWRITE_H
#define RECONCILE_REWRITE_H

#include "nodes/pg_list.h"

#include "run/runner.h"

/* Who asks for a rewrite: migrate_online for one table, or deploy for those of a release. */
typedef struct RewriteClient
{
	const char *task;			/* completes "cannot ..." */
	Planner planner;			/* makes the plan anew, since a copy may take hours */
	void (*swapped)(void *arg); /* is called in the transaction of the swap; it may be NULL */
	void *arg;
} RewriteClient;

extern void RewriteOnline(const RewriteClient *client, List *roots);
extern void RewriteFinish(const char *task, Oid root);
extern void RewriteDiscard(const char *task, Oid root);

#endif /* RECONCILE_REWRITE_H */
