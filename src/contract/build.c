/*
 * build.c
 *		Migrating relations to their contracts, and writing the dirty targets.
 *
 * A build is all or nothing.  Each part of it runs as the contract's owner,
 * and keeps its locks only if it changed something.
 */
#include "postgres.h"

#include "access/table.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "conform/write.h"
#include "contract/build.h"
#include "migrate/apply.h"
#include "schema/applied.h"
#include "schema/catalog.h"
#include "server/query.h"

static int
CompareNames(const ListCell *a, const ListCell *b)
{
	return strcmp(((BuildItem *) lfirst(a))->contract->name.sql,
				  ((BuildItem *) lfirst(b))->contract->name.sql);
}

/* Two builds of a target take turns, so that only one finds it empty.  All lock in one order. */
static void
LockTargets(List *items)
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

/* An empty table under the name of a view or a partition would pass for it. */
static void
LeaveMissing(BuildItem *item)
{
	ereport(WARNING, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("%s is missing, and build cannot create it", item->contract->name.sql),
			errdetail("It was not a local table of its own when it was registered."),
			errhint("Create it, or register its document again to have a plain table."));
	item->reasons = list_make1("it is missing, and cannot be created");
}

typedef struct ItemAttempt
{
	LockTrial *trial;
	BuildItem *item;
} ItemAttempt;

static bool
Migrate(void *arg)
{
	LockTrial *trial = ((ItemAttempt *) arg)->trial;
	BuildItem *item = ((ItemAttempt *) arg)->item;
	Schema *requested = ContractSchema(item->contract);
	MigrationOptions *options = palloc(sizeof(MigrationOptions));

	item->policies = requested->policies;
	item->existed = OidIsValid(ContractRelation(item->contract, NoLock)->relid);
	if (!item->existed && !item->contract->creatable)
	{
		LeaveMissing(item);
		item->settled = true;
		return false;
	}
	*options = MigrationOptionsResolve(requested, NULL, NULL);
	options->allowDrop = item->allowDrop;
	options->exactOwner = true;
	options->fedByWrite = item->contract->source.sql != NULL;
	item->plan = MigrationAttempt(trial, item->contract->name.sql, requested, options);
	item->settled = item->plan->steps == NIL;
	return !item->settled && !LockTrialLacks(trial);
}

/* Say what the item's migration has done. */
static void
ReportMigration(BuildItem *item)
{
	const MigrationPlan *plan = item->plan;

	if (plan->steps == NIL)
	{
		if (plan->comparison->required)
			item->reasons = list_make1("it differs, but the strategy is NEVER");
		return;
	}
	PlanAnnounce(plan);
	if (!item->existed || plan->replaces)
		DirtyForgetWrites(item->contract);
	item->action = item->existed ? "migrated" : "created";
	foreach_ptr(Step, step, plan->steps)
		if (item->existed && !StringsContain(item->reasons, step->reason))
			item->reasons = lappend(item->reasons, step->reason);
	if (!item->existed)
		item->reasons = list_make1("it was missing");
}

/* A foreign key or a column's type may need a table that another contract has yet to provide. */
static bool
MayComeLater(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_UNDEFINED_TABLE ||
		   error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN ||
		   error->sqlerrcode == ERRCODE_UNDEFINED_OBJECT ||
		   error->sqlerrcode == ERRCODE_INVALID_FOREIGN_KEY;
}

/*
 * One attempt at all the migrations, so that their locks are taken together.  Once
 * a lock is lacking, the rest are only planned, to learn theirs; an error may then
 * be for want of a migration that has not run, so it waits for the next attempt.
 *
 * Those that lack a table are tried again, for as long as others get done.
 */
static void
MigrateAll(LockTrial *trial, void *arg)
{
	List *items = arg;

	while (items != NIL && !LockTrialLacks(trial))
	{
		List *waiting = NIL;
		ErrorData *first = NULL;

		foreach_ptr(BuildItem, item, items)
		{
			ErrorData *error =
				item->settled ? NULL
							  : ContractRun(item->contract, Migrate, &(ItemAttempt){trial, item});

			CHECK_FOR_INTERRUPTS();
			if (error == NULL || (LockTrialLacks(trial) && ErrorBlamesInput(error)))
				continue;
			if (!MayComeLater(error))
				ReThrowError(error);
			waiting = lappend(waiting, item);
			first = first != NULL ? first : error;
		}
		if (list_length(waiting) == list_length(items))
			ReThrowError(first);
		items = waiting;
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
 * Restricted mode refuses to defer a trigger, which would fire as the caller.
 * The statement runs as the caller, since it fires the caller's pending ones.
 */
static void
MakeTriggersImmediate(const Contract *contract)
{
	DeferralSearch search = {contract};

	ContractRunOrFail(contract, FindDeferrable, &search);
	if (search.found)
		QueryRunCommands("SET CONSTRAINTS ALL IMMEDIATE");
}

/* The target now holds finished values, so no later migration may run the contract's expressions on them. */
static void
MarkExpressions(const Contract *contract, Oid target)
{
	Schema *requested = ContractSchema(contract);
	FieldIndex *columns =
		FieldIndexCreate(CatalogColumns(target)->fields, requested->caseSensitive);

	foreach_ptr(Field, field, AppliedCanBeKept() ? requested->fields : NIL)
	{
		const Field *column = FieldIndexFind(columns, field->name);

		if (column != NULL && FieldIsComputed(field) && !AppliedTo(target, column->name, field))
			AppliedMark(target, column->name, AppliedExpression(field));
	}
}

static bool
WriteTarget(void *arg)
{
	BuildItem *item = arg;
	const Contract *contract = item->contract;
	WriteRequest request = {
		.target = contract->name.sql,
		.source = contract->source.sql,
		.mode = SettingResolve(SETTING_OUTPUT_MODE, NULL, &item->policies),
		.partition = contract->partition,
		.requested = contract->requested,
		.dateOrder = SettingValueName(SETTING_DATE_ORDER,
									  SettingResolve(SETTING_DATE_ORDER, NULL, &item->policies))};

	for (size_t i = 0; i < lengthof(request.arguments.policies); i++)
	{
		Setting setting = SETTING_OUTPUT_COLUMN_POLICY + i;

		request.arguments.policies[i] =
			pstrdup(SettingValueName(setting, SettingResolve(setting, NULL, &item->policies)));
	}

	/* Under this lock the table keeps its owner.  A missing one is not for the write to create. */
	WriteLockTarget(&request);
	ContractRelation(contract, NoLock);
	item->written = WriteRows(&request).written;
	MarkExpressions(contract, ContractRelation(contract, NoLock)->relid);
	item->action = "written";
	return true;
}

/* Return a BuildItem for each of the contracts, in the order in which they were built. */
List *
BuildContracts(List *contracts, bool allowDrop)
{
	StringMap *seen = StringMapCreate(list_length(contracts));
	List *items = NIL;

	foreach_ptr(Contract, contract, contracts)
	{
		BuildItem *item = palloc(sizeof(BuildItem));

		*item = (BuildItem){.contract = contract, .allowDrop = allowDrop, .action = "skipped"};
		if (StringMapAdd(seen, contract->name.sql, item) == NULL)
			items = lappend(items, item);
	}
	LockTargets(items);
	LockTrialRun(MigrateAll, items);
	foreach_ptr(BuildItem, item, items)
		if (item->plan != NULL)
			ReportMigration(item);

	items = Schedule(items);
	foreach_ptr(BuildItem, item, items)
	{
		CHECK_FOR_INTERRUPTS();
		if (item->contract->source.sql != NULL)
			DirtyDecide(item);
		else if (item->reasons == NIL)
			item->reasons = list_make1("it needs no migration");
		if (!item->dirty)
			continue;
		MakeTriggersImmediate(item->contract);
		ContractRunOrFail(item->contract, WriteTarget, item);
		DirtyRecordWrite(item);
	}
	return items;
}
