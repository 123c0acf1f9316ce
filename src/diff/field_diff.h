/*
 * field_diff.h
 *		The Diff of fields: which belong together, and how they differ.
 *
 * A Diff only states differences; its callers decide by their policies what to do about them.
 * Both schemas are bound.
 */
#ifndef RECONCILE_FIELD_DIFF_H
#define RECONCILE_FIELD_DIFF_H

#include "schema/names.h"
#include "types/lattice.h"

/* How a field differs. actual is NULL for a missing field, and requested for an extra one. */
typedef struct FieldDiff
{
	Field *actual;
	Field *requested;
	char *path;
	bool renamed;  /* see FieldPair */
	CastKind cast; /* from the actual type to the requested one */
	bool descends; /* both are structs, or arrays of them */
	List *members; /* if it descends: the FieldDiffs of their fields */
} FieldDiff;

extern char *DiffMemberPath(const DataType *type, const char *path);
extern FieldDiff *DiffField(Field *actual, Field *requested, NameRule rule, char *path);
extern List *DiffFields(List *actual, List *requested, NameRule rule, const char *path);

#endif /* RECONCILE_FIELD_DIFF_H */
