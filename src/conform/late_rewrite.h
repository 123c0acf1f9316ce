/*
 * late_rewrite.h
 *		Rewriting the SELECT of a conforming call.
 */
#ifndef RECONCILE_LATE_REWRITE_H
#define RECONCILE_LATE_REWRITE_H

#include "nodes/parsenodes.h"

extern List *LateReadEntries(Query *query);
extern Query *LateRewrite(Query *query, Oid owner);

#endif /* RECONCILE_LATE_REWRITE_H */
