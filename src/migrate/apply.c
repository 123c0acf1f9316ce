/*
 * apply.c
 *		Planning under the right locks, and running the plan.
 *
 * Which locks a migration needs is known only from its plan, and upgrading a
 * lock invites deadlock.  So each attempt runs in a subtransaction: it takes
 * the locks that the last one asked for, plans, and runs the plan only if they
 * suffice.  Otherwise it lets go of everything.  It does so too if a lock other
 * than its first stays busy, so it deadlocks with no reader, whether that locks
 * the table or a view first.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "migrate/apply.h"
#include "schema/bind.h"

#include "server/catalogs.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/session.h"

#define FIRST_PATIENCE_MS 20

typedef struct Attempt
{
	const char *relation;
	Schema *requested;
	const MigrationOptions *options;
	TimestampTz deadline;
	int round;
	List *locks; /* RelationLocks; the one that was busy last time comes first */
	RelationLock *awaited;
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
	RelationLock *lock;

	foreach_ptr(RelationLock, held, attempt->locks)
	{
		bool enough = held->mode >= mode;

		if (held->relid != relid)
			continue;
		held->mode = Max(held->mode, mode);
		return enough;
	}
	lock = palloc(sizeof(RelationLock));
	*lock = (RelationLock){relid, mode};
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
	foreach_ptr(RelationLock, neighbor, plan->neighbors)
		enough &= Want(attempt, neighbor->relid, neighbor->mode);

	/* Another migration may be creating the same composite type. */
	foreach_ptr(DataType, type, plan->comparison->newTypes)
		enough &=
			get_rel_relkind(RelationFindOrLockName(type->name)->relid) != RELKIND_COMPOSITE_TYPE;
	return enough;
}

static void
WaitUntil(TimestampTz deadline)
{
	SessionSet(
		"lock_timeout",
		psprintf("%ld", Max(1, TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline))));
}

/*
 * While it holds a lock, an attempt may be part of a cycle.  So it waits for the
 * others only briefly: longer in each round, but never so long that a session
 * which has queued behind it would look for a deadlock.
 */
static void
TakeLocks(Attempt *attempt)
{
	int patience = Min(FIRST_PATIENCE_MS << Min(attempt->round, 10), DeadlockTimeout / 2);
	TimestampTz soon = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), patience);

	foreach_ptr(RelationLock, lock, attempt->locks)
	{
		attempt->awaited = lock;
		if (foreach_current_index(lock) == 0 && attempt->options->lockTimeout > 0)
			WaitUntil(attempt->deadline);
		else if (foreach_current_index(lock) > 0)
			WaitUntil(soon);
		LockRelationOid(lock->relid, lock->mode);
	}
	attempt->awaited = NULL;
	SessionSet("lock_timeout",
			   SettingValueName(SETTING_LOCK_TIMEOUT, attempt->options->lockTimeout));
}

static void
CheckConsent(const MigrationPlan *plan)
{
	List *drops = plan->options->allowDrop ? NIL : PlanDrops(plan);

	foreach_ptr(Step, step, plan->steps)
	{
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

/* The caller holds the locks. */
void
PlanRun(const MigrationPlan *plan)
{
	int level = SessionPinCatalogFirst();

	foreach_ptr(Step, step, plan->steps)
		RunStep(plan, step);
	SessionUnpin(level);
}

static bool
RunAttempt(void *arg)
{
	Attempt *attempt = arg;
	const MigrationOptions *options = attempt->options;
	int level = SessionPinLockTimeout(options->lockTimeout);
	NamedRelation *table;
	MigrationPlan *plan;

	TakeLocks(attempt);
	table = RelationFindOwned(attempt->relation, AccessShareLock);
	if (options->exactOwner && OidIsValid(table->relid) &&
		CatalogsClass(table->relid)->relowner != GetUserId())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("%s belongs to another role", table->sql),
				errhint("Let its owner migrate it."));
	plan = PlanBuild(Compare(table,
							 attempt->requested->document != NULL
								 ? BindDocument(attempt->requested->document)
								 : attempt->requested,
							 options),
					 options);
	CheckConsent(plan);
	if (plan->steps != NIL && !WantLocksOf(attempt, plan))
		return false;

	PlanRun(plan);
	SessionUnpin(level);
	attempt->plan = plan;
	return true;
}

static void
GiveUp(const Attempt *attempt)
{
	Oid busy = attempt->awaited != NULL ? attempt->awaited->relid : InvalidOid;

	ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg("cannot migrate %s: lock timeout after %d ms", attempt->relation,
				   attempt->options->lockTimeout),
			get_rel_name(busy) != NULL
				? errdetail("Another transaction uses %s.", RelationSql(busy))
				: 0,
			errhint("Nothing was changed. Try again, or raise reconcile.lock_timeout."));
}

/*
 * Migrate a table, all or nothing, and return the plan that ran.  A document is
 * bound anew in each attempt: another migration may have created its types.
 */
MigrationPlan *
MigrationApply(const char *relation, Schema *requested, const MigrationOptions *options)
{
	Attempt attempt = {relation, requested, options,
					   TimestampTzPlusMilliseconds(GetCurrentTimestamp(), options->lockTimeout)};

	for (; attempt.plan == NULL; attempt.round++)
	{
		ErrorData *error = ErrorCatch(RunAttempt, &attempt);
		RelationLock *awaited = attempt.awaited;

		CHECK_FOR_INTERRUPTS();
		if (error == NULL)
			continue;
		if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
			ReThrowError(error);
		if (awaited == NULL || awaited == linitial(attempt.locks) ||
			(options->lockTimeout > 0 && GetCurrentTimestamp() >= attempt.deadline))
			GiveUp(&attempt);
		attempt.locks = lcons(awaited, list_delete_ptr(attempt.locks, awaited));
	}
	return attempt.plan;
}
