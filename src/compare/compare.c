/*
 * compare.c
 *		A migration policy applied to a whole table.
 *
 * Both policies see the same differences.  STRICT requires all that can be
 * removed; RELAXED, those that stand between the table and the requested rows.
 *
 * The caller has locked the table for reading, and has bound the requested schema unless
 * the table is missing.  Comparing changes nothing in the database, and allocates in the
 * caller's memory context.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/partition.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compare/compare.h"
#include "compare/compare_columns.h"
#include "compat.h"
#include "diff/object_diff.h"
#include "schema/catalog.h"
#include "schema/definition.h"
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
static void
FindLeftovers(Comparison *comparison)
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

static void
CompareObjects(Comparison *comparison)
{
	List *actual = NIL;
	List *requested = NIL;
	List *diffs;

	foreach_ptr(TableObject, object, comparison->actual != NULL ? comparison->actual->objects : NIL)
	{
		if (IsTemporary(object))
			continue;
		if (IsManaged(comparison, object))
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

static void
ReportTableKey(Comparison *comparison, const char *key, const char *actual, const char *requested,
			   bool required)
{
	JsonBuilder before = {0};
	JsonBuilder after = {0};

	JsonAddString(&before, NULL, actual);
	JsonAddString(&after, NULL, requested);
	CompareReport(comparison,
				  (Difference){"table", comparison->table->sql, key,
							   actual != NULL ? JsonFinish(&before) : NULL,
							   requested != NULL ? JsonFinish(&after) : NULL, required});
}

/* Compare the partition keys by their texts if that settles it, and otherwise as parsed. */
static bool
SamePartitioning(const Comparison *comparison)
{
	const char *actual = comparison->actual->partitionBy;
	const char *requested = comparison->requested->partitionBy;
	Definition *wanted;
	Definition *existing;

	if (actual == NULL || requested == NULL ||
		(comparison->sameColumns && strcmp(actual, requested) == 0))
		return StringsSame(actual, requested);
	wanted = DefinitionOfPartitioning(comparison->after, requested, TEXT_REQUESTED);
	wanted = DefinitionOfPartitioning(comparison->after, wanted->key.data, TEXT_PRINTED);
	existing = DefinitionOfPartitioning(comparison->before, actual, TEXT_PRINTED);
	return strcmp(wanted->key.data, existing->key.data) == 0;
}

/* Compare the keys of the document that are about the whole table. */
static void
CompareTableKeys(Comparison *comparison)
{
	const Schema *actual = comparison->actual;
	const Schema *requested = comparison->requested;

	if (requested->managesPartitioning && !SamePartitioning(comparison))
	{
		comparison->repartitioned = comparison->strict || requested->partitionBy != NULL;
		ReportTableKey(comparison, "partitionBy", actual->partitionBy, requested->partitionBy,
					   comparison->repartitioned);
	}
	if (requested->managesDescription &&
		!DescriptionsSame(actual->description, requested->description))
	{
		comparison->redescribed = comparison->strict || requested->description != NULL;
		ReportTableKey(comparison, "description", actual->description, requested->description,
					   comparison->redescribed);
	}
}

/*
 * Compare a table with the requested schema.  If the table is missing, that is the only
 * difference, and the Comparison has no columns or objects: CompareWithNothing gives those.
 */
Comparison *
CompareTable(const NamedRelation *table, Schema *requested, MigrationPolicy policy)
{
	Comparison *comparison = ComparisonCreate(table, requested);

	comparison->strict = policy == MIGRATION_STRICT;
	if (!OidIsValid(table->relid))
	{
		CompareReport(comparison, (Difference){"table", table->sql, "missing", NULL,
											   DocumentWrite(requested), true});
		return comparison;
	}

	comparison->actual = CatalogSchema(table->relid);
	comparison->before = ScopeCreate(table, comparison->actual->fields, requested->caseSensitive);
	CompareColumns(comparison);
	CompareObjects(comparison);
	FindLeftovers(comparison);
	CompareTableKeys(comparison);
	return comparison;
}

/* Compare as if the table were missing, to get all that creating it takes. */
Comparison *
CompareWithNothing(const NamedRelation *table, Schema *requested)
{
	Comparison *comparison = ComparisonCreate(table, requested);

	comparison->strict = true;
	CompareColumns(comparison);
	CompareObjects(comparison);
	return comparison;
}
