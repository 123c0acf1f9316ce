/*
 * field_diff.c
 *		The Diff of two lists of fields.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "diff/field_diff.h"
#include "diff/match.h"

/* The path below which the fields of a struct, or of an array of them, stand. */
char *
DiffMemberPath(const DataType *type, const char *path)
{
	return type->kind == TYPE_ARRAY ? DiffMemberPath(type->element, PathAppend(path, "element"))
									: pstrdup(path);
}

static bool
BothStructs(const DataType *actual, const DataType *requested)
{
	if (actual->kind == TYPE_ARRAY && requested->kind == TYPE_ARRAY)
		return BothStructs(actual->element, requested->element);
	return actual->kind == TYPE_STRUCT && requested->kind == TYPE_STRUCT;
}

/* From one struct to another, a value survives if all its fields do. */
static CastKind
CastOfMembers(List *members)
{
	CastKind kind = CAST_WIDENING;

	foreach_ptr(FieldDiff, member, members)
		if (member->actual != NULL)
			kind = Max(kind, member->requested != NULL ? member->cast : CAST_LOSSY);
	return kind;
}

static CastKind
Classify(const FieldDiff *diff)
{
	SqlType from = diff->actual->type->sql;
	const DataType *to = diff->requested->type;

	if (SqlTypeSame(from, to->sql) || (TypeLivesInJson(to) && SqlTypeBase(from).oid == JSONBOID))
		return CAST_IDENTICAL;
	if (diff->descends)
		return CastOfMembers(diff->members);
	if (TypeIsUncreated(to))
		return SqlTypeIsJson(from) || SqlTypeIsString(from) ? CAST_LOSSY : CAST_IMPOSSIBLE;
	return CastClassify(from, to->sql);
}

/* The Diff of two fields that are known to belong together. */
FieldDiff *
DiffField(Field *actual, Field *requested, bool caseSensitive, char *path)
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
					   caseSensitive, DiffMemberPath(requested->type, path));
	diff->cast = Classify(diff);
	return diff;
}

/* FieldDiffs, in the order of MatchFields.  The path is NULL at the top. */
List *
DiffFields(List *actual, List *requested, bool caseSensitive, const char *path)
{
	List *diffs = NIL;

	foreach_ptr(FieldPair, pair, MatchFields(actual, requested, caseSensitive, path))
	{
		char *name = (pair->requested != NULL ? pair->requested : pair->actual)->name;
		FieldDiff *diff =
			DiffField(pair->actual, pair->requested, caseSensitive, PathAppend(path, name));

		diff->renamed = pair->renamed;
		diffs = lappend(diffs, diff);
	}
	return diffs;
}
