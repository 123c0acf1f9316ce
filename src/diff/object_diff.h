/*
 * object_diff.h
 *		The Diff of primary keys, indexes and constraints.
 *
 * It knows no policy.  Both schemas are bound.
 */
#ifndef RECONCILE_OBJECT_DIFF_H
#define RECONCILE_OBJECT_DIFF_H

#include "schema/definition.h"

/* One of actual and requested may be NULL. */
typedef struct ObjectDiff
{
	TableObject *actual;
	TableObject *requested;
	Definition *definition; /* of requested; NULL if the texts were equal */
	bool redefined;
	bool renamed;
	bool invalid; /* the actual one is, and the request does not allow it */
} ObjectDiff;

extern Definition *DiffReparse(const Scope *scope, const TableObject *actual, ErrorData **error);
extern bool DiffNameIsHeld(const NamedRelation *table, const char *name);
extern List *DiffObjects(List *actual, List *requested, const Scope *scope, bool sameColumns);

#endif /* RECONCILE_OBJECT_DIFF_H */
