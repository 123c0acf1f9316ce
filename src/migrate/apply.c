/*
 * apply.c
 *		Planning under the right locks, and running the plan.
 *
 * Which locks a migration needs is known only from its plan, and upgrading a
 * lock invites deadlock.  So each attempt runs in a subtransaction: it takes
 * the locks that the last one asked for, plans, and runs the plan only if they
 * suffice.  Otherwise it lets go of everything.  An attempt waits for one
 * lock at most, and holds none while it does, so it deadlocks with no reader,
 * whether that locks the table or a view first.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "migrate/apply.h"
#include "schema/bind.h"
#include "schema/document.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/session.h"

typedef struct WantedLock
{
	Oid relid;
	LOCKMODE mode;
} WantedLock;

typedef struct Attempt
{
	const char *relation;
	Schema *requested;
	const MigrationOptions *options;
	TimestampTz deadline;
	List *locks;		 /* WantedLocks; it waits for the first */
	MigrationPlan *plan; /* set once the plan has run */
} Attempt;

static void
NameRelation(void *relation)
{
	errcontext("comparing %s with the requested schema", (char *) relation);
}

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

MigrationPlan *
MigrationPreview(const char *relation, Schema *requested, const MigrationOptions *options)
{
	Comparison *comparison = MigrationCompare(relation, requested, options);
	int level;
	MigrationPlan *plan;

	if (!comparison->required)
		return PlanBuild(comparison, options);
	level = SessionPinLockTimeout(options->lockTimeout);
	plan = PlanBuild(comparison, options);
	SessionUnpin(level);
	return plan;
}

/* Ask for a lock; return whether the attempt has it already. */
static bool
Want(Attempt *attempt, Oid relid, LOCKMODE mode)
{
	WantedLock *lock;

	foreach_ptr(WantedLock, held, attempt->locks)
	{
		bool enough = held->mode >= mode;

		if (held->relid != relid)
			continue;
		held->mode = Max(held->mode, mode);
		return enough;
	}
	lock = palloc(sizeof(WantedLock));
	*lock = (WantedLock){relid, mode};
	attempt->locks = lappend(attempt->locks, lock);
	return false;
}

/* The table's lock must conflict with itself, to keep out a second migration. */
static bool
WantLocksOf(Attempt *attempt, const MigrationPlan *plan)
{
	LOCKMODE mode = ShareUpdateExclusiveLock;
	bool enough = true;

	foreach_ptr(Step, step, plan->steps)
		if (OidIsValid(step->relid) && step->relid == plan->comparison->table->relid)
			mode = Max(mode, step->lock == ShareLock ? ShareRowExclusiveLock : step->lock);
	foreach_oid(member, plan->family)
		enough &= Want(attempt, member, mode);
	foreach_oid(neighbor, plan->neighbors)
		enough &= Want(attempt, neighbor, AccessExclusiveLock);
	return enough;
}

/* If another session holds one, put that first for the next attempt, and return false. */
static bool
TakeLocks(Attempt *attempt)
{
	foreach_ptr(WantedLock, lock, attempt->locks)
	{
		if (foreach_current_index(lock) == 0)
			LockRelationOid(lock->relid, lock->mode);
		else if (!ConditionalLockRelationOid(lock->relid, lock->mode))
		{
			attempt->locks = lcons(lock, list_delete_ptr(list_copy(attempt->locks), lock));
			return false;
		}
	}
	return true;
}

static void
CheckConsent(const MigrationPlan *plan)
{
	List *drops = NIL;

	foreach_ptr(Step, step, plan->steps)
	{
		if (step->drops && !plan->options->allowDrop)
			drops = lappend(drops, step->reason);
		if (step->rewrite && !plan->options->allowRewrite)
			PlanRefuse(plan, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
					   psprintf("this would rewrite the table: %s", step->reason),
					   "Pass allow_rewrite => true, when the table can be locked for that long.");
	}
	if (drops != NIL)
		PlanRefuse(
			plan, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
			psprintf("this would lose data: %s", StringsJoin(drops, "; ")),
			"Pass allow_drop => true if that is intended. For a column with a new name, give the field \"renamedFrom\".");
}

static void
RunStep(const MigrationPlan *plan, const Step *step)
{
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		(step->readsRows ? QueryRunFresh : QueryRun)(step->sql);
	}
	PG_CATCH();
	{
		ErrorData *error = ErrorTake(context);
		bool data =
			ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION;

		ErrorThrowAt(
			error, psprintf("cannot migrate %s", plan->comparison->table->sql),
			data
				? "reconcile.preflight lists the rows in the way. A \"default\" or \"using\" fills a column."
				: NULL);
	}
	PG_END_TRY();
}

static bool
RunAttempt(void *arg)
{
	Attempt *attempt = arg;
	const MigrationOptions *options = attempt->options;
	int level = SessionPinLockTimeout(
		options->lockTimeout > 0 ? (int) Max(1, TimestampDifferenceMilliseconds(
													GetCurrentTimestamp(), attempt->deadline))
								 : 0);
	NamedRelation *table;
	MigrationPlan *plan;

	if (!TakeLocks(attempt))
		return false;
	table = RelationFindOwned(attempt->relation, AccessShareLock);
	plan = PlanBuild(Compare(table, BindDocument(DocumentWrite(attempt->requested)), options),
					 options);
	CheckConsent(plan);
	if (plan->steps != NIL && !WantLocksOf(attempt, plan))
		return false;

	SessionSet("lock_timeout", SettingValueName(SETTING_LOCK_TIMEOUT, options->lockTimeout));
	foreach_ptr(Step, step, plan->steps)
		RunStep(plan, step);
	SessionUnpin(level);
	attempt->plan = plan;
	return true;
}

static void
GiveUp(const Attempt *attempt)
{
	Oid busy =
		attempt->locks != NIL ? ((WantedLock *) linitial(attempt->locks))->relid : InvalidOid;

	ereport(
		ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
		errmsg("cannot migrate %s: lock timeout after %d ms", attempt->relation,
			   attempt->options->lockTimeout),
		get_rel_name(busy) != NULL
			? errdetail("Another transaction uses %s, or a table related to it.", RelationSql(busy))
			: 0,
		errhint("Nothing was changed. Try again, or raise reconcile.lock_timeout."));
}

/*
 * Migrate a table, all or nothing, and return the plan that ran.  The schema is
 * bound anew in each attempt: another migration may have created its types.
 */
MigrationPlan *
MigrationApply(const char *relation, Schema *requested, const MigrationOptions *options)
{
	Attempt attempt = {relation, requested, options,
					   TimestampTzPlusMilliseconds(GetCurrentTimestamp(), options->lockTimeout)};

	for (int round = 0; attempt.plan == NULL; round++)
	{
		ErrorData *error = ErrorCatch(RunAttempt, &attempt);

		CHECK_FOR_INTERRUPTS();
		if (error != NULL && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
			ReThrowError(error);
		if (error != NULL || (attempt.plan == NULL && round > 1 && options->lockTimeout > 0 &&
							  GetCurrentTimestamp() >= attempt.deadline))
			GiveUp(&attempt);
	}
	return attempt.plan;
}
