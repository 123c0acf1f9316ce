/*
 * build_migrate.c
 *		The first half of a build: migrating every relation to its contract.
 *
 * The contracts of one owner and search_path are planned as one release, and run as that owner.
 * So their tables may refer to each other in any way.  The locks of all such groups are taken in
 * one trial, so a build deadlocks with no reader.
 *
 * The trial repeats its attempt until it has all the locks, and rolls back each one that
 * does not.  The BuildItems are in the caller's memory, which those rollbacks leave alone.
 * Results are reported only after the last attempt.
 *
 * A blueprint's contract is deployed before all that, as migrate_all does it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "contract/build_item.h"
#include "contract/build_migrate.h"
#include "contract/dirty.h"
#include "contract/prerequisites.h"
#include "contract/store.h"
#include "contract/verify.h"
#include "migrate/options.h"
#include "plan/batch.h"
#include "plan/plan.h"
#include "release/deploy.h"
#include "release/item.h"
#include "release/release.h"
#include "release/resolve.h"
#include "run/migration.h"
#include "run/runner.h"
#include "schema/blueprint.h"
#include "server/locks.h"
#include "server/strings.h"

/*
 * Warn of a missing relation that was registered as something other than a plain table,
 * such as a view or a partition.  It is not created, because an empty table would be
 * mistaken for it.
 */
static void
LeaveMissing(BuildItem *item)
{
	ereport(WARNING, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("%s is missing, and build cannot create it", item->contract->name.sql),
			errdetail("It was not a local table of its own when it was registered."),
			errhint("Create it, or register its document again to have a plain table."));
	item->reasons = list_make1("it is missing, and cannot be created");
	item->leftMissing = true;
}

/* BuildItems that are planned together. */
typedef struct Group
{
	List *items;
	const Contract *contract; /* of the first; the others have the same owner and search_path */
	MigrationOptions options;
	LockTrial *trial;
	Release *release; /* as of the last attempt */
	bool settled;	  /* an attempt has found that nothing is to be done */
} Group;

static MigrationOptions *
OptionsOf(BuildItem *item)
{
	Schema *requested = ContractSchema(item->contract);
	MigrationOptions *options = palloc(sizeof(MigrationOptions));

	item->policies = requested->policies;
	*options = MigrationOptionsResolve(requested, NULL, NULL);
	options->allowDrop = item->allowDrop;
	options->fedByWrite = item->contract->source.sql != NULL;
	return options;
}

/*
 * The group's contracts as a blueprint.  This checks the owner of each table, or locks the name of
 * a missing one.
 */
static Release *
ReleaseOf(const Group *group)
{
	Blueprint *blueprint = BlueprintMake();
	MigrationOptions shared = group->options;
	List *options = NIL;
	Release *release;

	foreach_ptr(BuildItem, item, group->items)
	{
		const Contract *contract = item->contract;

		if (!item->leftMissing && !contract->creatable &&
			!OidIsValid(ContractRelation(contract, NoLock)->relid))
			LeaveMissing(item);
		if (item->leftMissing)
			continue;
		RelationFindOrLockName(contract->name.sql);
		item->existed = OidIsValid(ContractRelation(contract, NoLock)->relid);
		BlueprintAddTable(blueprint, contract->name.sql, contract->requested);
		options = lappend(options, OptionsOf(item));
	}
	shared.strategy = STRATEGY_ALTER;
	release = ReleaseCreate(blueprint, shared);
	release->contractOptions = options;
	return release;
}

/* The words that complete "cannot ...": the tables that the plan changes or, without one, all. */
static char *
Task(const Group *group, const Release *release)
{
	List *names = NIL;

	foreach_ptr(BuildItem, item, group->items)
	{
		const ReleaseItem *table = release != NULL
									   ? ItemListed(release, item->contract->name.schema,
													item->contract->name.table, false)
									   : NULL;

		if (release == NULL || (table != NULL && table->comparison->required))
			names = lappend(names, item->contract->name.sql);
	}
	return psprintf("migrate %s", StringsJoin(names, ", "));
}

/*
 * Plan one group's migration, and run it if the attempt has all its locks.  This runs under
 * ContractRun.  Return whether it has changed something, so that its subtransaction is
 * kept.
 */
static bool
Migrate(void *arg)
{
	Group *group = arg;
	LockTrial *trial = group->trial;
	MigrationPlan *plan;

	LockTrialTask(trial, Task(group, NULL), group->options.lockTimeout);
	group->release = ReleaseOf(group);
	ReleasePlan(group->release);
	plan = group->release->plan;
	MigrationCheckConsent(plan, Task(group, group->release), &group->options);

	/*
	 * Later attempts skip a settled group.  An empty plan settles it only if no lock is lacking,
	 * since otherwise the migrations before it have not run, and may yet change its tables.  The
	 * strategy NEVER should warn only once.
	 */
	group->settled =
		plan->steps == NIL && (!LockTrialLacks(trial) || group->options.strategy == STRATEGY_NEVER);
	LockTrialTask(trial, Task(group, group->release), group->options.lockTimeout);
	RunnerAttempt(trial, plan, plan->steps);
	return plan->steps != NIL && !LockTrialLacks(trial);
}

/* Could the error be because an earlier migration has not run, and not about a lock or resource? */
static bool
IsRefusal(const ErrorData *error)
{
	return ErrorBlamesInput(error) || error->sqlerrcode == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST ||
		   error->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
}

/*
 * One attempt at all the migrations.  Once a lock is lacking, the rest are only
 * planned, to learn theirs.  They then see tables that have not been migrated yet,
 * so a refusal counts only in the attempt that has all its locks.
 */
static void
MigrateAll(LockTrial *trial, void *groups)
{
	foreach_ptr(Group, group, (List *) groups)
	{
		ErrorData *error;

		group->trial = trial;
		error = group->settled ? NULL : ContractRun(group->contract, Migrate, group);

		CHECK_FOR_INTERRUPTS();
		if (error != NULL && !(LockTrialLacks(trial) && IsRefusal(error)))
			ReThrowError(error);
	}
}

/*
 * Record what the item's migration has done.  If it made a new table, forget the writes to
 * the old one.
 */
static void
Report(const Release *release, BuildItem *item)
{
	const ReleaseItem *table =
		ItemListed(release, item->contract->name.schema, item->contract->name.table, false);
	int changed = 0;

	if (!table->comparison->required && table->renamedFields == NIL && !table->affected)
		return;
	if (table->options.strategy == STRATEGY_NEVER)
	{
		item->reasons = list_make1("it differs, but the strategy is NEVER");
		return;
	}
	foreach_ptr(ReleaseItem, other, release->order)
		changed += other->kind == ENTRY_TABLE;

	/* The steps for views and types are the table's too, if it is the only one. */
	foreach_ptr(Batch, batch, release->batches)
		if ((changed == 1 || StringsSame(batch->object, table->sql)) &&
			!StringsContain(item->reasons, batch->reason))
			item->reasons = lappend(item->reasons, batch->reason);
	if (item->reasons == NIL)
		return;
	if (!item->existed || table->migration->replaces)
		DirtyForgetWrites(item->contract);
	item->action = item->existed ? "migrated" : "created";
	if (!item->existed)
		item->reasons = list_make1("it was missing");
}

/* Can the item join the group?  One whose strategy changes nothing stays alone. */
static bool
Fits(const Group *group, const BuildItem *item, const MigrationOptions *options)
{
	return strcmp(group->contract->owner, item->contract->owner) == 0 &&
		   strcmp(group->contract->searchPath, item->contract->searchPath) == 0 &&
		   group->options.lockTimeout == options->lockTimeout &&
		   Min(group->options.strategy, options->strategy) >= STRATEGY_ALTER;
}

/*
 * Put each item into the first Group that fits, and that does not come before one of its
 * prerequisites.
 */
static List *
Groups(List *items)
{
	List *groups = NIL;

	foreach_ptr(BuildItem, item, PrerequisitesFirst(items))
	{
		const MigrationOptions *options = OptionsOf(item);
		Group *group;

		item->group = 1;
		foreach_ptr(BuildItem, prerequisite, item->prerequisites)
			item->group = Max(item->group, prerequisite->group);
		while (item->group <= list_length(groups) &&
			   !Fits(list_nth(groups, item->group - 1), item, options))
			item->group++;
		if (item->group > list_length(groups))
		{
			group = palloc(sizeof(Group));
			*group = (Group){NIL, item->contract, *options};
			groups = lappend(groups, group);
		}
		group = list_nth(groups, item->group - 1);
		group->items = lappend(group->items, item);
	}
	return groups;
}

/*
 * Fail if the deployment has changed a table against its own contract.  The next migration would
 * undo that, so each build would drop and create the table or a column.  This is not for a table
 * that the deployment has created: its own contract may just add to that.
 */
static void
RefuseConflict(const Contract *blueprint, const ReleaseItem *table)
{
	ContractName name = ContractNameMake(table->schema, table->name);
	const Contract *own = StoreFindByName(&name);

	if (own != NULL && !VerifyContract(own, false).passed)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("contract \"%s\" and the contract of %s ask for different things",
				   blueprint->name.sql, name.sql),
			errhint(
				"Register one of them again, or list the table under the blueprint's \"unmanaged\"."));
}

static bool
Deploy(void *arg)
{
	BuildItem *item = arg;
	ReleaseRequest request = {ContractBlueprint(item->contract, false)};
	const Release *release;
	List *batches;

	request.options = MigrationOptionsResolve(request.blueprint->shared, NULL, NULL);
	request.options.allowDrop = item->allowDrop;
	release = DeployAtOnce(&request);
	batches = release->batches;
	if (batches == NIL && request.options.strategy == STRATEGY_NEVER)
		item->reasons = list_make1("the strategy is NEVER");
	if (batches == NIL)
		return false;
	foreach_ptr(ReleaseItem, table, release->items)
		if (table->kind == ENTRY_TABLE && ItemExists(table) && table->comparison != NULL &&
			table->comparison->required)
			RefuseConflict(item->contract, table);
	item->action = "migrated";
	item->reasons = list_make1(psprintf("a deployment of %d %s", list_length(batches),
										list_length(batches) == 1 ? "step" : "steps"));
	return true;
}

/* Migrate the relations of the BuildItems, and set each item's policies, action and reasons. */
void
BuildMigrate(List *items)
{
	List *tables = NIL;
	List *groups;

	foreach_ptr(BuildItem, item, items)
	{
		if (ContractIsBlueprint(item->contract))
			ContractRunOrFail(item->contract, Deploy, item);
		else
			tables = lappend(tables, item);
	}
	groups = Groups(tables);
	LockTrialRun(MigrateAll, groups);
	foreach_ptr(Group, group, groups)
	{
		PlanAnnounce(group->release->plan);
		foreach_ptr(BuildItem, item, group->items)
			if (!item->leftMissing)
				Report(group->release, item);
	}
}

static bool
PlanWithOthers(void *arg)
{
	const Contract *draft = arg;
	BuildItem own = {.contract = arg};
	Group group = {list_make1(&own), draft, *OptionsOf(&own)};

	foreach_ptr(Contract, other, StoreList())
	{
		BuildItem *item = palloc0(sizeof(BuildItem));

		item->contract = other;
		if (strcmp(other->name.sql, draft->name.sql) != 0 && other->creatable &&
			!ContractIsBlueprint(other) && Fits(&group, item, OptionsOf(item)))
			group.items = lappend(group.items, item);
	}
	group.options.preview = true;
	ReleasePlan(ReleaseOf(&group));
	return false;
}

/*
 * Could a build plan this contract, which is not stored yet, together with its owner's others?
 * This runs under ContractRun.
 */
bool
BuildCanPlan(Contract *draft)
{
	ErrorData *error = ErrorCatch(PlanWithOthers, draft);

	if (error != NULL && !IsRefusal(error))
		ReThrowError(error);
	return error == NULL;
}
