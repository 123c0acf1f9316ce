/*
 * diff.h
 *		The Diff tree: which fields and objects belong together, and how they differ.
 *
 * It knows no policy.  Both schemas are bound.
 */
#ifndef RECONCILE_DIFF_H
#define RECONCILE_DIFF_H

#include "schema/definition.h"
#include "types/lattice.h"

/* One of actual and requested may be NULL. */
typedef struct FieldDiff
{
	Field *actual;
	Field *requested;
	char *path;
	bool renamed;
	CastKind cast; /* from the actual type to the requested one */
	bool descends; /* both are structs, or arrays of them */
	List *members; /* then, the FieldDiffs of their fields */
} FieldDiff;

/* fields.c */
extern List *DiffFields(List *actual, List *requested, bool caseSensitive, const char *path);
extern FieldDiff *DiffField(Field *actual, Field *requested, bool caseSensitive, char *path);
extern char *DiffMemberPath(const DataType *type, const char *path);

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

/* objects.c */
extern List *DiffObjects(List *actual, List *requested, const Scope *scope, bool sameColumns);
extern bool DiffNameIsHeld(const NamedRelation *table, const char *name);
extern Definition *DiffReparse(const Scope *scope, const TableObject *actual, ErrorData **error);

#endif /* RECONCILE_DIFF_H */
