/*
 * release.c
 *		Comparing and planning a whole blueprint.
 *
 * A plan is made in these stages, all inside a subtransaction that is rolled back:
 *
 * 1. resolve.c pairs the entries with what exists, and first_steps.c rehearses the renames.
 * 2. differences.c compares each entry with the catalog.  With no difference, the plan is done.
 * 3. affected.c finds what else the changes reach, and order.c puts all that in order.
 * 4. In a subtransaction of its own, future.c rehearses the new types, functions, views and table
 *    shapes, and table_steps.c hands each table to the planner for one table.
 * 5. With the old objects back in place, removal.c and creation.c add the steps for all but the
 *    tables.
 *
 * So the result names objects that do not exist any more when it is returned.  Its steps are
 * frozen, and hold only the OIDs of real relations.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "plan/batch.h"
#include "plan/print.h"
#include "release/affected.h"
#include "release/creation.h"
#include "release/differences.h"
#include "release/first_steps.h"
#include "release/future.h"
#include "release/groundwork.h"
#include "release/late_warnings.h"
#include "release/order.h"
#include "release/release.h"
#include "release/removal.h"
#include "release/resolve.h"
#include "release/schema_locks.h"
#include "release/table_steps.h"
#include "schema/catalog_objects.h"
#include "server/catalogs.h"
#include "server/json.h"
#include "server/rehearsal.h"
#include "server/session.h"

/*
 * Pin the settings for reading a blueprint.  A temporary table of the session must not hide one
 * that it lists.
 */
static int
Pin(const Release *release)
{
	int level = SessionPinLockTimeout(release->options.lockTimeout);

	if (release->contractOptions == NIL && release->path != NIL)
		SessionSet("search_path", psprintf("%s, pg_temp", namespace_search_path));
	return level;
}

/* Resolve and compare the blueprint for diff_all.  This works in a read-only transaction. */
void
ReleaseCompare(Release *release)
{
	int level = Pin(release);

	ResolveSchemas(release);
	ResolveRelationsAndTypes(release);
	ResolveTheRest(release);
	DifferencesFind(release);
	DifferencesComplete(release);
	SessionUnpin(level);
}

/* Under the strategies NEVER and FAIL, only say what differs. */
static void
Report(Release *release)
{
	List *lines = NIL;

	ReleaseCompare(release);
	foreach_ptr(ReleaseItem, item, OrderByName(release->items))
		if (item->comparison->required)
			lines =
				lappend(lines, psprintf("%s:\n%s", item->sql, CompareSummary(item->comparison)));
	if (lines != NIL)
		StrategyReport(release->options.strategy, "the database", StringsJoin(lines, "\n"));
}

/* Could the core of an online plan create or rename something that an index needs? */
static bool
NeedsCoreFirst(const Release *release)
{
	foreach_ptr(ReleaseItem, item, release->order)
		if (item->kind != ENTRY_TABLE && item->kind != ENTRY_VIEW && item->kind != ENTRY_SCHEMA &&
			(item->shaken || item->kind == ENTRY_COMPOSITE))
			return true;
	return release->plan->steps != NIL;
}

static void
PlanInFuture(void *arg)
{
	Release *release = arg;

	FutureRehearse(release);
	TableStepsPlan(release);
	foreach_ptr(Step, step, release->plan->steps)
		StepFreeze(step);
}

/*
 * Could a step use a new label?  The server allows that only once the label has committed.  A text
 * may name it, or a step that computes rows may produce it.
 */
static bool
UsesNewLabels(const Release *release)
{
	if (release->newLabels == NIL)
		return false;
	foreach_ptr(char, label, release->newLabels)
		foreach_ptr(char, literal, release->literals)
			if (strstr(literal, label) != NULL)
				return true;
	foreach_ptr(Step, step, release->plan->steps)
		if (step->rewrite || step->kind == STEP_BACKFILL || step->kind == STEP_REFRESH)
			return true;
	return false;
}

/* Take the stand-ins, which are gone, out of the steps' locks. */
static void
ForgetStandIns(const MigrationPlan *plan)
{
	foreach_ptr(Step, step, plan->steps)
	{
		List *locks = NIL;

		foreach_ptr(RelationLock, lock, step->locks)
			if (get_rel_name(lock->relid) != NULL)
				locks = lappend(locks, lock);
		step->locks = locks;
	}
}

/*
 * The name that a relation has after the release.  Only a column's sequence does not have it yet.
 */
static char *
FinalName(const MigrationPlan *plan, Oid relid)
{
	foreach_ptr(Step, step, get_rel_relkind(relid) == RELKIND_SEQUENCE ? plan->steps : NIL)
		foreach_ptr(Command, command,
					step->target.relid == relid && step->phase > PHASE_RELATIONS ? step->commands
																				 : NIL)
			if (command->kind == COMMAND_RENAME_TO)
				return NameQualify(get_rel_namespace(relid), command->text);
	return RelationSql(relid);
}

/* The batch's locks above ACCESS SHARE, as a JSON object of modes by table, view or sequence. */
static Jsonb *
LocksJson(const Release *release, const Batch *batch)
{
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	foreach_ptr(RelationLock, lock, PlanLocksOf(release->plan, batch->steps))
		if (CatalogKindOf(CatalogsAddress(RelationRelationId, lock->relid)) != ENTRY_OTHER ||
			get_rel_relkind(lock->relid) == RELKIND_FOREIGN_TABLE)
			JsonAddString(&json, FinalName(release->plan, lock->relid),
						  GetLockmodeName(DEFAULT_LOCKMETHOD, lock->mode));
	JsonEndObject(&json);
	return JsonFinish(&json);
}

/*
 * Require ownership of each existing object that has a step.  The runner relies on that: it queues
 * for strong locks before the server checks any right, and revokes a grant as its grantor.
 */
static void
RequireOwnership(const Release *release)
{
	StringMap *changed = StringMapCreate(0);

	foreach_ptr(Step, step, release->plan->steps)
		if (step->object != NULL)
			StringMapAdd(changed, step->object, step);
	foreach_ptr(ReleaseItem, item, release->items)
		if (ItemExists(item) && StringMapGet(changed, item->sql) != NULL)
			RehearsalRequireOwner(item->old.classId, item->old.objectId);
}

static void
PlanChanges(Release *release)
{
	MigrationPlan *plan = release->plan;

	FutureReadOld(release);
	OrderItems(release);
	plan->coreFirst = plan->online && NeedsCoreFirst(release);
	RehearsalRun(PlanInFuture, release);
	RemovalPlanEarly(release);
	CreationPlan(release);
	RemovalPlanLate(release);
	GroundworkPlan(release);
}

static void
PlanInRehearsal(void *arg)
{
	Release *release = arg;
	MigrationPlan *plan = release->plan;
	int level = Pin(release);

	/* Hide the notices of rehearsed statements, since the real ones will give them again. */
	if (client_min_messages < WARNING)
		SessionSet("client_min_messages", "warning");
	if (release->options.preview && !XactReadOnly)
		ReleaseLockSchemas(release, false, true);
	ResolveSchemas(release);
	FirstStepsCreate(release);
	ResolveRelationsAndTypes(release);
	FirstStepsRename(release);
	ResolveTheRest(release);
	FirstStepsTie(release);
	DifferencesFind(release);
	foreach_ptr(ReleaseItem, item, release->items)
		if (item->options.strategy < STRATEGY_ALTER && item->kind == ENTRY_TABLE &&
			item->unreadable == NULL)
			item->migration = StrategyPlan(plan, item->comparison, &item->options);
	if (AffectedFind(release))
		PlanChanges(release);
	if (!release->options.preview)
		RequireOwnership(release);
	LateWarningsPlan(release);
	ForgetStandIns(plan);
	PlanOrder(plan);
	plan->commitsLabels = UsesNewLabels(release);
	release->batches = PlanBatches(plan);
	foreach_ptr(Batch, batch, release->batches)
		release->locks = lappend(release->locks, LocksJson(release, batch));
	SessionUnpin(level);
}

/*
 * Fill in the release's plan, batches and locks and, if they are wanted, its findings.  No lock is
 * kept.
 */
void
ReleasePlan(Release *release)
{
	MigrationPlan *plan = PlanCreate(release->options.online, release->options.lockTimeout);

	release->plan = plan;
	plan->shared = true;
	plan->namesObjects = release->contractOptions == NIL;
	plan->coreBatch = plan->online ? PlanNewBatch(plan) : OWN_BATCH;
	plan->renameBatch = plan->online ? PlanNewBatch(plan) : OWN_BATCH;
	if (release->options.strategy >= STRATEGY_ALTER)
		RehearsalRun(PlanInRehearsal, release);
	else
	{
		Report(release);
		PlanOrder(plan);
	}
	if (release->skipped != NIL)
		PlanNotice(
			plan, NOTICE,
			psprintf("these are listed, but \"unmanaged\" matches them, so they are left alone: %s",
					 StringsJoin(release->skipped, ", ")),
			"Take them out of one of the two lists.");
	StringsSort(release->unheld);
	if (release->unheld != NIL && release->options.policy == MIGRATION_STRICT)
		PlanNotice(plan, NOTICE,
				   psprintf("no blueprint manages these, so they are left as they are: %s",
							StringsJoin(release->unheld, ", ")),
				   "Create and change them with SQL.");
}
