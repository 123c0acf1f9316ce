/*
 * rewrite.c
 *		Taking an online rewrite through its phases, each step in a transaction of its own.
 *
 * 1. Under a brief lock, the plain plan is tried on the emptied table and rolled back.  That shows the layout
 *    of the shadow, which is then created, with the log and its trigger.
 * 2. The rows are copied in batches, and the shadow catches up once, which removes any duplicates.
 * 3. The shadow's indexes are built.
 * 4. It catches up until little is left.  Under a brief lock it catches up a last time, the plain plan runs on the
 *    emptied table, and the two trade files.
 * 5. The table is analyzed, and foreign keys are validated.
 *
 * Until the end of 4 the table is as it was.  Every step first checks the job's fingerprint.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "online/exchange.h"
#include "online/job.h"
#include "online/mapping.h"
#include "online/rewrite.h"
#include "online/rows.h"
#include "online/shadow.h"
#include "run/commits.h"
#include "run/registry.h"
#include "server/errors.h"
#include "server/locks.h"
#include "server/query.h"
#include "server/rehearsal.h"

/* The swap is tried once a round of catching up has had no more entries than this, or after so many rounds. */
#define FEW_ENTRIES 100
#define MAX_ROUNDS 20

/* With more entries than this, as after a bulk statement, the swap gives its locks up again. */
#define TOO_MANY_ENTRIES 5000

/* The settings on which a converted value may depend. */
static const char *const settings[] = {"TimeZone",
									   "DateStyle",
									   "IntervalStyle",
									   "extra_float_digits",
									   "bytea_output",
									   "lc_monetary",
									   "lc_numeric",
									   "lc_time",
									   "timezone_abbreviations",
									   "default_text_search_config",
									   "search_path"};

typedef struct Rewrite
{
	MigrationRequest *request;
	Oid relid;
	char *task;
	Mapping *mapping;
	Job job;
	uint64 entries; /* that the last round of catching up has used */
	int index;		/* the one to build next */
	TimestampTz lastNotice;
} Rewrite;

/* All that the shadow's rows depend on. */
static char *
Fingerprint(const Rewrite *rewrite, const Mapping *mapping)
{
	List *parts =
		list_make4(mapping->columns, mapping->values, mapping->oldKey, ShadowFingerprint(mapping));

	parts = lappend(parts, psprintf("%d %s", rewrite->request->options.policy,
									RegistryJson(rewrite->request->requested->document)));
	for (size_t i = 0; i < lengthof(settings); i++)
		parts = lappend(parts, GetConfigOptionByName(settings[i], NULL, false));
	return StringsJoin(parts, "\n");
}

NORETURN static void
RefuseChanged(const Rewrite *rewrite)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot %s: the table has been altered or truncated meanwhile", rewrite->task),
			errhint("Repeat the call, which starts again, or call reconcile.abort_online."));
}

/* Lock the table for reading, and make sure that the Mapping and the shadow still fit it. */
static void
RequireUnchanged(const Rewrite *rewrite, const Mapping *mapping)
{
	LockRelationOid(rewrite->relid, AccessShareLock);
	if (get_rel_name(rewrite->relid) == NULL || mapping->relid != rewrite->relid ||
		strcmp(Fingerprint(rewrite, mapping), rewrite->job.fingerprint) != 0)
		RefuseChanged(rewrite);
}

/*
 * Run one step and commit it, or return false after a rest if a lock was busy.  A step works on a copy of the
 * Rewrite, in a memory context of its own, and only its numbers are kept.  An error is recorded in the job.
 */
static bool
Try(Rewrite *rewrite, LockTrialAttempt step, int pause)
{
	MemoryContext own = AllocSetContextCreate(CurrentMemoryContext, "reconcile online step",
											  ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(own);
	MigrationRequest request = *rewrite->request;
	Rewrite copy = *rewrite;
	ErrorData *error;

	copy.request = &request;
	error = CommitsTry(rewrite->task, step, &copy);
	if (error != NULL && !CommitsGiveWay(error, rewrite->task, &rewrite->lastNotice))
	{
		if (error->sqlerrcode != ERRCODE_QUERY_CANCELED)
		{
			JobNoteProblem(rewrite->relid, error->message);
			CommitAndRest(0);
		}
		ReThrowError(error);
	}
	if (error == NULL)
	{
		copy.request = rewrite->request;
		*rewrite = copy;
		CommitAndRest(pause);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(own);
	return error == NULL;
}

static void
Do(Rewrite *rewrite, LockTrialAttempt step, int pause)
{
	while (!Try(rewrite, step, pause))
		continue;
}

/* Plan the plain migration and ask for its locks.  Return its Mapping if the attempt has them all, and otherwise NULL. */
static Mapping *
LockForPlan(LockTrial *trial, const Rewrite *rewrite)
{
	MigrationPlan *plan = MigrationPlanner(rewrite->request);
	const Alteration *alteration = rewrite->request->migration->alteration;
	Mapping *mapping;

	if (alteration == NULL)
		RefuseChanged(rewrite);
	mapping = MappingOf(alteration);
	RequireUnchanged(rewrite, mapping);
	foreach_ptr(RelationLock, lock, PlanLocks(plan, plan->steps))
		LockTrialWant(trial, lock->relid, lock->mode);
	ShadowWantLocks(trial, rewrite->relid);
	return LockTrialLacks(trial) ? NULL : mapping;
}

typedef struct TrialRun
{
	LockTrial *trial;
	const Rewrite *rewrite;
	Emptied emptied;
} TrialRun;

static void
TryPlan(void *arg)
{
	TrialRun *run = arg;

	run->emptied = ExchangeMigrateEmpty(run->trial, run->rewrite->request, run->rewrite->mapping);
}

/* On the shadow, these would mean the shadow. */
static void
RefuseSelfReference(const Rewrite *rewrite, const Emptied *emptied)
{
	char *sql = psprintf("%s %s", emptied->layout, StringsJoin(emptied->indexes, " "));

	if (strstr(sql, "tableoid") != NULL ||
		strstr(sql, psprintf("%s.*", quote_identifier(get_rel_name(rewrite->relid)))) != NULL)
		MappingRefuse(rewrite->mapping->table,
					  "an index, a check or a new column reads the whole row or tableoid");
}

static void
Begin(LockTrial *trial, void *arg)
{
	const Rewrite *rewrite = arg;
	TrialRun run = {trial, rewrite};
	Job job = {rewrite->relid, JOB_COPYING};
	Relation table;

	if (LockForPlan(trial, rewrite) == NULL)
		return;
	RehearsalRun(TryPlan, &run);
	if (LockTrialLacks(trial))
		return;
	RefuseSelfReference(rewrite, &run.emptied);
	ShadowCreate(rewrite->mapping, run.emptied.layout);
	table = table_open(rewrite->relid, NoLock);
	job.pages = RelationGetNumberOfBlocks(table);
	job.rowsTotal = (int64) Max(table->rd_rel->reltuples, 0);
	table_close(table, NoLock);
	job.fingerprint = Fingerprint(rewrite, rewrite->mapping);
	job.layout = run.emptied.layout;
	job.indexes = run.emptied.indexes;
	JobCreate(&job);
}

static void
Discard(LockTrial *trial, void *arg)
{
	const Rewrite *rewrite = arg;

	ShadowWantLocks(trial, rewrite->relid);
	if (LockTrialLacks(trial))
		return;
	ShadowDrop(rewrite->relid);
	JobDelete(rewrite->relid);
}

static void
CopyBatch(LockTrial *trial, void *arg)
{
	Rewrite *rewrite = arg;
	Job *job = &rewrite->job;
	int64 end = Min(job->nextPage + onlineBatchPages, job->pages);

	RequireUnchanged(rewrite, rewrite->mapping);
	job->rowsDone += (int64) RowsCopy(rewrite->mapping, job->nextPage, end);
	job->nextPage = end;
	job->rowsTotal = end < job->pages ? Max(job->rowsTotal, job->rowsDone) : job->rowsDone;
	JobSave(job);
}

static void
CatchUp(LockTrial *trial, void *arg)
{
	Rewrite *rewrite = arg;

	RequireUnchanged(rewrite, rewrite->mapping);
	rewrite->entries = RowsCatchUp(rewrite->mapping, rewrite->job.phase == JOB_CATCHING_UP);
	rewrite->job.phase = Max(rewrite->job.phase, JOB_INDEXING);
	JobSave(&rewrite->job);
}

static void
BuildIndex(LockTrial *trial, void *arg)
{
	Rewrite *rewrite = arg;

	RequireUnchanged(rewrite, rewrite->mapping);
	AT_PLACE(psprintf("cannot %s", rewrite->task),
			 "Correct the rows and repeat the call, or call reconcile.abort_online.",
			 ShadowBuildIndex(rewrite->relid, rewrite->index,
							  list_nth(rewrite->job.indexes, rewrite->index)));
	if (++rewrite->index == list_length(rewrite->job.indexes))
		rewrite->job.phase = JOB_CATCHING_UP;
	JobSave(&rewrite->job);
}

static void
Exchange(LockTrial *trial, void *arg)
{
	const Rewrite *rewrite = arg;
	const Mapping *mapping = LockForPlan(trial, rewrite);
	Job job = rewrite->job;
	Emptied emptied;

	if (mapping == NULL)
		return;
	if (RowsBehindBy(mapping, TOO_MANY_ENTRIES))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("too many rows have been written to catch up under the lock"));
	RowsCatchUp(mapping, true);
	emptied = ExchangeMigrateEmpty(trial, rewrite->request, mapping);
	if (LockTrialLacks(trial))
		return;
	if (strcmp(emptied.layout, job.layout) != 0 ||
		strcmp(StringsJoin(emptied.indexes, "\n"), StringsJoin(job.indexes, "\n")) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot %s: its copy no longer fits the plan", rewrite->task),
				errhint("Call reconcile.abort_online, and start again."));
	ExchangeFiles(rewrite->relid);

	/* Writers wait for this, but an empty materialized view would make its readers fail. */
	foreach_ptr(char, refresh, emptied.refreshes)
		QueryRunCommands(refresh);
	job.phase = JOB_FINISHING;
	job.remaining = emptied.remaining;
	JobSave(&job);
}

/* Run the first of the remaining statements.  The check of a foreign key must see all rows of both its tables. */
static void
FinishOne(LockTrial *trial, void *arg)
{
	const Rewrite *rewrite = arg;
	Job job = rewrite->job;
	char *sql = linitial(job.remaining);
	Oid user;
	int context;

	GetUserIdAndSecContext(&user, &context);
	if (strncmp(sql, "ALTER", strlen("ALTER")) == 0)
		SetUserIdAndSecContext(user, context | SECURITY_NOFORCE_RLS);
	AT_PLACE(
		psprintf("%s has been rewritten, but cannot be finished", RelationSql(job.relid)),
		"Correct the cause and repeat the call. reconcile.abort_online lists what is left, and forgets it.",
		QueryRunCommands(sql));
	SetUserIdAndSecContext(user, context);
	job.remaining = list_copy_tail(job.remaining, 1);
	if (job.remaining != NIL)
		JobSave(&job);
	else
		JobDelete(job.relid);
}

static Rewrite
RewriteOf(MigrationRequest *request, Oid relid)
{
	return (Rewrite){request, relid, psprintf("rewrite %s online", RelationSql(relid)),
					 .lastNotice = GetCurrentTimestamp()};
}

/* Do what remains of a rewrite whose table has its new rows, if there is one. */
void
RewriteFinish(MigrationRequest *request, Oid relid)
{
	Rewrite rewrite = RewriteOf(request, relid);

	for (const Job *job = JobRead(relid); job != NULL && job->phase == JOB_FINISHING;
		 job = JobRead(relid))
	{
		rewrite.job = *job;
		Do(&rewrite, FinishOne, 0);
	}
}

/* Remove the table's job with its helpers, if it has one. */
void
RewriteDiscard(MigrationRequest *request, Oid relid)
{
	Rewrite rewrite = RewriteOf(request, relid);

	if (JobRead(relid) != NULL)
		Do(&rewrite, Discard, 0);
}

/* Take up the table's job if it still fits, and otherwise begin one. */
static void
Resume(Rewrite *rewrite)
{
	const Job *job = JobRead(rewrite->relid);
	char *fingerprint = Fingerprint(rewrite, rewrite->mapping);

	CommitAndRest(0);
	if (job != NULL && strcmp(job->fingerprint, fingerprint) != 0)
	{
		ereport(
			NOTICE,
			errmsg(
				"the copy of %s starts again, because the table, the document or a setting has changed",
				rewrite->mapping->table));
		Do(rewrite, Discard, 0);
		fingerprint = Fingerprint(rewrite, rewrite->mapping);
		job = NULL;
	}
	rewrite->job.fingerprint = fingerprint;
	if (job == NULL)
		Do(rewrite, Begin, 0);
	rewrite->job = *JobRead(rewrite->relid);
}

/* Migrate a table by the request, whose plain plan has just been made and rewrites it.  The session has JobLock. */
void
RewriteOnline(MigrationRequest *request)
{
	const Alteration *alteration = request->migration->alteration;
	Rewrite rewrite = RewriteOf(request, alteration->comparison->table->relid);
	const Job *job = &rewrite.job;

	rewrite.mapping = MappingOf(alteration);
	Resume(&rewrite);
	while (job->nextPage < job->pages)
	{
		Do(&rewrite, CopyBatch, onlinePause);
		if (CommitsNoticeDue(&rewrite.lastNotice))
			ereport(NOTICE,
					errmsg("copied " INT64_FORMAT " rows of %s, %d%% of its pages", job->rowsDone,
						   rewrite.mapping->table, (int) (100 * job->nextPage / job->pages)));
	}
	if (job->phase <= JOB_INDEXING)
		Do(&rewrite, CatchUp, 0);
	while (job->phase == JOB_INDEXING)
	{
		Do(&rewrite, BuildIndex, 0);
		if (CommitsNoticeDue(&rewrite.lastNotice))
			ereport(NOTICE, errmsg("built %d of the %d indexes of %s", rewrite.index,
								   list_length(job->indexes), rewrite.mapping->table));
	}
	do
	{
		for (int round = 0; round == 0 || (round < MAX_ROUNDS && rewrite.entries > FEW_ENTRIES);
			 round++)
			Do(&rewrite, CatchUp, 0);
	} while (!Try(&rewrite, Exchange, 0));
	RewriteFinish(request, rewrite.relid);
}
