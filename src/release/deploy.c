/*
 * deploy.c
 *		Applying a blueprint: in the caller's transaction, or in several.
 *
 * A plain plan is made again under its locks, as that of one table is.  If it must commit its new
 * labels first, the rest is then planned anew.  An online plan is made once, and each of its
 * transactions takes its own locks; only a core that waits for copies is planned again.  Either
 * way, a call that is interrupted leaves a state from which the next call plans the rest.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "online/emptied.h"
#include "online/job.h"
#include "online/rewrite.h"
#include "plan/batch.h"
#include "plan/print.h"
#include "plan/script.h"
#include "release/deploy.h"
#include "release/history.h"
#include "release/release.h"
#include "release/resolve.h"
#include "release/schema_locks.h"
#include "run/commits.h"
#include "run/migration.h"
#include "run/runner.h"
#include "server/errors.h"
#include "server/locks.h"
#include "server/session.h"

#define TASK "deploy the blueprint"

/* How long a deployment sleeps before it looks again whether another has ended. */
#define POLL_MS 50

typedef struct Deployment
{
	const ReleaseRequest *request;
	bool commits;	  /* it may end its transaction */
	Release *release; /* as the last attempt planned it */
	Jsonb *previous;
	char *id;		   /* of its row in the history, once that is written */
	List *transaction; /* the Batches at hand */
	bool last;
	char *expectedRest; /* what must be left after the labels, if the script was reviewed */
} Deployment;

Release *
DeployCreateRelease(const ReleaseRequest *request)
{
	Release *release = ReleaseCreate(request->blueprint, request->options);

	release->policy = request->policy;
	release->strategy = request->strategy;
	return release;
}

static char *
Statements(List *batches)
{
	List *statements = NIL;

	foreach_ptr(Batch, batch, batches)
		statements = lappend(statements, batch->sql);
	return StringsJoin(statements, ";\n");
}

/*
 * The lines of a script that say something.  A file or a shell may have changed its line ends, or
 * dropped its last.
 */
static List *
Lines(const char *script)
{
	List *lines = NIL;

	while (*script != '\0')
	{
		size_t length = strcspn(script, "\r\n");

		if (length > 0)
			lines = lappend(lines, pnstrdup(script, length));
		script += Max(length, 1);
	}
	return lines;
}

static void
RequireScript(const char *expected, const char *script)
{
	List *wanted = Lines(strncmp(expected, "\xEF\xBB\xBF", 3) == 0 ? expected + 3 : expected);
	List *found = Lines(script);

	for (int i = 0; i < Max(list_length(wanted), list_length(found)); i++)
	{
		const char *a = i < list_length(wanted) ? list_nth(wanted, i) : "nothing more";
		const char *b = i < list_length(found) ? list_nth(found, i) : "nothing more";

		if (strcmp(a, b) != 0)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot " TASK ": its plan is not the expected script"),
				errdetail("Where the script has: %s\nthe plan now has: %s", a, b),
				errhint(
					"The database, the blueprint or the arguments have changed. Review the new result of reconcile.plan_all_sql."));
	}
}

/* Plan the release, and refuse it unless it is as the caller has allowed. */
static void
PlanRelease(Deployment *deployment)
{
	const ReleaseRequest *request = deployment->request;
	Release *release = deployment->release = DeployCreateRelease(request);

	ReleasePlan(release);
	MigrationCheckConsent(release->plan, TASK, &request->options);
	if (deployment->expectedRest != NULL)
		RequireScript(deployment->expectedRest, Statements(release->batches));
	else if (request->expectedScript != NULL)
		RequireScript(request->expectedScript, PlanScript(release->plan, release->batches));

	/* This takes a while, so it is done in the first attempt, which holds no lock yet. */
	if (deployment->previous == NULL && release->batches != NIL)
		deployment->previous = HistoryPrevious(release);
}

/* Run the Batches at hand, if the attempt has their locks. */
static void
RunTransaction(LockTrial *trial, void *arg)
{
	Deployment *deployment = arg;

	LockTrialTask(trial, TASK, deployment->request->options.lockTimeout);
	RunnerAttempt(trial, deployment->release->plan, BatchesSteps(deployment->transaction));
}

/* Plan, and run the first transaction of a plain plan or, if it cannot commit, all of it. */
static void
PlanAndRun(LockTrial *trial, void *arg)
{
	Deployment *deployment = arg;
	List *transactions;

	LockTrialTask(trial, TASK, deployment->request->options.lockTimeout);
	PlanRelease(deployment);
	transactions = BatchesByTransaction(deployment->release->batches);
	deployment->last = !deployment->commits || list_length(transactions) <= 1;
	deployment->transaction =
		deployment->last ? deployment->release->batches : linitial(transactions);
	RunTransaction(trial, deployment);
}

static void
Record(Deployment *deployment)
{
	if (deployment->id == NULL)
		deployment->id = HistoryBegin(deployment->release, deployment->previous);
	HistoryAdd(deployment->id, deployment->transaction, deployment->last);
}

static void
DeployPlain(Deployment *deployment)
{
	for (;;)
	{
		LockTrialRun(PlanAndRun, deployment);
		if (deployment->transaction != NIL || deployment->id != NULL)
			Record(deployment);
		if (deployment->last)
			return;
		if (deployment->request->expectedScript != NULL)
			deployment->expectedRest = Statements(
				list_copy_tail(deployment->release->batches, list_length(deployment->transaction)));
		CommitAndRest(0);
	}
}

static char *
CoreSql(const MigrationPlan *plan)
{
	List *statements = NIL;

	foreach_ptr(Step, step, EmptiedSteps(plan))
		statements = lappend(statements, StepScriptSql(step));
	return StringsJoin(statements, ";\n");
}

/*
 * The Planner for a rewrite.  The deployment goes on with its own plan afterwards, so only the
 * core counts.
 */
static MigrationPlan *
PlanAgain(void *arg)
{
	const Deployment *deployment = arg;
	Release *release = DeployCreateRelease(deployment->request);

	ReleasePlan(release);
	MigrationCheckConsent(release->plan, TASK, &deployment->request->options);
	if (deployment->request->expectedScript != NULL)
		RequireScript(CoreSql(deployment->release->plan), CoreSql(release->plan));
	return release->plan;
}

static void
RecordSwap(void *arg)
{
	Deployment *deployment = arg;

	HistoryAdd(deployment->id, deployment->transaction, false);
}

/*
 * Do what earlier calls have left to do after the swaps of the blueprint's tables.  Return whether
 * there was anything.
 */
static bool
FinishRewrites(const Deployment *deployment)
{
	bool found = false;

	foreach_ptr(Job, job, deployment->commits ? JobsIn(JOB_FINISHING) : NIL)
	{
		const ReleaseItem *item =
			get_rel_name(job->root) != NULL ? ItemOwning(deployment->release, job->root) : NULL;

		if (item == NULL || item->entry == NULL)
			continue;
		RelationRequireOwner(job->root);
		JobLock(job->root);
		RewriteFinish(TASK, job->root);
		JobUnlock(job->root);
		found = true;
	}
	return found;
}

static void
DeployOnline(Deployment *deployment, bool nested)
{
	const MigrationPlan *plan;
	List *transactions;
	List *preparing = NIL; /* the Batches that a rewrite runs before its swap */

	PlanRelease(deployment);
	if (FinishRewrites(deployment))
		PlanRelease(deployment);
	plan = deployment->release->plan;
	transactions = BatchesByTransaction(deployment->release->batches);
	CommitsRequirePossible(TASK, deployment->release->batches, deployment->commits, nested);
	foreach_ptr(List, transaction, transactions)
	{
		const Step *first = linitial(BatchesSteps(transaction));

		if (StepPreparesSwap(first))
		{
			preparing = list_concat(preparing, transaction);
			continue;
		}
		deployment->transaction = transaction;
		deployment->last = transaction == llast(transactions);
		if (deployment->id == NULL)
			deployment->id = HistoryBegin(deployment->release, deployment->previous);
		if (plan->copied != NIL && first->batch == plan->coreBatch)
		{
			deployment->transaction = list_concat(preparing, transaction);
			RewriteOnline(&(RewriteClient){TASK, PlanAgain, RecordSwap, deployment}, plan->copied);
			deployment->transaction = NIL;
		}
		else if (deployment->commits)
			CommitsRunTransaction(TASK, plan, transaction);
		else
			LockTrialRun(RunTransaction, deployment);
		Record(deployment);
		if (!deployment->last)
			CommitAndRest(0);
	}
}

/*
 * Say what to do about the two errors that come from the size of a release, or from its being one
 * transaction.
 */
NORETURN static void
Explain(ErrorData *error, const Deployment *deployment)
{
	if (error->sqlerrcode == ERRCODE_OUT_OF_MEMORY && error->hint != NULL &&
		strstr(error->hint, "max_locks_per_transaction") != NULL)
	{
		/*
		 * A table takes about this many locks, with its indexes, its TOAST table, its sequence and
		 * its types.
		 */
		int wanted = 16 * list_length(deployment->request->blueprint->entries) / MaxBackends + 1;

		error->message =
			pstrdup("cannot " TASK ": it needs more locks than the server has room for");
		error->hint = psprintf(
			"Raise max_locks_per_transaction from %d to %d and restart the server, or deploy the blueprint in parts.",
			max_locks_per_xact, Max(wanted, 2 * max_locks_per_xact));
	}
	else if (error->sqlerrcode == ERRCODE_UNSAFE_NEW_ENUM_VALUE_USAGE && !deployment->commits)
		error->hint = pstrdup(
			"A new label can be used only once it has committed. CALL reconcile.deploy does that, outside a transaction block.");
	ReThrowError(error);
}

static void
Run(Deployment *deployment, bool nested)
{
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		if (deployment->request->options.online)
			DeployOnline(deployment, nested);
		else
			DeployPlain(deployment);
	}
	PG_CATCH();
	{
		Explain(ErrorTake(context), deployment);
	}
	PG_END_TRY();
	if (deployment->id == NULL && deployment->request->options.strategy >= STRATEGY_ALTER)
		HistoryClose(deployment->release);
	foreach_ptr(ReleaseItem, item, deployment->release->items)
		if (item->comparison != NULL && item->options.strategy >= STRATEGY_ALTER &&
			(item->migration == NULL || !item->migration->replaces))
			MigrationNoticeUnmet(deployment->release->plan, item->sql, item->comparison);
	PlanAnnounce(deployment->release->plan);
}

/*
 * Apply the blueprint in the caller's transaction, all or nothing, and return the Release that has
 * run.
 */
Release *
DeployAtOnce(const ReleaseRequest *request)
{
	Deployment deployment = {request};
	int level = SessionPinLockTimeout(request->options.lockTimeout);

	ReleaseLockSchemas(DeployCreateRelease(request), false, true);
	SessionUnpin(level);
	Run(&deployment, true);
	return deployment.release;
}

/*
 * Apply the blueprint from a procedure that may commit.  It waits for another deployment without a
 * snapshot, because an index that the other builds concurrently would wait for that snapshot in
 * turn.
 */
void
DeployWithCommits(const ReleaseRequest *request)
{
	Deployment deployment = {request, true};
	const Release *release = DeployCreateRelease(request);
	bool nested = SPI_inside_nonatomic_context();

	while (!ReleaseLockSchemas(release, true, false))
		CommitAndRest(POLL_MS);
	Run(&deployment, nested);

	/* The last transaction commits after the call, and must keep the schemas until then. */
	ReleaseLockSchemas(release, false, true);
	ReleaseUnlockSchemas(release);
}
