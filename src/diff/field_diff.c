/*
 * field_diff.c
 *		The Diff of two lists of fields.
 *
 * Both lists are bound.  This file classifies the casts between their types; it opens no table
 * and changes neither list.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "diff/field_diff.h"
#include "diff/match.h"

/* Return the path under which a struct's fields stand: each array around it adds "element". */
char *
DiffMemberPath(const DataType *type, const char *path)
{
	return type->kind == TYPE_ARRAY ? DiffMemberPath(type->element, PathAppend(path, "element"))
									: pstrdup(path);
}

/* Are both types structs, inside the same number of arrays? */
static bool
BothStructs(const DataType *actual, const DataType *requested)
{
	if (actual->kind == TYPE_ARRAY && requested->kind == TYPE_ARRAY)
		return BothStructs(actual->element, requested->element);
	return actual->kind == TYPE_STRUCT && requested->kind == TYPE_STRUCT;
}

/*
 * Classify the cast between two different structs: it is as bad as the worst cast of a field,
 * and a widening at best.  A dropped field makes it lossy, and an added one costs nothing.
 */
static CastKind
CastOfMembers(List *members)
{
	CastKind kind = CAST_WIDENING;

	foreach_ptr(FieldDiff, member, members)
		if (member->actual != NULL)
			kind = Max(kind, member->requested != NULL ? member->cast : CAST_LOSSY);
	return kind;
}

/* Classify the cast between a pair's types.  Its members must have been compared already. */
static CastKind
Classify(const FieldDiff *diff)
{
	SqlType from = diff->actual->type->sql;
	const DataType *to = diff->requested->type;

	if (SqlTypeSame(from, to->sql) || (TypeLivesInJson(to) && SqlTypeBase(from).oid == JSONBOID))
		return CAST_IDENTICAL;
	if (diff->descends)
		return CastOfMembers(diff->members);

	/* The server knows no cast to a composite type that does not exist yet. */
	if (TypeIsUncreated(to))
		return SqlTypeIsJson(from) || SqlTypeIsString(from) ? CAST_LOSSY : CAST_IMPOSSIBLE;
	return CastClassifyFormatted(from, to->sql, diff->requested->format != NIL);
}

/*
 * Compare two fields that the caller has paired, and the fields of their structs.  If either is
 * NULL, the result has only the fields and the path.
 */
FieldDiff *
DiffField(Field *actual, Field *requested, NameRule rule, char *path)
{
	FieldDiff *diff = palloc0(sizeof(FieldDiff));

	check_stack_depth();
	diff->actual = actual;
	diff->requested = requested;
	diff->path = path;
	if (actual == NULL || requested == NULL)
		return diff;

	diff->descends = BothStructs(actual->type, requested->type);
	if (diff->descends)
		diff->members =
			DiffFields(TypeInnermost(actual->type)->fields, TypeInnermost(requested->type)->fields,
					   rule, DiffMemberPath(requested->type, path));
	diff->cast = Classify(diff);
	return diff;
}

/* Pair and compare two lists: FieldDiffs in the order of MatchFields.  The top path is NULL. */
List *
DiffFields(List *actual, List *requested, NameRule rule, const char *path)
{
	List *diffs = NIL;

	foreach_ptr(FieldPair, pair, MatchFields(actual, requested, rule, path))
	{
		char *name = (pair->requested != NULL ? pair->requested : pair->actual)->name;
		FieldDiff *diff = DiffField(pair->actual, pair->requested, rule, PathAppend(path, name));

		diff->renamed = pair->renamed;
		diffs = lappend(diffs, diff);
	}
	return diffs;
}
