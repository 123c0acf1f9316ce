/*
 * job.c
 *		Keeping Jobs in the table reconcile.online_jobs.
 *
 * A job is saved in the transaction that does its work, so the two agree after any crash.  The
 * callers have checked that the user owns the table.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/builtins.h"

#include "compat.h"
#include "online/job.h"
#include "run/registry.h"
#include "server/call.h"
#include "server/json.h"
#include "server/relation.h"

/* The last field of the lock's tag, by which the view online_migrations finds the process. */
#define JOB_LOCK_KIND 29285

/*
 * The default lock method releases a session's locks when a transaction fails, so that none
 * outlives an error.
 */
static LOCKTAG
Tag(Oid relid)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, relid, JOB_LOCK_KIND);
	tag.locktag_lockmethodid = DEFAULT_LOCKMETHOD;
	return tag;
}

/* Become the one session that migrates the table online, until JobUnlock or an error. */
void
JobLock(Oid relid)
{
	LOCKTAG tag = Tag(relid);

	/*
	 * Under this setting online_jobs takes no rows, so that a logical subscriber does not get its
	 * publisher's jobs.
	 */
	if (SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot migrate a table online while session_replication_role is replica"),
				errhint("Reset that setting."));
	if (LockAcquire(&tag, ExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("another session is migrating %s online", RelationSql(relid)),
			errhint("Wait for it, or cancel the process that reconcile.online_migrations shows."));
}

/*
 * The transaction keeps the lock until it ends, so that the next session sees all that it has done.
 */
void
JobUnlock(Oid relid)
{
	LOCKTAG tag = Tag(relid);

	(void) LockAcquire(&tag, ExclusiveLock, false, false);
	LockRelease(&tag, ExclusiveLock, true);
}

static char *
Number(int64 value)
{
	return psprintf(INT64_FORMAT, value);
}

static List *
StringsAt(const ResultRow *row, int column)
{
	return JsonStrings(JsonRoot(RegistryJsonb(row, column)));
}

static List *
Read(const char *condition, Oid value)
{
	List *jobs = NIL;

	foreach_ptr(
		ResultRow, row,
		RegistryRun(
			psprintf(
				"SELECT member::text, relation::text, phase::text, fingerprint, next_page::text, rows_done::text, "
				"rows_total::text, (SELECT max(numbered) FROM reconcile.online_jobs WHERE relation = job.relation)::text, "
				"constants, undo, remaining FROM reconcile.online_jobs job WHERE %s = $2::oid ORDER BY member",
				condition),
			REGISTRY_ARGUMENTS(Number(value))))
	{
		Job *job = palloc(sizeof(Job));

		*job = (Job){atooid(RegistryText(row, 0)),
					 atooid(RegistryText(row, 1)),
					 (JobPhase) pg_strtoint32(RegistryText(row, 2)),
					 RegistryText(row, 3),
					 pg_strtoint64(RegistryText(row, 4)),
					 pg_strtoint64(RegistryText(row, 5)),
					 pg_strtoint64(RegistryText(row, 6)),
					 pg_strtoint64(RegistryText(row, 7)),
					 StringsAt(row, 8),
					 StringsAt(row, 9),
					 StringsAt(row, 10)};
		jobs = lappend(jobs, job);
	}
	return jobs;
}

/* The Job of one table or partition, or NULL. */
Job *
JobRead(Oid relid)
{
	List *jobs = Read("member", relid);

	return jobs != NIL ? linitial(jobs) : NULL;
}

/* The Jobs that have this root. */
List *
JobsOf(Oid root)
{
	return Read("relation", root);
}

/* The Jobs of all tables that are in this phase. */
List *
JobsIn(JobPhase phase)
{
	return Read("phase::oid", phase);
}

/* Add the job, or record its progress. */
void
JobSave(const Job *job)
{
	RegistryRun(
		"INSERT INTO reconcile.online_jobs (member, relation, phase, fingerprint, next_page, rows_done, rows_total, numbered, constants, undo, remaining) "
		"VALUES ($2::oid, $3::oid, $4::integer, $5, $6::bigint, $7::bigint, $8::bigint, $9::bigint, $10::jsonb, $11::jsonb, $12::jsonb) "
		"ON CONFLICT (member) DO UPDATE SET (phase, next_page, rows_done, rows_total, numbered, remaining) = "
		"(excluded.phase, excluded.next_page, excluded.rows_done, excluded.rows_total, excluded.numbered, excluded.remaining)",
		REGISTRY_ARGUMENTS(
			Number(job->relid), Number(job->root), Number(job->phase), job->fingerprint,
			Number(job->nextPage), Number(job->rowsDone), Number(job->rowsTotal),
			Number(job->numbered), RegistryJson(JsonOfStrings(job->constants)),
			RegistryJson(JsonOfStrings(job->undo)), RegistryJson(JsonOfStrings(job->remaining))));
}

/* Record why the rewrite of a table has stopped or, with NULL, that it goes on. */
void
JobNoteProblem(Oid root, const char *problem)
{
	RegistryRun("UPDATE reconcile.online_jobs SET problem = $3 WHERE relation = $2::oid",
				REGISTRY_ARGUMENTS(Number(root), problem));
}

/* Delete a job, and also those whose tables have been dropped. */
void
JobDelete(Oid relid)
{
	RegistryRun(
		"DELETE FROM reconcile.online_jobs WHERE member = $2::oid OR NOT EXISTS (SELECT FROM pg_class WHERE oid = member)",
		REGISTRY_ARGUMENTS(Number(relid)));
}
