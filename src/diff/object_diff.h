/*
 * object_diff.h
 *		The Diff of primary keys, indexes and constraints.
 *
 * A Diff only states differences; its callers decide by their policies what to do about them.
 * Both schemas are bound.
 */
#ifndef RECONCILE_OBJECT_DIFF_H
#define RECONCILE_OBJECT_DIFF_H

#include "schema/definition.h"

/* How an object differs. actual is NULL for a missing object, and requested for an extra one. */
typedef struct ObjectDiff
{
	TableObject *actual;
	TableObject *requested;
	Definition *definition; /* of requested; may be NULL if actual is equal and valid */
	bool redefined;
	bool renamed;
	bool invalid; /* is actual equal but invalid, with no NOT VALID in the request? */
} ObjectDiff;

extern Definition *DiffReparse(const Scope *scope, const TableObject *actual, ErrorData **error);
extern bool DiffNameIsHeld(const NamedRelation *table, const char *name);
extern List *DiffObjects(List *actual, List *requested, const Scope *scope, bool sameColumns);

#endif /* RECONCILE_OBJECT_DIFF_H */
