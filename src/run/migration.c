/*
 * migration.c
 *		The migration of one table: comparing, planning and running it.
 *
 * The functions here take a bound schema and the relation's name as text.  Each finds the
 * relation and locks it for reading, which compare/ and migrate/ rely on, and waits no
 * longer than the options' lock timeout.  Comparing and previewing need no ownership;
 * migrating does.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compare/compare.h"
#include "compat.h"
#include "conform/late_views.h"
#include "migrate/objects/late_readers.h"
#include "plan/batch.h"
#include "run/migration.h"
#include "run/runner.h"
#include "schema/bind.h"
#include "server/session.h"

static void
NameRelation(void *relation)
{
	errcontext("comparing %s with the requested schema", (char *) relation);
}

/*
 * CompareTable, with the table's name in the context of any error.  The callback lives on
 * the stack, which is safe: whoever catches an error resets error_context_stack.
 */
static Comparison *
Compare(const NamedRelation *table, Schema *requested, const MigrationOptions *options)
{
	ErrorContextCallback context = {error_context_stack, NameRelation, table->sql};
	Comparison *comparison;

	error_context_stack = &context;
	comparison = CompareTable(table, requested, options->policy);
	error_context_stack = context.previous;
	return comparison;
}

/* Compare a relation, which may be missing, and leave it locked for reading. */
Comparison *
MigrationCompare(const char *relation, Schema *requested, const MigrationOptions *options)
{
	int level = SessionPinLockTimeout(options->lockTimeout);
	Comparison *comparison =
		Compare(RelationFind(relation, AccessShareLock, true), requested, options);

	SessionUnpin(level);
	return comparison;
}

/* Make an ordered plan that holds the steps of this one table. */
static Migration *
PlanAlone(const Comparison *comparison, const MigrationOptions *options)
{
	Migration *migration =
		StrategyPlan(PlanCreate(options->online, options->lockTimeout), comparison, options);

	if (migration->plan->steps != NIL && LateReadersAreAffected(comparison))
		LateReadersWarn(migration->plan, LateViewsAll(),
						(TableChange){comparison->table, comparison->table->sql,
									  comparison->actual->fields,
									  comparison->after->columns->fields});
	PlanOrder(migration->plan);
	return migration;
}

/*
 * Fill in the request's migration and batches, only to show them.  No lock is above ACCESS
 * SHARE, and consent to drops and rewrites is not checked.
 */
void
MigrationPreview(MigrationRequest *request)
{
	int level = SessionPinLockTimeout(request->options.lockTimeout);
	NamedRelation *table = RelationFind(request->relation, AccessShareLock, true);

	request->options.preview = true;
	request->migration =
		PlanAlone(Compare(table, request->requested, &request->options), &request->options);
	request->batches = PlanBatches(request->migration->plan);
	SessionUnpin(level);
	PlanAnnounce(request->migration->plan);
}

NORETURN static void
RefuseWithoutConsent(const char *task, const char *problem, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot %s: %s", task, problem), errhint("%s", hint));
}

/*
 * Refuse a plan that rewrites a table or loses data, unless the options allow that.  The task
 * completes "cannot ...".
 */
void
MigrationCheckConsent(const MigrationPlan *plan, const char *task, const MigrationOptions *options)
{
	List *drops = options->allowDrop ? NIL : PlanDrops(plan);

	foreach_ptr(Step, step, plan->steps)
		if (step->rewrite && !options->allowRewrite)
			RefuseWithoutConsent(
				step->task, psprintf("this would rewrite the table: %s", step->reason),
				"Pass allow_rewrite => true, when the table can be locked for that long.");
	if (drops != NIL)
		RefuseWithoutConsent(
			task, psprintf("this would lose data: %s", StringsJoin(drops, "; ")),
			"Pass allow_drop => true if that is intended. For a column with a new name, give the field \"renamedFrom\".");
}

/* Have the plan tell of the stated types and NOT NULLs that RELAXED leaves as they are. */
void
MigrationNoticeUnmet(MigrationPlan *plan, const char *subject, const Comparison *comparison)
{
	if (comparison->unmet != NIL)
		PlanNotice(
			plan, NOTICE,
			psprintf("RELAXED leaves %s wider than requested: %s", subject,
					 StringsJoin(comparison->unmet, "; ")),
			"The policy STRICT changes that, and also drops what the document does not list.");
}

/*
 * The Planner for a MigrationRequest.  It checks ownership and consent, so its plan is fit
 * to run.  The caller has set the lock timeout, by LockTrialTask.
 *
 * A document is bound anew in each attempt, because another migration may have created its
 * types in the meantime.
 */
MigrationPlan *
MigrationPlanner(void *arg)
{
	MigrationRequest *request = arg;
	const MigrationOptions *options = &request->options;
	NamedRelation *table = RelationFindOwned(request->relation, AccessShareLock);
	Schema *requested = request->requested;

	Assert(!options->preview);

	if (requested->document != NULL)
		requested = BindDocument(requested->document);
	request->migration = PlanAlone(Compare(table, requested, options), options);
	MigrationCheckConsent(request->migration->plan, psprintf("migrate %s", table->sql), options);
	if (request->standalone && options->strategy >= STRATEGY_ALTER && !request->migration->replaces)
		MigrationNoticeUnmet(request->migration->plan, table->sql, request->migration->comparison);
	request->migration->plan->hidesSql = !request->standalone;
	request->batches = PlanBatches(request->migration->plan);
	return request->migration->plan;
}

/* Migrate a table, all or nothing. */
void
MigrationApply(MigrationRequest *request)
{
	RunnerApply(psprintf("migrate %s", request->relation), request->options.lockTimeout,
				MigrationPlanner, request);
}
