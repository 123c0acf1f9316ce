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
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "compare/compare.h"
#include "compare/compare_access.h"
#include "compare/compare_columns.h"
#include "compare/compare_fittings.h"
#include "compare/compare_objects.h"
#include "compat.h"
#include "schema/bound.h"
#include "schema/catalog.h"
#include "schema/catalog_fittings.h"
#include "schema/definition.h"
#include "schema/document_write.h"
#include "server/catalogs.h"
#include "server/json.h"

static void ComparePartitions(Comparison *comparison);

static void
ReportTableKey(Comparison *comparison, const char *key, const char *actual, const char *requested,
			   bool required)
{
	CompareReport(comparison,
				  (Difference){"table", comparison->table->sql, key, JsonOfString(actual),
							   JsonOfString(requested), required});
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

/* A bare name is in the schema of the partition's table, whatever the search_path. */
static NamedRelation *
FindPartition(const Comparison *comparison, const char *name)
{
	List *parts = NameParse(name);
	NamedRelation *partition = RelationFind(
		list_length(parts) == 1 ? NameQualify(comparison->table->namespace, strVal(linitial(parts)))
								: name,
		AccessShareLock, true);

	partition->neighbors = comparison->table->neighbors;
	return partition;
}

static void
ReportPartition(Comparison *comparison, const char *name, const char *change, const char *actual,
				const char *requested, bool required)
{
	CompareReport(comparison, (Difference){"partition", name, change, JsonOfString(actual),
										   JsonOfString(requested), required});
}

/*
 * Compare what a partition has of its own, over the columns of its table.  If the table is to be
 * created, none of its partitions exists, though a table of such a name may wait to be attached.
 */
static Comparison *
CompareOwn(const Comparison *comparison, const NamedRelation *relation, Schema *requested)
{
	Comparison *own = ComparisonCreate(relation, requested);
	bool caseSensitive = comparison->after->columns->caseSensitive;
	bool replaced = comparison->actual == NULL && OidIsValid(comparison->table->relid) &&
					list_member_oid(RelationFamily(comparison->table->relid), relation->relid);

	check_stack_depth();
	requested->caseSensitive = caseSensitive;
	requested->unmanaged = comparison->requested->unmanaged;
	own->unmanaged = comparison->unmanaged;
	own->sameColumns = comparison->sameColumns;
	own->after = ScopeCreate(relation, comparison->after->columns->fields, caseSensitive);
	own->after->primaryKey = comparison->after->primaryKey;
	own->strict = true;
	if (OidIsValid(relation->relid) && !replaced)
	{
		own->strict = comparison->strict;
		own->actual = CatalogSchema(relation->relid);
		own->before = ScopeCreate(relation, own->actual->fields, caseSensitive);
	}
	CompareTableObjects(own);
	if (own->actual != NULL)
		CompareTableKeys(own);
	CompareFittings(own);
	ComparePartitions(own);
	return own;
}

/* Compare a listed partition.  The attached ones are those of the table, as OIDs. */
static PartitionChange *
ComparePartition(Comparison *comparison, const Definition *key, List *attached,
				 const NamedRelation *relation, Schema *requested)
{
	PartitionChange *change = palloc0(sizeof(PartitionChange));
	char *actual =
		list_member_oid(attached, relation->relid) ? CatalogBound(relation->relid) : NULL;
	char *wanted;
	char *existing = NULL;

	change->bound =
		BoundSql(comparison->after, key, relation->sql, requested->bound, TEXT_REQUESTED, &wanted);
	if (actual != NULL && !comparison->repartitioned)
		BoundSql(comparison->after, key, relation->sql, actual, TEXT_PRINTED, &existing);
	change->own = CompareOwn(comparison, relation, requested);
	if (!StringsSame(existing, wanted))
	{
		change->detaches = actual != NULL;
		change->attaches = change->own->actual != NULL;
		ReportPartition(comparison, relation->sql, actual != NULL ? "bound" : "missing", actual,
						requested->bound, true);
	}

	foreach_ptr(Difference, difference,
				change->own->actual != NULL ? change->own->differences : NIL)
	{
		Difference copy = *difference;

		if (strcmp(copy.object, "table") == 0)
			copy.object = "partition";
		else if (strcmp(copy.object, "partition") != 0)
			copy.path = psprintf("%s on %s", copy.path, relation->sql);
		CompareReport(comparison, copy);
	}
	return change;
}

/* The partition key that the table will have; NULL if it will have none. */
static Definition *
FinalPartitionKey(const Comparison *comparison)
{
	const Schema *requested = comparison->requested;
	Oid relid = comparison->table->relid;

	if (requested->partitionBy != NULL)
		return DefinitionOfPartitioning(comparison->after, requested->partitionBy, TEXT_REQUESTED);
	if (comparison->repartitioned || !OidIsValid(relid) ||
		get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return NULL;
	return DefinitionOfPartitioning(comparison->after, CatalogsPrint(pg_get_partkeydef, relid),
									TEXT_PRINTED);
}

static void
ComparePartitions(Comparison *comparison)
{
	List *requests = comparison->requested->partitions;
	Definition *key = requests != NIL ? FinalPartitionKey(comparison) : NULL;
	StringMap *listed;
	List *attached = NIL;

	if (!comparison->requested->managesPartitions)
		return;
	if (requests != NIL && key == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("%s has \"partitions\", but is not partitioned", comparison->table->sql),
				errhint("Give it a \"partitionBy\"."));
	if (comparison->actual != NULL && comparison->actual->relkind == RELKIND_PARTITIONED_TABLE)
		attached = find_inheritance_children(comparison->table->relid, AccessShareLock);

	listed = StringMapCreate(list_length(requests));
	foreach_ptr(Schema, requested, requests)
	{
		NamedRelation *relation = FindPartition(comparison, requested->name);
		PartitionChange *change;

		if (comparison->actual != NULL &&
			CompareIsUnmanagedPartition(comparison, relation->namespace, relation->name))
			continue;
		change = ComparePartition(comparison, key, attached, relation, requested);
		if (StringMapAdd(listed, change->own->table->sql, change) != NULL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("the schema names partition %s twice", change->own->table->sql),
					errhint("Rename or remove one of the two."));
		comparison->partitions = lappend(comparison->partitions, change);
	}
	foreach_oid(partition, attached)
	{
		if (StringMapGet(listed, RelationSql(partition)) != NULL ||
			CompareIsUnmanagedPartition(comparison, get_rel_namespace(partition),
										get_rel_name(partition)))
			continue;
		ReportPartition(comparison, RelationSql(partition), "extra", CatalogBound(partition), NULL,
						comparison->strict);
		if (comparison->strict)
			comparison->extraPartitions = lappend_oid(comparison->extraPartitions, partition);
	}
}

/* Compare only the columns.  The table may be missing. */
Comparison *
CompareOnlyColumns(const NamedRelation *table, Schema *requested, MigrationPolicy policy)
{
	Comparison *comparison = ComparisonCreate(table, requested);

	comparison->strict = policy == MIGRATION_STRICT || !OidIsValid(table->relid);
	if (OidIsValid(table->relid))
	{
		comparison->actual = CatalogSchema(table->relid);
		CompareLeaveParents(comparison);
		comparison->before =
			ScopeCreate(table, comparison->actual->fields, requested->caseSensitive);
	}
	CompareColumns(comparison);
	return comparison;
}

/*
 * Compare a table with the requested schema.  If the table is missing, that is the only
 * difference, and the Comparison has no columns or objects: CompareWithNothing gives those.
 */
Comparison *
CompareTable(const NamedRelation *table, Schema *requested, MigrationPolicy policy)
{
	Comparison *comparison;

	if (!OidIsValid(table->relid))
	{
		comparison = ComparisonCreate(table, requested);
		comparison->strict = policy == MIGRATION_STRICT;
		CompareReport(comparison, (Difference){"table", table->sql, "missing", NULL,
											   DocumentWrite(requested), true});
		return comparison;
	}
	comparison = CompareOnlyColumns(table, requested, policy);
	CompareTableObjects(comparison);
	CompareLeftovers(comparison);
	CompareTableKeys(comparison);
	CompareFittings(comparison);
	CompareSequences(comparison);
	ComparePartitions(comparison);
	return comparison;
}

/* Compare as if the table were missing, to get all that creating it takes. */
Comparison *
CompareWithNothing(const NamedRelation *table, Schema *requested)
{
	Comparison *comparison = ComparisonCreate(table, requested);

	comparison->strict = true;
	CompareColumns(comparison);
	CompareTableObjects(comparison);
	CompareFittings(comparison);
	CompareSequences(comparison);
	ComparePartitions(comparison);
	return comparison;
}

/*
 * Compare all of a view but its query: indexes, triggers, options, grants and descriptions.  The
 * fields are the columns that it will have.  It may be missing.
 */
Comparison *
CompareViewParts(const NamedRelation *view, List *fields, Schema *requested, MigrationPolicy policy)
{
	Comparison *comparison = ComparisonCreate(view, requested);

	comparison->strict = policy == MIGRATION_STRICT || !OidIsValid(view->relid);
	if (OidIsValid(view->relid))
	{
		comparison->actual = CatalogSchema(view->relid);
		comparison->before = ScopeCreate(view, comparison->actual->fields, true);
	}
	CompareViewColumns(comparison, fields);
	CompareTableObjects(comparison);
	if (comparison->actual != NULL)
		CompareTableKeys(comparison);
	CompareFittings(comparison);
	return comparison;
}
