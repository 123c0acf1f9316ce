/*
 * deferred.h
 *		Running a table's deferred constraint checks early.
 */
#ifndef RECONCILE_DEFERRED_H
#define RECONCILE_DEFERRED_H

#include "postgres_ext.h"

extern void DeferredRunNow(Oid relid);

#endif /* RECONCILE_DEFERRED_H */
