/*
 * stand_in.c
 *		Setting existing objects aside in the rehearsal, and giving tables stand-ins.
 *
 * A stand-in is an empty table with a real one's future columns.  It has that table's name while
 * views, functions, policies and backfills are analyzed.  A table gets one only if it changes its
 * shape and one of those texts names it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compare/compare.h"
#include "compat.h"
#include "merge/merge_types.h"
#include "migrate/table/columns.h"
#include "release/compare_item.h"
#include "release/stand_in.h"
#include "release/survey.h"
#include "server/rehearsal.h"

/* A name like the given one that nothing in the schema has, or is to have. */
char *
StandInAsideName(const Release *release, Oid namespace, const char *name)
{
	for (int attempt = 0;; attempt++)
	{
		char *aside = makeObjectName(name, NULL, attempt == 0 ? "old" : psprintf("old%d", attempt));

		if (ItemsNamed(release, aside) == NIL && !OidIsValid(get_relname_relid(aside, namespace)) &&
			!SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(aside),
								   ObjectIdGetDatum(namespace)) &&
			FuncnameGetCandidates(
				list_make2(makeString(get_namespace_name(namespace)), makeString(aside)), -1, NIL,
				false, false, false, true) == NULL)
			return aside;
	}
}

/*
 * Give the item's old object another name.  If it has to linger, the real plan gives it that name
 * too.
 */
void
StandInSetAside(Release *release, ReleaseItem *item)
{
	item->asideName = StandInAsideName(release, get_namespace_oid(item->schema, false), item->name);
	RehearsalRename(item->old.classId, item->old.objectId, item->asideName);
}

/* Note that StandInRestore is to give the old object its name back. */
void
StandInNoteSwap(Release *release, Swap swap)
{
	Swap *copy = palloc(sizeof(Swap));

	*copy = swap;
	release->swaps = lappend(release->swaps, copy);
}

/*
 * Give the relations and functions that stay their names back, so that the table planner finds
 * them as they are.
 */
void
StandInRestore(const Release *release)
{
	foreach_ptr(Swap, swap, release->swaps)
	{
		RehearsalRename(swap->classId, swap->future,
						psprintf("reconcile stand-in %u", swap->future));
		if (OidIsValid(swap->old))
			RehearsalRename(swap->classId, swap->old, swap->name);
	}
}

static Oid
Create(Release *release, const ReleaseItem *item, const char *schema, const char *name, Oid old)
{
	const Scope *after = item->shape->after;
	List *columns = NIL;
	Oid relid;

	if (OidIsValid(old))
		RehearsalRename(RelationRelationId, old,
						StandInAsideName(release, get_rel_namespace(old), name));
	foreach_ptr(Field, field, FieldsInTableOrder(after->columns->fields))
		columns = lappend(columns, makeColumnDef(field->name, field->type->sql.oid,
												 field->type->sql.typmod, field->collationOid));
	relid = RehearsalCreateTable(schema, name, columns);
	if (release->groups && after->primaryKey != NIL)
		RehearsalCreateBySql(
			psprintf("ALTER TABLE %s ADD CONSTRAINT \"reconcile key %u\" PRIMARY KEY (%s)",
					 RelationSql(relid), relid, StringsQuoteNames(after->primaryKey)));
	if (OidIsValid(old) || strcmp(name, item->name) != 0)
		StandInNoteSwap(release, (Swap){RelationRelationId, old, relid, pstrdup(name)});
	return relid;
}

static bool
IsNamed(const Release *release, const char *name)
{
	return StringMapGet(release->named, name) != NULL;
}

static void
CreateForNewPartitions(Release *release, const ReleaseItem *item, const Schema *parts,
					   const char *schema)
{
	foreach_ptr(Schema, partition, parts->partitions)
	{
		RangeVar *name = makeRangeVarFromNameList(NameParse(partition->name));
		const char *own = name->schemaname != NULL ? name->schemaname : schema;

		if (IsNamed(release, name->relname) &&
			!OidIsValid(get_relname_relid(name->relname, get_namespace_oid(own, false))))
			Create(release, item, own, name->relname, InvalidOid);
		CreateForNewPartitions(release, item, partition, own);
	}
}

/*
 * Another default may use the sequence of a new column.  That then gets its name from us, not from
 * the server.
 */
static void
CreateSequences(const Release *release, const ReleaseItem *item)
{
	foreach_ptr(Field, field, item->requested->fields)
	{
		char *name = SurveySequenceName(item, field);

		if ((field->identity == '\0' && !MergeIsSerial(field->type)) || !IsNamed(release, name) ||
			OidIsValid(get_relname_relid(name, get_namespace_oid(item->schema, false))))
			continue;
		RehearsalCreateBySql(
			psprintf("CREATE SEQUENCE %s", quote_qualified_identifier(item->schema, name)));
		if (field->sequence == NULL)
			field->sequence = palloc0(sizeof(SequenceOptions));
		if (field->sequence->parts == NULL)
			field->sequence->parts = SchemaMake(NIL);
		field->sequence->parts->name = name;
	}
}

static bool
IsReshaped(const Comparison *shape)
{
	const TableObject *key = shape->actual != NULL ? SchemaPrimaryKey(shape->actual) : NULL;

	return shape->actual == NULL || !shape->sameColumns ||
		   list_length(shape->actual->fields) != list_length(shape->after->columns->fields) ||
		   strcmp(StringsQuoteNames(key != NULL ? key->columns : NIL),
				  StringsQuoteNames(shape->after->primaryKey)) != 0;
}

/* Work out a table's future columns, and show them to the rest of the rehearsal. */
void
StandInTable(Release *release, ReleaseItem *item)
{
	Schema *columns = ItemReadRequest(release, item);
	NamedRelation *table = ItemRelation(release, item, item->old.objectId);
	Neighbor *neighbor = palloc(sizeof(Neighbor));
	bool reshaped;

	if (!OidIsValid(table->namespace))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("schema \"%s\" does not exist", item->schema),
				errhint("List it under \"schemas\"."));

	/* These may name what is not there yet, and have no say in the columns' types. */
	foreach_ptr(Field, field, columns->fields)
	{
		field->defaultSql = field->generatedSql = NULL;
		field->virtual = false;
	}
	item->requested = ItemReadRequest(release, item);
	item->shape =
		CompareOnlyColumns(table, ItemBindTable(release, item, columns), item->options.policy);
	reshaped = IsReshaped(item->shape);
	item->future = item->old.objectId;
	release->newTypes = ColumnsNewTypes(release->newTypes, item->shape);
	*neighbor = (Neighbor){table, item->shape->after, reshaped,
						   ItemExists(item) &&
							   (item->unreadable != NULL || item->comparison->objects != NIL)};
	StringMapAdd(release->neighbors.tables, item->sql, neighbor);

	foreach_oid(member, reshaped && ItemExists(item)
							? list_copy_tail(RelationFamily(table->relid), 1)
							: NIL)
		if (get_rel_relispartition(member) && IsNamed(release, get_rel_name(member)) &&
			ItemOwning(release, member) == item)
			Create(release, item, get_namespace_name(get_rel_namespace(member)),
				   get_rel_name(member), member);
	if (reshaped && IsNamed(release, item->name))
		item->future = Create(release, item, item->schema, item->name, item->old.objectId);
	CreateForNewPartitions(release, item, item->requested, item->schema);
	CreateSequences(release, item);
}

/* A backfill may read the columns that the release drops, so give the stand-in those too. */
void
StandInAddDropped(const ReleaseItem *item)
{
	foreach_ptr(ColumnChange, change,
				item->shape != NULL && item->future != item->old.objectId ? item->shape->columns
																		  : NIL)
		if (change->final == NULL)
			RehearsalAddAttribute(item->future, change->actual->name, change->actual->type->sql.oid,
								  change->actual->type->sql.typmod, change->actual->collationOid);
}
