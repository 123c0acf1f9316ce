/*
 * rewrite.c
 *		Taking an online rewrite through its phases, each step in a transaction of its own.
 *
 * 1. Under a brief lock, the plan is tried on the emptied tables and rolled back.  That gives a
 *    Mapping for each table or partition, which then gets a shadow, and a log of its writes.
 * 2. The rows are copied in batches, and the shadows catch up once, which removes any duplicates.
 * 3. The shadows' indexes are built.
 * 4. They catch up until little is left, and no snapshot is older than that work allows; see
 *    backdate.c.
 * 5. Under a brief lock they catch up a last time, the plan runs on the emptied tables, and those
 *    get the shadows' files.
 * 6. Materialized views are filled, the tables are analyzed, and doubtful foreign keys are
 *    validated.
 *
 * Until the end of 5 the tables are as they were.  Every step first checks the fingerprints.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "commands/sequence.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "online/backdate.h"
#include "online/capture.h"
#include "online/emptied.h"
#include "online/evaluator.h"
#include "online/exchange.h"
#include "online/helpers.h"
#include "online/job.h"
#include "online/keys.h"
#include "online/mapping.h"
#include "online/rewrite.h"
#include "online/rows.h"
#include "online/shadow.h"
#include "online/start.h"
#include "online/writer.h"
#include "plan/print.h"
#include "run/commits.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/relation.h"
#include "server/role.h"
#include "server/session.h"

/*
 * The swap is tried once a round of catching up has had no more writes than this, or after so many
 * rounds.
 */
#define FEW_WRITES 100
#define MAX_ROUNDS 20

/* With this many writes, as after a bulk statement, the swap gives its locks up again. */
#define TOO_MANY_WRITES 2000

/* A round with this many writes is not backdated, since its notes are kept in memory. */
#define TOO_MANY_TO_BACKDATE 25000

/* The rest between two rounds while old snapshots are waited for. */
#define WAIT_MS 50

typedef struct Rewrite
{
	const RewriteClient *client;
	List *roots;
	TimestampTz lastNotice;
	MigrationPlan *plan; /* of the try at hand */
	Emptied learned;

	/* What the step at hand works on. */
	const Mapping *mapping;
	int64 pages;
	int index;
	Oid finishing;

	/* The latest round of catching up. */
	Backdating *backdating; /* NULL if it is not backdated */
	List *keys;				/* the foreign keys that the round checks on the shadows */
	int writes;
	TransactionId xid;

	List *refreshing; /* OIDs of the materialized views that the session has locked */
} Rewrite;

NORETURN static void
RefuseChanged(const Rewrite *rewrite)
{
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg(
			"cannot %s: a table, or what its new rows need, has been altered or truncated meanwhile",
			rewrite->client->task),
		errhint("Repeat the call, which starts again, or call reconcile.abort_online."));
}

/* Lock the table for reading, make sure that its shadow still fits, and return its Job. */
static Job *
RequireUnchanged(const Rewrite *rewrite, const Mapping *mapping)
{
	Job *job = JobRead(mapping->relid);

	if (job == NULL || strcmp(ShadowFingerprint(mapping), job->fingerprint) != 0)
		RefuseChanged(rewrite);
	return job;
}

/*
 * Run one step and commit it, or return false after a rest if a lock was busy.  What the step
 * allocates is freed, unless it has succeeded and is to be kept.  An error is recorded in the
 * jobs.
 */
static bool
Try(Rewrite *rewrite, LockTrialAttempt step, bool keep)
{
	MemoryContext own = AllocSetContextCreate(CurrentMemoryContext, "reconcile online step",
											  ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(own);
	ErrorData *error;

	rewrite->plan = NULL;
	error = CommitsTry(rewrite->client->task, step, rewrite);
	if (error == NULL)
		CommitAndRest(0);
	else if (!CommitsGiveWay(error, rewrite->client->task, &rewrite->lastNotice))
	{
		foreach_oid(root, error->sqlerrcode != ERRCODE_QUERY_CANCELED ? rewrite->roots : NIL)
			JobNoteProblem(root, error->message);
		CommitAndRest(0);
		ReThrowError(error);
	}
	MemoryContextSwitchTo(outer);
	if (error != NULL || !keep)
		MemoryContextDelete(own);
	return error == NULL;
}

static void
Do(Rewrite *rewrite, LockTrialAttempt step, bool keep)
{
	while (!Try(rewrite, step, keep))
		continue;
}

static void
Replan(Rewrite *rewrite)
{
	rewrite->plan = rewrite->client->planner(rewrite->client->arg);
	if (!equal(rewrite->plan->copied, rewrite->roots))
		RefuseChanged(rewrite);
}

/*
 * Ask for the locks of the swap, and return whether the attempt has them all.  The plan is made
 * only in the first attempt of a Try, which holds no lock yet, so planning blocks nobody.
 */
static bool
LockForSwap(LockTrial *trial, Rewrite *rewrite)
{
	if (rewrite->plan == NULL)
		Replan(rewrite);
	foreach_ptr(RelationLock, lock, PlanLocks(rewrite->plan, EmptiedSteps(rewrite->plan)))
		LockTrialWant(trial, lock->relid, lock->mode);
	foreach_oid(root, rewrite->roots)
		StartWantLocks(trial, root);
	return !LockTrialLacks(trial);
}

static void
Begin(LockTrial *trial, void *arg)
{
	Rewrite *rewrite = arg;
	const MigrationPlan *plan;
	List *undo;

	if (!LockForSwap(trial, rewrite))
		return;
	undo = StartGroundwork(trial, rewrite->plan);
	if (LockTrialLacks(trial))
	{
		rewrite->plan = NULL;
		return;
	}

	/* The swap's plan will find the new types in place, and this one must be the same. */
	plan = undo != NIL ? rewrite->client->planner(rewrite->client->arg) : rewrite->plan;
	rewrite->learned = StartLearn(plan);
	foreach_oid(root, rewrite->roots)
		StartJobs(root, rewrite->learned.mappings, undo);
}

static void
CopyBatch(LockTrial *trial, void *arg)
{
	Rewrite *rewrite = arg;
	Job *job = RequireUnchanged(rewrite, rewrite->mapping);
	Work work = {rewrite->mapping, RegisterSnapshot(GetLatestSnapshot()),
				 .progress.numbered = job->numbered};
	int64 end;

	/* The rows on later pages are in the log. */
	if (rewrite->pages < 0)
	{
		Relation table = table_open(job->relid, NoLock);

		rewrite->pages = RelationGetNumberOfBlocks(table);
		table_close(table, NoLock);
	}
	end = Min(job->nextPage + onlineBatchPages, rewrite->pages);
	if (job->phase == JOB_COPYING)
	{
		job->rowsDone += RowsCopy(&work, (BlockNumber) job->nextPage, (BlockNumber) end);
		job->nextPage = end;
		job->numbered = work.progress.numbered;
		job->phase = end < rewrite->pages ? JOB_COPYING : JOB_INDEXING;
		job->rowsTotal = end < rewrite->pages ? Max(job->rowsTotal, job->rowsDone) : job->rowsDone;
		JobSave(job);
	}
	UnregisterSnapshot(work.snapshot);
	if (job->phase != JOB_COPYING)
		rewrite->mapping = NULL;
	else if (CommitsNoticeDue(&rewrite->lastNotice))
		ereport(NOTICE,
				errmsg("copied " INT64_FORMAT " rows of %s, %d%% of its pages", job->rowsDone,
					   RelationSql(job->relid), (int) (100 * end / rewrite->pages)));
}

static void
BuildIndex(LockTrial *trial, void *arg)
{
	Rewrite *rewrite = arg;
	const Mapping *mapping = rewrite->mapping;
	Job *job = RequireUnchanged(rewrite, mapping);

	if (rewrite->index == list_length(mapping->indexes))
	{
		job->phase = JOB_CATCHING_UP;
		JobSave(job);
	}
	else if (!OidIsValid(HelperFind(mapping->relid, HelperIndexPurpose(rewrite->index))))
	{
		ShadowBuildIndex(mapping, rewrite->index);
		if (CommitsNoticeDue(&rewrite->lastNotice))
			ereport(NOTICE, errmsg("built %d of the %d indexes of %s", rewrite->index + 1,
								   list_length(mapping->indexes), RelationSql(mapping->relid)));
	}
}

/*
 * Let all shadows catch up with one snapshot.  Return false, with nothing done, if that sees so
 * many writes.
 */
static bool
CatchUpBelow(Rewrite *rewrite, int limit)
{
	List *mappings = rewrite->learned.mappings;
	Snapshot snapshot;
	List *behind = NIL;

	foreach_ptr(Mapping, mapping, mappings)
		RequireUnchanged(rewrite, mapping);
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	rewrite->writes = 0;
	foreach_ptr(Mapping, mapping, mappings)
	{
		int writes = CaptureCount(mapping->relid, snapshot, Min(limit, TOO_MANY_TO_BACKDATE));

		rewrite->writes += writes;
		if (writes > 0)
			behind = lappend(behind, mapping);
	}
	foreach_ptr(Mapping, mapping, rewrite->writes < limit ? behind : NIL)
	{
		Job *job = JobRead(mapping->relid);
		Work work = {mapping, snapshot, rewrite->backdating, .progress.numbered = job->numbered};

		RowsCatchUp(&work);
		job->numbered = work.progress.numbered;
		JobSave(job);
	}
	CommandCounterIncrement();
	snapshot->curcid = GetCurrentCommandId(false);
	KeysCheck(rewrite->keys, mappings, snapshot);
	UnregisterSnapshot(snapshot);
	return rewrite->writes < limit;
}

static void
CatchUp(LockTrial *trial, void *arg)
{
	Rewrite *rewrite = arg;

	if (rewrite->backdating != NULL)
		BackdateForget(rewrite->backdating, 0);
	if (rewrite->backdating == NULL || !CatchUpBelow(rewrite, TOO_MANY_TO_BACKDATE))
	{
		rewrite->backdating = NULL;
		CatchUpBelow(rewrite, PG_INT32_MAX);
	}
	rewrite->xid = GetTopTransactionId();
}

static void
Backdate(LockTrial *trial, void *arg)
{
	Rewrite *rewrite = arg;

	foreach_ptr(Mapping, mapping, rewrite->learned.mappings)
		RequireUnchanged(rewrite, mapping);
	if (BackdateIsPossible(rewrite->backdating))
		BackdateApply(rewrite->backdating);
	else
		rewrite->backdating = NULL;
}

/*
 * Catch up once, backdated if a Backdating is given and that is possible.  Return whether it was.
 */
static bool
Round(Rewrite *rewrite, Backdating *backdating)
{
	rewrite->backdating = backdating;
	Do(rewrite, CatchUp, false);
	if (rewrite->backdating != NULL && BackdateCount(backdating) > 0)
		Do(rewrite, Backdate, false);
	return rewrite->backdating != NULL;
}

/*
 * Catch up under the locks until nothing is left.  A function that computes new values may itself
 * write to a copied table.
 */
static void
CatchUpFully(Rewrite *rewrite)
{
	BackdateForget(rewrite->backdating, 0);
	for (int round = 0; round == 0 || rewrite->writes > 0; round++)
		if (round == MAX_ROUNDS || !CatchUpBelow(rewrite, TOO_MANY_WRITES) ||
			!BackdateIsPossible(rewrite->backdating))
			ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg("cannot catch up under the lock"),
					errdetail("Too many rows have been written at the last moment."));
}

/* Move each new sequence past the values that were counted off. */
static void
SetSequences(const Mapping *mapping)
{
	int64 numbered = mapping->numberings != NIL ? JobRead(mapping->relid)->numbered : 0;

	foreach_ptr(Numbering, numbering, numbered > 0 ? mapping->numberings : NIL)
		DirectFunctionCall2(setval_oid, ObjectIdGetDatum(numbering->sequence),
							Int64GetDatum(EvaluatorNumber(numbering, numbered - 1)));
}

/* Leave one job for each root, with the statements that follow the swap. */
static void
LeaveRest(Rewrite *rewrite, const Emptied *emptied)
{
	foreach_oid(root, rewrite->roots)
	{
		List *jobs = JobsOf(root);
		Job *kept = jobs != NIL ? linitial(jobs) : NULL;

		if (kept == NULL)
			continue;
		foreach_ptr(Job, job, list_copy_tail(jobs, 1))
		{
			kept->rowsTotal = kept->rowsDone += job->rowsDone;
			JobDelete(job->relid);
		}
		kept->phase = JOB_FINISHING;
		foreach_ptr(Step, refresh, foreach_current_index(root) == 0 ? emptied->refreshes : NIL)
			kept->remaining = lappend(kept->remaining, StepSql(refresh));
		kept->remaining = lappend(kept->remaining, psprintf("ANALYZE %s", RelationSql(root)));
		if (foreach_current_index(root) == 0)
			kept->remaining = list_concat(kept->remaining, KeysInvalidate(emptied->keys));
		JobSave(kept);
	}
}

static void
Swap(LockTrial *trial, void *arg)
{
	Rewrite *rewrite = arg;
	List *learned = rewrite->learned.mappings;
	Emptied emptied;

	if (!LockForSwap(trial, rewrite))
		return;
	CatchUpFully(rewrite);
	emptied = EmptiedRun(rewrite->plan);
	if (list_length(emptied.mappings) != list_length(learned))
		RefuseChanged(rewrite);
	foreach_ptr(Mapping, mapping, emptied.mappings)
	{
		const Mapping *known = MappingFind(learned, mapping->relid);

		if (known == NULL || strcmp(known->recipe, mapping->recipe) != 0)
			RefuseChanged(rewrite);
		SetSequences(mapping);
	}
	foreach_ptr(Mapping, mapping, learned)
		BackdateBreakSeal(rewrite->backdating, mapping->relid);
	BackdateApply(rewrite->backdating);
	foreach_ptr(Mapping, mapping, learned)
		ExchangeFiles(mapping->relid);
	EmptiedAdvanceSequences(&emptied, rewrite->plan);
	LeaveRest(rewrite, &emptied);
	if (rewrite->client->swapped != NULL)
		rewrite->client->swapped(rewrite->client->arg);

	/*
	 * A materialized view is empty until it is refreshed.  Its readers wait for that instead of
	 * failing.
	 */
	foreach_ptr(Step, refresh, emptied.refreshes)
	{
		Oid view = RelationFind(refresh->target.sql, NoLock, false)->relid;

		LockRelationIdForSession(&(LockRelId){view, MyDatabaseId}, AccessExclusiveLock);
		rewrite->refreshing = lappend_oid(rewrite->refreshing, view);
	}
}

/*
 * Run the first of a job's remaining statements.  The check of a foreign key must see all rows of
 * both its tables.
 */
static void
FinishOne(LockTrial *trial, void *arg)
{
	const Rewrite *rewrite = arg;
	Job *job = JobRead(rewrite->finishing);
	char *sql = linitial(job->remaining);
	bool validates =
		IsA(linitial_node(RawStmt, SessionParse(sql, RAW_PARSE_DEFAULT))->stmt, AlterTableStmt);
	RoleSwitch saved = validates ? RoleLiftForcing() : (RoleSwitch){0};

	AT_PLACE(
		psprintf("%s has been rewritten, but cannot be finished", RelationSql(job->root)),
		"Correct the cause and repeat the call. reconcile.abort_online lists what is left, and forgets it.",
		QueryRunCommands(sql));
	if (validates)
		RoleRestore(saved);
	job->remaining = list_copy_tail(job->remaining, 1);
	if (job->remaining != NIL)
		JobSave(job);
	else
		JobDelete(job->relid);
}

static void
Finish(Rewrite *rewrite)
{
	foreach_oid(root, rewrite->roots)
		foreach_ptr(Job, job, JobsOf(root))
			for (int i = 0; job->phase == JOB_FINISHING && i < list_length(job->remaining); i++)
			{
				rewrite->finishing = job->relid;
				Do(rewrite, FinishOne, false);
				foreach_oid(view,
							i + 1 == list_length(rewrite->refreshing) ? rewrite->refreshing : NIL)
					UnlockRelationIdForSession(&(LockRelId){view, MyDatabaseId},
											   AccessExclusiveLock);
				if (i + 1 == list_length(rewrite->refreshing))
					rewrite->refreshing = NIL;
			}
}

/* Catch up until the swap has succeeded. */
static void
CatchUpAndSwap(Rewrite *rewrite)
{
	Backdating *backdating = BackdateCreate();
	TransactionId since = InvalidTransactionId; /* the latest round that was not backdated */
	List *old = NIL;

	for (int round = 0;; round++)
	{
		if (!Round(rewrite, TransactionIdIsValid(since) ? backdating : NULL))
		{
			since = rewrite->xid;
			old = BackdateOldSnapshots(since);
			if (CommitsNoticeDue(&rewrite->lastNotice))
				ereport(NOTICE,
						errmsg("still catching up with the writers, to %s", rewrite->client->task));
			continue;
		}
		old = BackdateStillOld(since, old);
		if (old != NIL && CommitsNoticeDue(&rewrite->lastNotice))
			ereport(
				NOTICE,
				errmsg("still waiting for older transactions to end, to %s", rewrite->client->task),
				errdetail(
					"They could miss rows after the swap. pg_stat_activity shows them, with a backend_xmin of at most %u.",
					since));
		if (old != NIL)
			CommitAndRest(WAIT_MS);
		else if ((rewrite->writes <= FEW_WRITES || round >= MAX_ROUNDS) && Try(rewrite, Swap, true))
			return;
	}
}

/* Run the groundwork, the copies and the swap of a plan that copies these tables. */
void
RewriteOnline(const RewriteClient *client, List *roots)
{
	Rewrite rewrite = {client, roots, GetCurrentTimestamp()};

	foreach_oid(root, roots)
		JobLock(root);
	CommitAndRest(0);

	/* An earlier rewrite may have some statements left. */
	Finish(&rewrite);
	Do(&rewrite, Begin, true);
	foreach_ptr(Mapping, mapping, rewrite.learned.mappings)
		for (rewrite.mapping = mapping, rewrite.pages = -1; rewrite.mapping != NULL;)
		{
			Do(&rewrite, CopyBatch, false);
			if (rewrite.mapping != NULL && onlinePause > 0)
				CommitAndRest(onlinePause);
		}
	rewrite.keys = rewrite.learned.keys;
	Round(&rewrite, NULL);
	rewrite.keys = NIL;
	foreach_ptr(Mapping, mapping, rewrite.learned.mappings)
		for (rewrite.mapping = mapping, rewrite.index = 0;
			 rewrite.index <= list_length(mapping->indexes); rewrite.index++)
			Do(&rewrite, BuildIndex, false);
	CatchUpAndSwap(&rewrite);
	Finish(&rewrite);
	foreach_oid(root, roots)
		JobUnlock(root);
}

/*
 * Do what remains of a rewrite whose table has its new rows, if there is one.  The session has
 * JobLock.
 */
void
RewriteFinish(const char *task, Oid root)
{
	Finish(&(Rewrite){&(RewriteClient){task}, list_make1_oid(root), GetCurrentTimestamp()});
}

static void
Discard(LockTrial *trial, void *arg)
{
	Oid root = linitial_oid(((Rewrite *) arg)->roots);

	StartWantLocks(trial, root);
	if (!LockTrialLacks(trial))
		StartDiscard(root);
}

/* Give up the table's rewrite, if it has one.  The session has JobLock. */
void
RewriteDiscard(const char *task, Oid root)
{
	if (JobsOf(root) != NIL)
		Do(&(Rewrite){&(RewriteClient){task}, list_make1_oid(root), GetCurrentTimestamp()}, Discard,
		   false);
}
