/*
 * commits.c
 *		Running work that commits as it goes, beside other sessions' traffic.
 *
 * A session that waits for a strong lock stops everyone who comes after it.  So each transaction
 * here waits only for a moment.  If a lock is busy, it gives up all that it holds, rests, and
 * tries again, for as long as it takes.  statement_timeout or a cancel ends that.
 *
 * The caller is a procedure that may commit, and its memory context outlives a transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "tcop/pquery.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "plan/batch.h"
#include "run/commits.h"
#include "run/runner.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/session.h"

/* The longest that a writer can queue behind one try, and the rest between two tries. */
#define LOCK_WAIT_MS 50
#define REST_MS 200

/*
 * The server cancels an autovacuum that is in the way only once a session has waited for
 * deadlock_timeout.
 */
#define DEADLOCK_TIMEOUT "40ms"

/* How often a long call says what it is doing. */
#define NOTICE_INTERVAL_MS 10000

/*
 * Commit, rest for so many milliseconds without a snapshot, and go on in a new transaction.  That
 * is READ COMMITTED, since a serializable one could make others' transactions fail.
 */
void
CommitAndRest(int milliseconds)
{
	QueryCommit();
	(void) set_config_option("transaction_isolation", "read committed", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_LOCAL, true, 0, false);
	if (milliseconds > 0)
	{
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
	}
	CHECK_FOR_INTERRUPTS();
	EnsurePortalSnapshotExists();
}

/*
 * Is another notice of progress due?  *last is when the previous one was given, or the work began.
 */
bool
CommitsNoticeDue(TimestampTz *last)
{
	if (!TimestampDifferenceExceeds(*last, GetCurrentTimestamp(), NOTICE_INTERVAL_MS))
		return false;
	*last = GetCurrentTimestamp();
	return true;
}

typedef struct BriefTrial
{
	const char *task;
	LockTrialAttempt attempt;
	void *arg;
} BriefTrial;

static void
AttemptBriefly(LockTrial *trial, void *arg)
{
	const BriefTrial *brief = arg;

	LockTrialTask(trial, brief->task, LOCK_WAIT_MS);
	brief->attempt(trial, brief->arg);
}

static bool
RunBriefly(void *arg)
{
	int level = NewGUCNestLevel();

	SessionSetPrivileged("deadlock_timeout", DEADLOCK_TIMEOUT);
	LockTrialRun(AttemptBriefly, arg);
	SessionUnpin(level);
	return true;
}

/*
 * Run a lock trial with a short wait, in a subtransaction.  Return NULL if it has done its work,
 * and otherwise its error.
 */
ErrorData *
CommitsTry(const char *task, LockTrialAttempt attempt, void *arg)
{
	return ErrorCatch(RunBriefly, &(BriefTrial){task, attempt, arg});
}

/* After an error of CommitsTry: if a lock was busy, rest and return true. */
bool
CommitsGiveWay(const ErrorData *error, const char *task, TimestampTz *lastNotice)
{
	if (error == NULL || (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
						  error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED))
		return false;
	if (CommitsNoticeDue(lastNotice))
		ereport(NOTICE, errmsg("still waiting for a lock to %s", task),
				error->detail != NULL ? errdetail_internal("%s", error->detail) : 0);
	CommitAndRest(REST_MS);
	return true;
}

/*
 * Refuse an online plan in a place where it cannot commit.  The server commits inside a concurrent
 * step, which it cannot do if the call is nested.
 */
void
CommitsRequirePossible(const char *task, List *batches, bool mayCommit, bool nested)
{
	bool concurrent = false;

	foreach_ptr(Batch, batch, batches)
		concurrent |= !batch->transactional;
	if ((!mayCommit && (concurrent || list_length(BatchesByTransaction(batches)) > 1)) ||
		(concurrent && nested))
		CommitsRefuse(task);
}

NORETURN void
CommitsRefuse(const char *task)
{
	ereport(
		ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
		errmsg("cannot %s online here: its steps must commit one by one", task),
		errhint(
			"Send the CALL as a statement of its own, outside any transaction block, function or DO."));
}

typedef struct Transaction
{
	const MigrationPlan *plan;
	List *steps;
} Transaction;

static void
AttemptTransaction(LockTrial *trial, void *arg)
{
	const Transaction *transaction = arg;

	RunnerAttempt(trial, transaction->plan, transaction->steps);
}

/* Run the Batches of one transaction of an online plan.  The caller commits it. */
void
CommitsRunTransaction(const char *task, const MigrationPlan *plan, List *batches)
{
	Transaction transaction = {plan, BatchesSteps(batches)};
	TimestampTz lastNotice = GetCurrentTimestamp();
	ErrorData *error;

	if (!((Batch *) linitial(batches))->transactional)
	{
		QueryCommit();
		RunnerConcurrently(linitial(transaction.steps));
		CommitAndRest(0);
		return;
	}
	do
		error = CommitsTry(task, AttemptTransaction, &transaction);
	while (CommitsGiveWay(error, task, &lastNotice));
	if (error != NULL)
		ReThrowError(error);
}
