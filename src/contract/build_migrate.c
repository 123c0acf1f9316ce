/*
 * build_migrate.c
 *		The first half of a build: migrating every relation to its contract.
 *
 * Each relation has a plan of its own, made and run as its contract's owner.  But the
 * locks of all are taken in one trial, so a build deadlocks with no reader.
 *
 * The trial repeats its attempt until it has all the locks, and rolls back each one that
 * does not.  The BuildItems are in the caller's memory, which those rollbacks leave alone.
 * Results are reported only after the last attempt.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "contract/build_item.h"
#include "contract/build_migrate.h"
#include "contract/contract.h"
#include "contract/dirty.h"
#include "contract/prerequisites.h"
#include "migrate/options.h"
#include "migrate/table/strategy.h"
#include "plan/batch.h"
#include "plan/plan.h"
#include "run/migration.h"
#include "run/runner.h"
#include "schema/schema.h"
#include "server/errors.h"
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
}

typedef struct ItemAttempt
{
	LockTrial *trial;
	BuildItem *item;
} ItemAttempt;

/*
 * Plan one item's migration, and run it if the attempt has all its locks.  This runs under
 * ContractRun.  Return whether it has changed something, so that its subtransaction is
 * kept.
 */
static bool
Migrate(void *arg)
{
	LockTrial *trial = ((ItemAttempt *) arg)->trial;
	BuildItem *item = ((ItemAttempt *) arg)->item;
	const Contract *contract = item->contract;
	Schema *requested = ContractSchema(contract);
	MigrationRequest *request;
	MigrationPlan *plan;

	item->policies = requested->policies;
	item->existed = OidIsValid(ContractRelation(contract, NoLock)->relid);
	if (!item->existed && !contract->creatable)
	{
		LeaveMissing(item);
		item->settled = true;
		return false;
	}

	request = item->request = palloc0(sizeof(MigrationRequest));
	*request = (MigrationRequest){contract->name.sql, requested,
								  MigrationOptionsResolve(requested, NULL, NULL)};
	request->options.allowDrop = item->allowDrop;
	request->options.exactOwner = true;
	request->options.fedByWrite = contract->source.sql != NULL;
	LockTrialTask(trial, psprintf("migrate %s", request->relation), request->options.lockTimeout);
	plan = MigrationPlanner(request);

	/*
	 * Later attempts skip a settled item.  An empty plan settles it only if no lock is lacking,
	 * since otherwise the migrations before it have not run, and may yet change the table.  An
	 * empty plan despite a required change means the strategy NEVER, which should warn only
	 * once.
	 */
	item->settled =
		plan->steps == NIL && (!LockTrialLacks(trial) || request->migration->comparison->required);
	RunnerAttempt(trial, plan);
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
MigrateAll(LockTrial *trial, void *items)
{
	foreach_ptr(BuildItem, item, (List *) items)
	{
		ErrorData *error = item->settled
							   ? NULL
							   : ContractRun(item->contract, Migrate, &(ItemAttempt){trial, item});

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
Report(BuildItem *item)
{
	const Migration *migration = item->request->migration;

	if (migration->plan->steps == NIL)
	{
		if (migration->comparison->required)
			item->reasons = list_make1("it differs, but the strategy is NEVER");
		return;
	}
	PlanAnnounce(migration->plan);
	if (!item->existed || migration->replaces)
		DirtyForgetWrites(item->contract);
	item->action = item->existed ? "migrated" : "created";
	if (!item->existed)
		item->reasons = list_make1("it was missing");
	foreach_ptr(Batch, batch, item->existed ? item->request->batches : NIL)
		if (!StringsContain(item->reasons, batch->reason))
			item->reasons = lappend(item->reasons, batch->reason);
}

/* Migrate the relations of the BuildItems, and set each item's policies, action and reasons. */
void
BuildMigrate(List *items)
{
	LockTrialRun(MigrateAll, PrerequisitesFirst(items));
	foreach_ptr(BuildItem, item, items)
		if (item->request != NULL)
			Report(item);
}
