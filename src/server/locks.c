/*
 * locks.c
 *		Taking the locks that a piece of work needs, when only trying it tells which.
 *
 * Which locks a migration needs is known only from its plan, and upgrading a
 * lock invites deadlock.  So each attempt runs in a subtransaction: it starts with
 * the locks that the earlier ones wanted, plans, and does the work only if they
 * suffice.  Otherwise it lets go of everything.  It does so too if a lock other
 * than its first stays busy, so it deadlocks with no reader, in whatever order
 * that takes its own locks.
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

#define FIRST_PATIENCE_MS 20

/* What the locks are for: it completes "cannot ...", and may wait this long.  Zero is forever. */
typedef struct Task
{
	const char *name;
	int timeout;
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
	TimestampTz start; /* moves on by the time that attempts work, so that only waits count */
	int round;
	Task task;	 /* the one at hand */
	List *locks; /* WantedLocks; the one that was busy last time comes first */
	WantedLock *awaited;
	bool lacks; /* this attempt must be rolled back, and followed by another */
};

/* Say what the attempt is about to do, and limit its waits.  One attempt may have many tasks. */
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

/* Ask for a lock.  Unless the attempt has it already, LockTrialLacks is true from now on. */
void
LockTrialWant(LockTrial *trial, Oid relid, LOCKMODE mode)
{
	WantedLock *lock;

	foreach_ptr(WantedLock, held, trial->locks)
	{
		if (held->relid != relid)
			continue;
		trial->lacks |= held->mode < mode;
		held->mode = Max(held->mode, mode);
		return;
	}

	/* This attempt may have created the relation, and the next would give it another OID. */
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

/* If so, the attempt should do no more work, though it may go on asking for locks. */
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

static long
MillisecondsUntil(TimestampTz deadline)
{
	return Max(1, TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline));
}

/*
 * While it holds a lock, an attempt may be part of a cycle.  So it waits for the
 * others only briefly: longer in each round, but never so long that a session
 * which has queued behind it would look for a deadlock.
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

/* Repeat the attempt until it has all the locks that it wants.  Only the last leaves any change. */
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
		if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE || trial.task.name == NULL)
			ReThrowError(error);
		if (awaited == NULL || awaited == linitial(trial.locks) ||
			(awaited->task.timeout > 0 && GetCurrentTimestamp() >= Deadline(&trial, awaited)))
			GiveUp(&trial);
		trial.locks = lcons(awaited, list_delete_ptr(trial.locks, awaited));
	}
}

/* Lock a relation with its partitions and children, if none of them is busy; otherwise lock none. */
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
