/*
 * dirty.c
 *		The build policies, and the history of writes that can stand in for the rows.
 *
 * A target is dirty if the build is to write it.  The caller has locked the target's name
 * and run its migration, which set the item's policies.  The target is read as the
 * contract's owner, in subtransactions that are rolled back to release their locks.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "compat.h"
#include "contract/dirty.h"
#include "run/registry.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "write/partition.h"

#define SAME_TARGET "schema_name = $2::name AND table_name = $3::name AND owner = $4::name"

/* When a target is dirty, other than by force or through a dependency. */
static const struct
{
	bool always;
	bool appending;
	bool unpartitioned;
	bool empty;
} buildRules[] = {
	[BUILD_ALWAYS] = {.always = true},
	[BUILD_IF_EMPTY] = {.empty = true},
	[BUILD_IF_TAINTED] = {false},
	[BUILD_SMART] = {.appending = true, .unpartitioned = true, .empty = true},
	[BUILD_COMPAT] = {.appending = true, .empty = true},
};

/*
 * Does the history have a write of the item's partition?  Release 0.1.0 recorded a
 * partition as it was spelled, not by its value.  Such a row counts too, unless the
 * spelling has a word like "today", whose meaning moves.
 */
static bool
WasWritten(const BuildItem *item)
{
	const Contract *contract = item->contract;

	return RegistryRun("SELECT FROM reconcile.contract_builds WHERE " SAME_TARGET
					   " AND (partition = $5::jsonb "
					   "OR partition = $6::jsonb AND $6 !~* 'now|today|tomorrow|yesterday')",
					   REGISTRY_ARGUMENTS(contract->name.schema, contract->name.table,
										  contract->owner, RegistryJson(item->partition),
										  RegistryJson(contract->partition))) != NIL;
}

/*
 * Add the item's write to the history.  The statement locks the contract's state, and adds
 * nothing if that is gone, so no row is left behind for a contract that has been
 * unregistered meanwhile.
 */
void
DirtyRecordWrite(const BuildItem *item)
{
	const Contract *contract = item->contract;

	RegistryRun("INSERT INTO reconcile.contract_builds "
				"SELECT $2, $3, $4, $5::integer, $6::jsonb, clock_timestamp(), $7::bigint "
				"FROM reconcile.contract_states WHERE " SAME_TARGET " FOR KEY SHARE "
				"ON CONFLICT (schema_name, table_name, owner, partition) DO UPDATE "
				"SET version = excluded.version, built_at = excluded.built_at, "
				"written = excluded.written",
				REGISTRY_ARGUMENTS(contract->name.schema, contract->name.table, contract->owner,
								   psprintf("%d", contract->version), RegistryJson(item->partition),
								   psprintf(INT64_FORMAT, item->written)));
}

/* Clear the history of a target whose table has been created anew. */
void
DirtyForgetWrites(const Contract *contract)
{
	RegistryRun("DELETE FROM reconcile.contract_builds WHERE " SAME_TARGET,
				REGISTRY_ARGUMENTS(contract->name.schema, contract->name.table, contract->owner));
}

/*
 * Set item->partition to the value of the contract's partition.  The history goes by that
 * value, not by the spelling, because "today" is another partition tomorrow.
 */
static bool
ReadPartition(void *arg)
{
	BuildItem *item = arg;
	NamedRelation *table = ContractRelation(item->contract, AccessShareLock);

	if (OidIsValid(table->relid))
		item->partition = WritePartitionJson(
			WritePartition(CatalogColumns(table->relid), item->contract->partition,
						   SettingResolve(SETTING_DATE_ORDER, NULL, &item->policies)));
	return false;
}

typedef struct RowSearch
{
	const BuildItem *item;
	bool found;
} RowSearch;

static bool
FindRows(void *arg)
{
	RowSearch *search = arg;
	const BuildItem *item = search->item;
	NamedRelation *table = ContractRelation(item->contract, AccessShareLock);

	search->found =
		OidIsValid(table->relid) &&
		WriteTargetHasRows(
			table, WritePartition(CatalogSchema(table->relid), item->contract->partition,
								  SettingResolve(SETTING_DATE_ORDER, NULL, &item->policies)));
	return false;
}

static void
Conclude(BuildItem *item, bool dirty, const char *reason)
{
	item->dirty = dirty;
	item->reasons = lappend(item->reasons, pstrdup(reason));
}

static void
DecideByEmptiness(BuildItem *item)
{
	const char *subject = item->contract->partition != NULL ? "the partition" : "the table";
	RowSearch search = {item};

	if (SettingResolve(SETTING_USE_STATE_STORE, NULL, &item->policies))
	{
		bool written = WasWritten(item);

		Conclude(item, !written,
				 psprintf("%s was %s before", subject, written ? "built" : "not built"));
		return;
	}
	ContractRunOrFail(item->contract, FindRows, &search);
	Conclude(item, !search.found,
			 psprintf("%s %s", subject, search.found ? "has rows" : "is empty"));
}

/*
 * When the item's partition was last written; zero if it never was.  item->partition must have
 * been set, which DirtyDecide does.
 */
TimestampTz
DirtyLastWrite(const BuildItem *item)
{
	const Contract *contract = item->contract;
	List *rows = RegistryRun("SELECT built_at FROM reconcile.contract_builds WHERE " SAME_TARGET
							 " AND partition = $5::jsonb",
							 REGISTRY_ARGUMENTS(contract->name.schema, contract->name.table,
												contract->owner, RegistryJson(item->partition)));

	return rows != NIL ? DatumGetTimestampTz(((ResultRow *) linitial(rows))->values[0]) : 0;
}

/*
 * Find the last written of the item's dependencies, which must have been decided.  run_builds also
 * counts the writes of an earlier call, since that may have stopped before it reached the readers.
 */
Upstream
DirtyUpstream(const BuildItem *item)
{
	Upstream last = {NULL};

	foreach_ptr(BuildItem, dependency, item->dependencies)
	{
		TimestampTz at = dependency->dirty ? PG_INT64_MAX : dependency->writtenAt;

		if (at > last.writtenAt)
			last = (Upstream){dependency->contract->name.sql, at};
	}
	return last;
}

/* Set item->dirty, and add the reason. */
void
DirtyDecide(BuildItem *item, Upstream upstream)
{
	BuildPolicy policy = SettingResolve(SETTING_BUILD_POLICY, NULL, &item->policies);
	OutputMode mode = SettingResolve(SETTING_OUTPUT_MODE, NULL, &item->policies);

	Assert(item->contract->source.sql != NULL);
	item->partition = WritePartitionJson(NIL);
	if (item->contract->partition != NULL)
		ContractRunOrFail(item->contract, ReadPartition, item);
	if (SettingResolve(SETTING_FORCE_DIRTY, NULL, &item->policies))
		Conclude(item, true, "force_dirty is on");
	else if (buildRules[policy].always)
		Conclude(item, true, "the build policy is ALWAYS");
	else if (upstream.writtenAt == PG_INT64_MAX)
		Conclude(item, true, psprintf("%s was dirty", upstream.name));
	else if (upstream.name != NULL && upstream.writtenAt > DirtyLastWrite(item))
		Conclude(item, true, psprintf("%s was written later", upstream.name));
	else if (buildRules[policy].appending && mode == MODE_APPEND)
		Conclude(item, true, "the mode is APPEND");
	else if (buildRules[policy].unpartitioned && item->contract->partition == NULL)
		Conclude(item, true, "there is no partition");
	else if (buildRules[policy].empty)
		DecideByEmptiness(item);
	else
		Conclude(item, false, "no dependency was dirty");
}
