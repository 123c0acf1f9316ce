/*
 * history.c
 *		Recording deployments, each with the blueprint that would undo it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/match.h"
#include "plan/batch.h"
#include "release/history.h"
#include "run/registry.h"
#include "schema/blueprint_of.h"
#include "schema/blueprint_write.h"
#include "server/catalogs.h"
#include "server/json.h"

/* Give the old columns and labels the new names as their former ones. */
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
 * The blueprint of all that a planned release manages, as it is now.  What the release creates is absent
 * in it, and its policy is STRICT, so deploying it afterwards leads back.
 */
Jsonb *
HistoryPrevious(const Release *release)
{
	Blueprint *previous = BlueprintMake();
	JsonBuilder policies = {0};

	previous->ignored = list_copy(release->blueprint->ignored);
	for (EntryKind kind = ENTRY_EXTENSION; kind < ENTRY_OTHER; kind++)
		if (!BlueprintManages(release->blueprint, kind) &&
			!StringsContain(previous->ignored, EntryListKey(kind)))
			previous->ignored = lappend(previous->ignored, pstrdup(EntryListKey(kind)));
	foreach_ptr(ReleaseItem, item, release->items)
	{
		Entry *entry = (item->entry != NULL || item->inScope) && !IsPartOfListed(release, item)
						   ? PreviousEntry(item)
						   : NULL;

		if (entry == NULL)
			continue;
		if (item->kind == ENTRY_TABLE && item->entry != NULL && !entry->absent)
			entry->parts->unmanaged = item->entry->parts->unmanaged;
		previous->entries = lappend(previous->entries, entry);
	}
	JsonBeginObject(&policies, NULL);
	JsonAddString(&policies, SettingDocumentKey(SETTING_MIGRATION_POLICY),
				  SettingValueName(SETTING_MIGRATION_POLICY, MIGRATION_STRICT));
	JsonEndObject(&policies);
	previous->shared->policiesJson = JsonFinish(&policies);
	previous->shared->unmanaged = release->blueprint->shared->unmanaged;
	return BlueprintWrite(previous);
}

/*
 * Record that a deployment has begun, and return its id.  If the last one in these schemas was of the same
 * blueprint and did not finish, this one goes on with it, and the way back stays the first one's.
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

/* If an interrupted deployment of this blueprint has turned out to have nothing left to do, mark it as finished. */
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
