/*
 * history.c
 *		Recording deployments, each with the blueprint that would undo it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/match.h"
#include "plan/batch.h"
#include "release/history.h"
#include "run/registry.h"
#include "schema/blueprint_of.h"
#include "schema/blueprint_write.h"
#include "schema/catalog_objects.h"
#include "schema/document_write.h"
#include "server/catalogs.h"
#include "server/json.h"

/* Make the entry undo the release's renames: each new name becomes a former name in it. */
static void
ReverseRenames(const ReleaseItem *item, Entry *entry)
{
	if (item->formerName != NULL)
		entry->renamedFrom = list_make1(item->sql);
	foreach_ptr(FieldPair, pair, item->renamedFields)
		foreach_ptr(Field, field, entry->parts->fields)
			if (strcmp(field->name, pair->actual->name) == 0)
				field->renamedFrom = list_make1(pair->requested->name);
	foreach_ptr(RenamedLabel, renamed, item->renamedLabels)
	{
		RenamedLabel *reversed = palloc(sizeof(RenamedLabel));

		*reversed = (RenamedLabel){renamed->former, renamed->label};
		entry->renamedLabels = lappend(entry->renamedLabels, reversed);
	}
}

/* Is it now a partition or a sequence of a table whose own entry says so? */
static bool
IsPartOfListed(const Release *release, const ReleaseItem *item)
{
	foreach_ptr(FormData_pg_depend, dependency,
				item->old.classId == RelationRelationId
					? CatalogsDependencies(RelationRelationId, item->old.objectId)
					: NIL)
	{
		const ReleaseItem *table =
			dependency->deptype == DEPENDENCY_AUTO && dependency->refclassid == RelationRelationId
				? ItemOwning(release, dependency->refobjid)
				: NULL;

		if (table != NULL && (table->entry != NULL || table->inScope))
			return true;
	}
	return false;
}

static Entry *
PreviousEntry(const ReleaseItem *item)
{
	Entry *entry;

	if (ItemExists(item))
	{
		entry = BlueprintEntryOf(&item->old);
		if (entry != NULL)
			ReverseRenames(item, entry);
		return entry;
	}
	entry = palloc0(sizeof(Entry));
	*entry = (Entry){item->kind, NULL, item->kind <= ENTRY_EXTENSION ? item->name : item->sql,
					 .absent = true};
	return entry;
}

/*
 * Must the way back manage whole schemas?  If the release leaves alone what it does not list, so
 * does the way back, unless it has to list a schema in order to restore its description or grants.
 */
static bool
NeedsSchemas(const Release *release)
{
	foreach_ptr(ReleaseItem, item, release->items)
		if (item->kind == ENTRY_SCHEMA && ItemExists(item) && item->comparison->required)
			return true;
	return release->options.policy == MIGRATION_STRICT;
}

static bool
IsInPrevious(const Release *release, const ReleaseItem *item, bool schemas)
{
	if (!schemas && !item->doomed &&
		(item->extra || (item->kind == ENTRY_SCHEMA && ItemExists(item))))
		return false;
	return (item->entry != NULL || item->inScope) && !IsPartOfListed(release, item);
}

/*
 * Add the tables and types that store values of a type, and are not listed.  The way back may have
 * to convert them.
 */
static List *
AddUsers(const Release *release, bool schemas, List *users, Oid type)
{
	check_stack_depth();
	foreach_ptr(FormData_pg_depend, dependent, CatalogsDependents(TypeRelationId, type, 0))
	{
		bool column = dependent->classid == RelationRelationId && dependent->objsubid > 0;
		ObjectAddress *user =
			column && get_rel_relkind(dependent->objid) == RELKIND_COMPOSITE_TYPE
				? CatalogsAddress(TypeRelationId, get_rel_type_id(dependent->objid))
				: CatalogsAddress(dependent->classid, dependent->objid);
		const ReleaseItem *item = ItemAt(release, user->classId, user->objectId);

		if (user->classId == TypeRelationId)
			users = AddUsers(release, schemas, users, user->objectId);
		if ((user->classId == TypeRelationId || (column && CatalogKindOf(user) == ENTRY_TABLE)) &&
			!CatalogIsPart(user) && !CatalogsListed(users, user) &&
			(item == NULL || !IsInPrevious(release, item, schemas)))
			users = lappend(users, user);
	}
	return users;
}

/*
 * Partitions that the release does not manage come and go by other means, so the way back leaves
 * them alone.
 */
static void
LeavePartitions(Blueprint *previous, Entry *entry)
{
	if (entry->parts->partitionBy == NULL)
		return;
	entry->parts->managesPartitions = false;
	entry->parts->partitions = NIL;
	if (!StringsContain(previous->ignored, "partitions"))
		previous->ignored = lappend(previous->ignored, "partitions");
}

/*
 * The blueprint of all that a planned release manages, as it is now.  What the release creates is
 * absent in it, and its policy is STRICT, so deploying it afterwards leads back.
 */
Jsonb *
HistoryPrevious(const Release *release)
{
	Blueprint *previous = BlueprintMake();
	bool schemas = NeedsSchemas(release);
	List *users = NIL;
	JsonBuilder policies = {0};

	previous->ignored = list_copy(release->blueprint->ignored);
	for (EntryKind kind = ENTRY_EXTENSION; kind < ENTRY_OTHER; kind++)
		if (!BlueprintManages(release->blueprint, kind) &&
			!StringsContain(previous->ignored, EntryListKey(kind)))
			previous->ignored = lappend(previous->ignored, pstrdup(EntryListKey(kind)));
	foreach_ptr(ReleaseItem, item, release->items)
	{
		Entry *entry = IsInPrevious(release, item, schemas) ? PreviousEntry(item) : NULL;

		if (entry == NULL)
			continue;
		if (item->kind == ENTRY_TABLE && item->entry != NULL && !entry->absent)
			entry->parts->unmanaged = item->entry->parts->unmanaged;
		if (item->kind == ENTRY_TABLE && !item->doomed && !entry->absent &&
			(item->entry == NULL || !item->entry->parts->managesPartitions))
			LeavePartitions(previous, entry);
		if (EntryIsType(item->kind) && ItemExists(item) && item->affected &&
			release->options.policy != MIGRATION_STRICT)
			users = AddUsers(release, schemas, users, item->old.objectId);
		previous->entries = lappend(previous->entries, entry);
	}
	foreach_ptr(ObjectAddress, user, users)
	{
		Entry *entry = BlueprintEntryOf(user);

		if (entry == NULL)
			continue;
		LeavePartitions(previous, entry);
		previous->entries = lappend(previous->entries, entry);
	}
	JsonBeginObject(&policies, NULL);
	DocumentWritePolicy(&policies, SETTING_MIGRATION_POLICY, MIGRATION_STRICT);
	JsonEndObject(&policies);
	previous->shared->policiesJson = JsonFinish(&policies);
	previous->shared->unmanaged = release->blueprint->shared->unmanaged;
	return BlueprintWrite(previous);
}

/*
 * Record that a deployment has begun, and return its id.  If the last one in these schemas was of
 * the same blueprint and did not finish, this one goes on with it, and the way back stays the
 * first one's.
 */
char *
HistoryBegin(const Release *release, Jsonb *previous)
{
	char *blueprint = RegistryJson(release->blueprint->document);
	char *path = StringsQuoteNames(release->path);
	List *rows = RegistryRun(
		"SELECT id::text FROM (SELECT * FROM reconcile.deployment_log WHERE search_path = $3 AND " CALLERS_ROW
		" ORDER BY id DESC LIMIT 1) last "
		"WHERE finished_at IS NULL AND blueprint = $2::jsonb",
		REGISTRY_ARGUMENTS(blueprint, path));

	if (rows == NIL)
		rows = RegistryRun(
			"INSERT INTO reconcile.deployment_log (owner, started_at, search_path, blueprint, previous) "
			"VALUES ($1, statement_timestamp(), $3, $2::jsonb, $4::jsonb) RETURNING id::text",
			REGISTRY_ARGUMENTS(blueprint, path, RegistryJson(previous)));
	return RegistryText(linitial(rows), 0);
}

/* Record that these Batches have run, and whether they were the last. */
void
HistoryAdd(const char *id, List *batches, bool finished)
{
	List *statements = NIL;

	foreach_ptr(Batch, batch, batches)
		statements = lappend(statements, psprintf("%s;\n", batch->sql));
	RegistryRun(
		"UPDATE reconcile.deployment_log SET steps = steps + $3::integer, sql = sql || $4, "
		"finished_at = CASE WHEN $5::boolean THEN clock_timestamp() END WHERE id = $2::bigint",
		REGISTRY_ARGUMENTS(id, psprintf("%d", list_length(batches)), StringsJoin(statements, ""),
						   finished ? "true" : "false"));
}

/*
 * If an interrupted deployment of this blueprint has turned out to have nothing left to do, mark
 * it as finished.
 */
void
HistoryClose(const Release *release)
{
	if (!XactReadOnly)
		RegistryRun(
			"UPDATE reconcile.deployment_log SET finished_at = clock_timestamp() "
			"WHERE finished_at IS NULL AND search_path = $3 AND blueprint = $2::jsonb AND " CALLERS_ROW,
			REGISTRY_ARGUMENTS(RegistryJson(release->blueprint->document),
							   StringsQuoteNames(release->path)));
}
