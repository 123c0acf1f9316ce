/*
 * build.c
 *		Migrating relations to their contracts, and writing the dirty targets.
 *
 * A build is all or nothing.  Each part of it runs as the contract's owner,
 * and keeps its locks only if it changed something.
 *
 * The contracts come from store.c, so the caller has the rights of their owners.  Locks are
 * taken in this order: the names of all the targets, then the locks of all the migrations,
 * and then each target as it is written.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "contract/build.h"
#include "contract/build_item.h"
#include "contract/build_migrate.h"
#include "contract/contract.h"
#include "contract/dirty.h"
#include "contract/schedule.h"
#include "run/registry.h"
#include "server/query.h"
#include "server/relation.h"
#include "server/strings.h"
#include "settings.h"
#include "write/request.h"
#include "write/target.h"
#include "write/write.h"

/* The time that BuildLog passes to its statement. */
#define STARTED_AT REGISTRY_TIME("$9")

static int
CompareNames(const ListCell *a, const ListCell *b)
{
	return strcmp(((BuildItem *) lfirst(a))->contract->name.sql,
				  ((BuildItem *) lfirst(b))->contract->name.sql);
}

/*
 * Lock the name of each target until the transaction ends.  Two builds of a target then
 * take turns, so that only one finds it empty.  Every build locks the names in sorted
 * order, so two builds do not deadlock over them.
 */
void
BuildLockTargets(List *items)
{
	List *sorted = list_copy(items);

	list_sort(sorted, CompareNames);
	foreach_ptr(BuildItem, item, sorted)
	{
		const ContractName *name = &item->contract->name;

		if (item->contract->source.sql != NULL)
			RelationLockName(&(NamedRelation){.namespace = get_namespace_oid(name->schema, true),
											  .name = name->table});
	}
}

typedef struct DeferralSearch
{
	const Contract *contract;
	bool found;
} DeferralSearch;

static bool
FindDeferrable(void *arg)
{
	DeferralSearch *search = arg;
	Oid relid = ContractRelation(search->contract, AccessShareLock)->relid;

	foreach_oid(member, OidIsValid(relid) ? RelationFamily(relid) : NIL)
	{
		Relation relation = table_open(member, NoLock);

		for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
			search->found |= relation->trigdesc->triggers[i].tgdeferrable;
		table_close(relation, NoLock);
	}
	return false;
}

/*
 * If the target has a deferrable trigger, make all constraints immediate.  The write runs
 * in restricted mode, which refuses to defer a trigger because it would fire later as the
 * caller.  SET CONSTRAINTS itself runs as the caller, not as the owner, because it fires
 * the triggers that the caller has pending.
 */
static void
MakeTriggersImmediate(const Contract *contract)
{
	DeferralSearch search = {contract};

	ContractRunOrFail(contract, FindDeferrable, &search);
	if (search.found)
		QueryRunCommands("SET CONSTRAINTS ALL IMMEDIATE");
}

/* Write a dirty target.  This runs under ContractRun, as the contract's owner. */
static bool
WriteTarget(void *arg)
{
	BuildItem *item = arg;
	const Contract *contract = item->contract;
	WriteRequest request = {.target = contract->name.sql,
							.source = contract->source.sql,
							.mode = SettingResolve(SETTING_OUTPUT_MODE, NULL, &item->policies),
							.partition = contract->partition,
							.requested = contract->requested,
							.filter = item->filter,
							.arguments.onError = ContractSchema(contract)->terms.onError,
							.governs = true,
							.policies = &item->policies};
	WriteResult result;

	/*
	 * Lock the table, and then check that the contract's owner still owns it, which the lock
	 * keeps true.  Locking also fails for a missing table, which WriteRows would otherwise
	 * create.
	 */
	WriteLockTarget(&request);
	ContractRelation(contract, NoLock);
	result = WriteRows(&request);
	item->written = result.written;
	if (result.skipped > 0)
		item->reasons =
			lappend(item->reasons, psprintf("%lld %s skipped", (long long) result.skipped,
											result.skipped == 1 ? "row was" : "rows were"));
	item->action = "written";
	return true;
}

/* A BuildItem for each of the contracts, once. */
List *
BuildItems(List *contracts, bool allowDrop)
{
	StringMap *seen = StringMapCreate(list_length(contracts));
	List *items = NIL;

	foreach_ptr(Contract, contract, contracts)
	{
		BuildItem *item = palloc(sizeof(BuildItem));

		*item = (BuildItem){.contract = contract,
							.allowDrop = allowDrop,
							.startedAt = GetCurrentTimestamp(),
							.action = "skipped"};
		if (StringMapAdd(seen, contract->name.sql, item) == NULL)
			items = lappend(items, item);
	}
	return items;
}

/* Add the item to the view "builds", unless it is no target and was not migrated. */
void
BuildLog(const BuildItem *item)
{
	const Contract *contract = item->contract;

	if ((contract->source.sql == NULL && strcmp(item->action, "skipped") == 0) || XactReadOnly ||
		!RegistryIsCurrent())
		return;
	RegistryRun(
		"INSERT INTO reconcile.contract_runs "
		"SELECT $2, $3, $4, nullif($5::jsonb, '{}'), $6, $7, $8::bigint, " STARTED_AT
		", clock_timestamp() "
		"FROM reconcile.contract_states WHERE (schema_name, table_name) = ($2::name, $3::name) "
		"FOR KEY SHARE ON CONFLICT DO NOTHING",
		REGISTRY_ARGUMENTS(
			contract->name.schema, contract->name.table, contract->owner,
			RegistryJson(item->partition != NULL ? item->partition : contract->partition),
			item->action, StringsJoin(item->reasons, "; "),
			item->dirty ? psprintf(INT64_FORMAT, item->written) : NULL,
			psprintf(INT64_FORMAT, item->startedAt)));
}

/* Finish an item that has been migrated: write it if it is a dirty target, and log it. */
void
BuildFinish(BuildItem *item, Upstream upstream)
{
	if (item->contract->source.sql != NULL)
	{
		item->startedAt = GetCurrentTimestamp();
		DirtyDecide(item, upstream);
	}
	else if (item->reasons == NIL)
		item->reasons = list_make1("it needs no migration");
	if (item->dirty)
	{
		MakeTriggersImmediate(item->contract);
		ContractRunOrFail(item->contract, WriteTarget, item);
		DirtyRecordWrite(item);
	}
	BuildLog(item);
}

/* Return a BuildItem for each of the contracts, in the order in which they were built. */
List *
BuildContracts(List *contracts, bool allowDrop)
{
	List *items = BuildItems(contracts, allowDrop);

	BuildLockTargets(items);
	BuildMigrate(items);
	items = Schedule(items, false);
	foreach_ptr(BuildItem, item, items)
	{
		CHECK_FOR_INTERRUPTS();
		BuildFinish(item, DirtyUpstream(item));
	}
	return items;
}
