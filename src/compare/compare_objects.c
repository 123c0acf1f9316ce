/*
 * compare_objects.c
 *		A migration policy applied to a table's indexes and constraints.
 *
 * The columns have been compared, so definitions are read over the table as it will be.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/partition.h"
#include "utils/lsyscache.h"

#include "compare/compare_objects.h"
#include "compat.h"
#include "diff/object_diff.h"
#include "schema/catalog.h"
#include "schema/document_write.h"
#include "server/catalogs.h"
#include "server/json.h"

static const char *const objectWords[NUM_OBJECT_KINDS] = {"primary_key", "index", "constraint"};

/* Does the document have a say over this index or constraint? */
static bool
IsManaged(const Comparison *comparison, const TableObject *object)
{
	return comparison->requested->managesObjects[object->kind] &&
		   !CompareIsUnmanaged(comparison, object->name);
}

static void
ReportObject(Comparison *comparison, const ObjectDiff *diff, const char *change, bool required)
{
	TableObject *named = diff->requested != NULL && diff->requested->name != NULL ? diff->requested
						 : diff->actual != NULL									  ? diff->actual
																				  : diff->requested;

	CompareReport(
		comparison,
		(Difference){
			objectWords[named->kind], named->name != NULL ? named->name : TableObjectText(named),
			change, diff->actual != NULL ? DocumentWriteObject(diff->actual) : NULL,
			diff->requested != NULL ? DocumentWriteObject(diff->requested) : NULL, required});
}

/*
 * Does a requested object of the same kind want the name of this extra one?  Then the extra
 * one must go under any policy.
 */
static bool
IsDisplaced(const TableObject *extra, List *diffs)
{
	foreach_ptr(ObjectDiff, diff, diffs)
		if (diff->requested != NULL && diff->requested->kind == extra->kind &&
			StringsSame(diff->requested->name, extra->name))
			return true;
	return false;
}

static void
CompareDescription(Comparison *comparison, ObjectDiff *diff)
{
	const char *requested = diff->requested->description;
	bool required = comparison->strict || requested != NULL;
	const char *actual;

	if (requested == NULL && !comparison->requested->describesParts)
		return;
	actual = diff->actual != NULL ? CatalogObjectDescription(diff->actual) : NULL;
	if (DescriptionsSame(actual, requested))
		return;
	if (diff->actual != NULL)
		CompareReport(comparison, (Difference){objectWords[diff->actual->kind], diff->actual->name,
											   "description", JsonOfString(actual),
											   JsonOfString(requested), required});
	if (required)
		comparison->redescribedObjects = lappend(comparison->redescribedObjects, diff);
}

/* Report how the object differs, and add it to the objects to change or to those to keep. */
static void
DecideObject(Comparison *comparison, ObjectDiff *diff, List *diffs)
{
	bool required = true;

	if (diff->requested == NULL)
	{
		required =
			!diff->actual->inherited && (comparison->strict || IsDisplaced(diff->actual, diffs));
		ReportObject(comparison, diff, "extra", required);
	}
	else if (diff->actual == NULL)
		ReportObject(comparison, diff, "missing", true);
	else if (diff->redefined)
		ReportObject(comparison, diff,
					 diff->actual->unique != diff->requested->unique ? "unique"
					 : diff->actual->columns != NIL && diff->requested->columns != NIL &&
							 diff->actual->definition == NULL && diff->requested->definition == NULL
						 ? "columns"
						 : "definition",
					 true);
	else
	{
		required = diff->renamed || diff->invalid;
		if (diff->renamed)
			ReportObject(comparison, diff, "renamed", true);
		if (diff->invalid)
			ReportObject(comparison, diff, "invalid", true);
	}

	if (diff->requested != NULL)
		CompareDescription(comparison, diff);
	if (required)
		comparison->objects = lappend(comparison->objects, diff);
	else
		comparison->keptObjects = lappend(comparison->keptObjects, diff->actual);
}

static bool
IsTemporary(const TableObject *object)
{
	return object->name != NULL &&
		   strncmp(object->name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) == 0;
}

/*
 * The objects of the table, and of each partition that has one with a temporary name.
 * There may be many partitions, so search the catalog for such names rather than read them
 * all.
 */
static List *
LeftoverCandidates(const Schema *actual)
{
	List *candidates = list_copy(actual->objects);
	List *tables = NIL;

	if (actual->relkind != RELKIND_PARTITIONED_TABLE)
		return candidates;
	foreach_ptr(HeapTupleData, tuple,
				CatalogsNamedLike(RelationRelationId, ClassNameNspIndexId, Anum_pg_class_relname,
								  TEMPORARY_PREFIX))
		tables = list_append_unique_oid(
			tables, IndexGetRelation(((Form_pg_class) GETSTRUCT(tuple))->oid, true));
	foreach_ptr(HeapTupleData, tuple,
				CatalogsNamedLike(ConstraintRelationId, ConstraintNameNspIndexId,
								  Anum_pg_constraint_conname, TEMPORARY_PREFIX))
		tables = list_append_unique_oid(tables, ((Form_pg_constraint) GETSTRUCT(tuple))->conrelid);
	foreach_oid(table, tables)
		if (get_rel_relispartition(table) &&
			list_member_oid(get_partition_ancestors(table), actual->relid))
			candidates = list_concat(candidates, CatalogSchema(table)->objects);
	return candidates;
}

/* Report what an interrupted online migration has left.  Every policy requires its removal. */
void
CompareLeftovers(Comparison *comparison)
{
	foreach_ptr(TableObject, object, LeftoverCandidates(comparison->actual))
	{
		if (IsTemporary(object) && !object->inherited)
		{
			comparison->leftovers = lappend(comparison->leftovers, object);
			ReportObject(comparison, &(ObjectDiff){.actual = object}, "extra", true);
		}
	}
}

/*
 * Is it a partition's part of an index or constraint of its table?  One that the partition lists by
 * name still counts as its own, since the server may adopt an index that is equal to the table's.
 */
static bool
IsTablesCopy(const Comparison *comparison, const TableObject *object)
{
	if (!object->inherited ||
		(comparison->requested->bound == NULL && !comparison->requested->followsParents))
		return false;
	foreach_ptr(TableObject, requested, comparison->requested->objects)
		if (StringsSame(requested->name, object->name))
			return false;
	return true;
}

void
CompareTableObjects(Comparison *comparison)
{
	List *actual = NIL;
	List *requested = NIL;
	List *diffs;

	foreach_ptr(TableObject, object, comparison->actual != NULL ? comparison->actual->objects : NIL)
	{
		if (IsTemporary(object))
			continue;
		if (IsManaged(comparison, object) && !IsTablesCopy(comparison, object))
			actual = lappend(actual, object);
		else
			comparison->keptObjects = lappend(comparison->keptObjects, object);
	}
	foreach_ptr(TableObject, object, comparison->requested->objects)
		if ((comparison->actual == NULL || IsManaged(comparison, object)) && !IsTemporary(object))
			requested = lappend(requested, object);

	diffs = DiffObjects(actual, requested, comparison->after, comparison->sameColumns);
	foreach_ptr(ObjectDiff, diff, diffs)
		DecideObject(comparison, diff, diffs);
}
