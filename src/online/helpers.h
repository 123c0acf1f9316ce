/*
 * helpers.h
 *		The relations that an online rewrite keeps beside each table or partition.
 */
#ifndef RECONCILE_HELPERS_H
#define RECONCILE_HELPERS_H

#include "nodes/pg_list.h"

#include "server/locks.h"

#define HELPER_SHADOW "shadow" /* the new rows, laid out as the migrated table's will be */
#define HELPER_LOG "log"	   /* see capture.c */
#define HELPER_PLACES "places" /* see places.c */
#define HELPER_PLACES_INDEX "placesindex"

extern char *HelperName(Oid relid, const char *purpose);
extern Oid HelperFind(Oid relid, const char *purpose);
extern char *HelperIndexPurpose(int n);
extern List *HelpersOf(Oid relid);
extern Oid HelperCreate(Oid relid, const char *purpose, TupleDesc columns, char persistence,
						List *options);
extern void HelperBuildIndex(Oid relid, Oid helper, const char *purpose, const IndexStmt *model);
extern void HelpersWantLocks(LockTrial *trial, Oid relid);
extern void HelpersDrop(Oid relid);

#endif /* RECONCILE_HELPERS_H */
