/*
 * job.c
 *		Keeping Jobs in the table reconcile.online_jobs.
 *
 * A job is saved in the transaction that does its work, so the two agree after any crash.  The callers have
 * checked that the user owns the table.
 */
#include "postgres.h"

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

static const char *const phaseNames[] = {"copying", "indexing", "catching up", "finishing"};

/* The default lock method releases a session's locks when a transaction fails, so that none outlives an error. */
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

	if (LockAcquire(&tag, ExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("another session is migrating %s online", RelationSql(relid)),
			errhint("Wait for it, or cancel the process that reconcile.online_migrations shows."));
}

/* The transaction keeps the lock until it ends, so that the next session sees all that it has done. */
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
	List *strings = NIL;

	foreach_ptr(JsonMember, member, JsonMembers(JsonRoot(RegistryJsonb(row, column))))
		strings = lappend(strings, JsonText(&member->value));
	return strings;
}

/* The table's Job, or NULL. */
Job *
JobRead(Oid relid)
{
	List *rows = RegistryRun(
		"SELECT phase, fingerprint, layout, indexes, remaining, next_page::text, pages::text, "
		"rows_done::text, rows_total::text FROM reconcile.online_jobs WHERE relation = $2::oid",
		REGISTRY_ARGUMENTS(Number(relid)));
	const ResultRow *row = rows != NIL ? linitial(rows) : NULL;
	Job *job = palloc(sizeof(Job));

	if (row == NULL)
		return NULL;
	*job = (Job){relid,
				 JOB_COPYING,
				 RegistryText(row, 1),
				 RegistryText(row, 2),
				 StringsAt(row, 3),
				 StringsAt(row, 4),
				 pg_strtoint64(RegistryText(row, 5)),
				 pg_strtoint64(RegistryText(row, 6)),
				 pg_strtoint64(RegistryText(row, 7)),
				 pg_strtoint64(RegistryText(row, 8))};
	for (size_t i = 0; i < lengthof(phaseNames); i++)
		if (strcmp(phaseNames[i], RegistryText(row, 0)) == 0)
			job->phase = (JobPhase) i;
	return job;
}

/* Add a job.  Those of tables that have been dropped go on this occasion. */
void
JobCreate(const Job *job)
{
	RegistryRun(
		"WITH gone AS (DELETE FROM reconcile.online_jobs WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation)) "
		"INSERT INTO reconcile.online_jobs (relation, phase, fingerprint, layout, indexes, pages, rows_total) "
		"VALUES ($2::oid, $3, $4, $5, $6::jsonb, $7::bigint, $8::bigint)",
		REGISTRY_ARGUMENTS(Number(job->relid), phaseNames[job->phase], job->fingerprint,
						   job->layout, RegistryJson(JsonOfStrings(job->indexes)),
						   Number(job->pages), Number(job->rowsTotal)));
}

/* Record the job's progress. */
void
JobSave(const Job *job)
{
	RegistryRun(
		"UPDATE reconcile.online_jobs SET phase = $3, remaining = $4::jsonb, next_page = $5::bigint, "
		"rows_done = $6::bigint, rows_total = $7::bigint, problem = NULL WHERE relation = $2::oid",
		REGISTRY_ARGUMENTS(Number(job->relid), phaseNames[job->phase],
						   RegistryJson(JsonOfStrings(job->remaining)), Number(job->nextPage),
						   Number(job->rowsDone), Number(job->rowsTotal)));
}

/* Record why the table's job has stopped. */
void
JobNoteProblem(Oid relid, const char *problem)
{
	RegistryRun("UPDATE reconcile.online_jobs SET problem = $3 WHERE relation = $2::oid",
				REGISTRY_ARGUMENTS(Number(relid), problem));
}

void
JobDelete(Oid relid)
{
	RegistryRun("DELETE FROM reconcile.online_jobs WHERE relation = $2::oid",
				REGISTRY_ARGUMENTS(Number(relid)));
}
