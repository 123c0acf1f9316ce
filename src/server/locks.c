/*
 * locks.c
 *		Taking the locks that a piece of work needs, when only trying it tells which.
 *
 * Only its plan tells which locks a migration needs, and planning takes weak locks that it
 * would be a deadlock risk to upgrade.  So the work is done in attempts, each in a
 * subtransaction.  An attempt first takes the locks that earlier attempts asked for, then
 * plans, and does the work only if those locks suffice.  Otherwise it is rolled back, which
 * releases them, and another follows.
 *
 * An attempt waits long only for its first lock, when it holds no other.  If a later lock stays
 * busy, the attempt is rolled back, and the next one starts with that lock.  So no lock order
 * has to be agreed with other sessions.  Locks that the transaction held before LockTrialRun
 * cannot be released, and are outside this protection.
 *
 * Attempts run in the caller's memory context, so the list of wanted locks survives a rollback.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "server/deferred.h"
#include "server/errors.h"
#include "server/locks.h"
#include "server/relation.h"
#include "server/session.h"

/* How long the first round waits for the locks after its first.  Each round doubles it. */
#define FIRST_PATIENCE_MS 20

/* What a lock is wanted for, and how long it may be waited for. */
typedef struct Task
{
	const char *name; /* completes "cannot ..." in an error */
	int timeout;	  /* in milliseconds; zero waits forever */
} Task;

typedef struct WantedLock
{
	Oid relid;
	LOCKMODE mode;
	Task task;
} WantedLock;

struct LockTrial
{
	LockTrialAttempt attempt;
	void *arg;
	TimestampTz start; /* of the timeouts; advanced by working time, so only waits count */
	int round;
	Task task;			 /* from the last LockTrialTask */
	List *locks;		 /* WantedLocks; the one that was busy last time comes first */
	WantedLock *awaited; /* what TakeLocks is waiting for, or failed to get */
	bool lacks;			 /* this attempt must be rolled back, and followed by another */
};

/*
 * Name what the attempt is about to do, and set lock_timeout for it.  An attempt may have many
 * tasks, and must name one before it asks for a lock.
 */
void
LockTrialTask(LockTrial *trial, const char *task, int timeout)
{
	trial->task = (Task){task, timeout};
	SessionSet("lock_timeout", psprintf("%d", timeout));
}

static bool
HoldsExclusively(Oid relid)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	return LockHeldByMe(&tag, AccessExclusiveLock, false);
}

/*
 * Ask for a lock.  It is not taken here: unless this attempt started with it, LockTrialLacks
 * becomes true, and the next attempt starts with it.
 */
void
LockTrialWant(LockTrial *trial, Oid relid, LOCKMODE mode)
{
	WantedLock *lock;

	Assert(trial->task.name != NULL);
	foreach_ptr(WantedLock, held, trial->locks)
	{
		if (held->relid != relid)
			continue;
		trial->lacks |= held->mode < mode;
		held->mode = Max(held->mode, mode);
		return;
	}

	/*
	 * A relation that is locked exclusively already is not listed.  This attempt may have
	 * created it, and then each attempt would ask for a new OID, without end.  The exception is
	 * one with deferred checks waiting, because RunAttempt runs those only for listed
	 * relations.
	 */
	if (HoldsExclusively(relid) && !AfterTriggerPendingOnRel(relid))
		return;
	lock = palloc(sizeof(WantedLock));
	*lock = (WantedLock){relid, mode, trial->task};
	trial->locks = lappend(trial->locks, lock);
	trial->lacks = true;
}

/* Ask for another attempt, because what this one has read is out of date. */
void
LockTrialAgain(LockTrial *trial)
{
	trial->lacks = true;
}

/* Will this attempt be rolled back?  Then it should do no more work, but may ask for more locks. */
bool
LockTrialLacks(const LockTrial *trial)
{
	return trial->lacks;
}

static TimestampTz
Deadline(const LockTrial *trial, const WantedLock *lock)
{
	return TimestampTzPlusMilliseconds(trial->start, lock->task.timeout);
}

/* The time left, for lock_timeout.  It is at least 1, because 0 would mean no timeout. */
static long
MillisecondsUntil(TimestampTz deadline)
{
	return Max(1, TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline));
}

/*
 * Take the wanted locks, or fail with a lock timeout and leave the busy one in trial->awaited.
 *
 * Once it holds a lock, the attempt may be part of a cycle of waits.  So all the other locks
 * share a short wait.  That grows with each round, but stays below deadlock_timeout, so that we
 * give way before a session that has queued behind us looks for a deadlock.
 */
static void
TakeLocks(LockTrial *trial)
{
	int patience = Min(FIRST_PATIENCE_MS << Min(trial->round, 10), DeadlockTimeout / 2);
	TimestampTz soon = 0;

	foreach_ptr(WantedLock, lock, trial->locks)
	{
		bool first = foreach_current_index(lock) == 0;
		long wait = !first					 ? MillisecondsUntil(soon)
					: lock->task.timeout > 0 ? MillisecondsUntil(Deadline(trial, lock))
											 : 0;

		trial->awaited = lock;
		SessionSet("lock_timeout", psprintf("%ld", wait));
		LockRelationOid(lock->relid, lock->mode);
		if (first)
			soon = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), patience);
	}
	trial->awaited = NULL;
}

/* One attempt, as a callback of ErrorCatch.  The pin undoes its changes to lock_timeout. */
static bool
RunAttempt(void *arg)
{
	LockTrial *trial = arg;
	int level = SessionPinParsing();
	TimestampTz locked;

	trial->lacks = false;
	TakeLocks(trial);
	locked = GetCurrentTimestamp();
	foreach_ptr(WantedLock, lock, trial->locks)
	{
		LockTrialTask(trial, lock->task.name, lock->task.timeout);
		if (lock->mode > ShareUpdateExclusiveLock)
			DeferredRunNow(lock->relid);
	}
	trial->attempt(trial, trial->arg);
	trial->start += GetCurrentTimestamp() - locked;
	SessionUnpin(level);
	return !trial->lacks;
}

NORETURN static void
GiveUp(const LockTrial *trial)
{
	const WantedLock *busy = trial->awaited;
	Task task = busy != NULL ? busy->task : trial->task;

	ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg("cannot %s: lock timeout after %d ms", task.name, task.timeout),
			busy != NULL && get_rel_name(busy->relid) != NULL
				? errdetail("Another transaction uses %s.", RelationSql(busy->relid))
				: 0,
			errhint("Nothing was changed. Try again, or raise reconcile.lock_timeout."));
}

/*
 * Repeat the attempt until it has all the locks that it wants.  Only the last attempt changes
 * the database, and its locks last until the transaction ends.  What the others change in
 * memory is not undone.
 */
void
LockTrialRun(LockTrialAttempt attempt, void *arg)
{
	LockTrial trial = {attempt, arg, GetCurrentTimestamp()};

	for (;; trial.round++)
	{
		ErrorData *error = ErrorCatch(RunAttempt, &trial);
		WantedLock *awaited = trial.awaited;

		CHECK_FOR_INTERRUPTS();
		if (error == NULL && !trial.lacks)
			return;
		if (error == NULL)
			continue;

		/*
		 * Only the short wait for a later lock is retried.  A timeout on the first lock, or
		 * during the work itself, has used up the task's time.
		 */
		if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE || trial.task.name == NULL)
			ReThrowError(error);
		if (awaited == NULL || awaited == linitial(trial.locks) ||
			(awaited->task.timeout > 0 && GetCurrentTimestamp() >= Deadline(&trial, awaited)))
			GiveUp(&trial);
		trial.locks = lcons(awaited, list_delete_ptr(trial.locks, awaited));
	}
}

/*
 * Lock a relation with its partitions and children, and return true.  If one is busy, lock none
 * and return false.  This never waits for them, so it cannot deadlock on them.
 */
bool
LockFamilyIfFree(Oid relid, LOCKMODE mode)
{
	List *locked = NIL;

	foreach_oid(member, find_all_inheritors(relid, NoLock, NULL))
	{
		if (!ConditionalLockRelationOid(member, mode))
		{
			foreach_oid(held, locked)
				UnlockRelationOid(held, mode);
			return false;
		}
		locked = lappend_oid(locked, member);
	}
	return true;
}
