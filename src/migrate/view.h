/*
 * view.h
 *		Creating a view, or replacing one with a view of any shape.
 */
#ifndef RECONCILE_MIGRATE_VIEW_H
#define RECONCILE_MIGRATE_VIEW_H

#include "nodes/pg_list.h"

extern Oid ViewDefine(const char *name, List *fields, const char *select, int lockTimeout);

#endif /* RECONCILE_MIGRATE_VIEW_H */
