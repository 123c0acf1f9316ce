/*
 * rewrite.h
 *		Taking an online rewrite through its phases, each step in a transaction of its own.
 */
#ifndef RECONCILE_REWRITE_H
#define RECONCILE_REWRITE_H

#include "run/migration.h"

extern void RewriteFinish(MigrationRequest *request, Oid relid);
extern void RewriteDiscard(MigrationRequest *request, Oid relid);
extern void RewriteOnline(MigrationRequest *request);

#endif /* RECONCILE_REWRITE_H */
