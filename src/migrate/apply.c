/*
 * apply.c
 *		Planning under the right locks, and running the plan.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/apply.h"
#include "schema/bind.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/role.h"
#include "server/session.h"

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
	PlanAnnounce(plan);
	return plan;
}

/* The table's lock must conflict with itself, to keep out a second migration. */
static void
WantLocks(LockTrial *trial, const MigrationPlan *plan)
{
	LOCKMODE mode = ShareUpdateExclusiveLock;

	foreach_ptr(Step, step, plan->steps)
		if (OidIsValid(step->relid) && step->relid == plan->comparison->table->relid)
			mode = Max(mode, step->lock == ShareLock ? ShareRowExclusiveLock : step->lock);
	foreach_oid(member, plan->family)
		LockTrialWant(trial, member, mode);
	foreach_ptr(RelationLock, neighbor, plan->neighbors)
		LockTrialWant(trial, neighbor->relid, neighbor->mode);

	/* Another migration may be creating the same composite type. */
	foreach_ptr(DataType, type, plan->comparison->newTypes)
		if (get_rel_relkind(RelationFindOrLockName(type->name)->relid) == RELKIND_COMPOSITE_TYPE)
			LockTrialAgain(trial);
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

/*
 * The caller need not be a member of the grantor.  That is safe, since this only
 * makes again a grant that the relation had, and GRANT runs none of its code.
 */
static void
RunGrant(const Step *step)
{
	RoleSwitch saved = RoleBecome(step->grantor, "pg_catalog");

	QueryRunCommands(step->grant);
	RoleRestore(saved);
}

static void
RunStep(const MigrationPlan *plan, const Step *step)
{
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		if (OidIsValid(step->grantor))
			RunGrant(step);
		else if (step->readsRows)
			QueryRunFresh(step->sql);
		else
			QueryRunCommands(step->sql);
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

/* Ask for the plan's locks and, if the attempt lacks none, run it.  Return whether it ran. */
bool
PlanRunIfLocked(LockTrial *trial, const MigrationPlan *plan)
{
	WantLocks(trial, plan);
	if (LockTrialLacks(trial))
		return false;
	foreach_ptr(Step, step, plan->steps)
		RunStep(plan, step);
	return true;
}

/*
 * One attempt to migrate a table.  Return its plan, which has run unless the trial
 * lacks a lock.  A document is bound anew each time: another migration may have
 * created its types.
 */
MigrationPlan *
MigrationAttempt(LockTrial *trial, const char *relation, Schema *requested,
				 const MigrationOptions *options)
{
	NamedRelation *table;
	MigrationPlan *plan;

	LockTrialTask(trial, psprintf("migrate %s", relation), options->lockTimeout);
	table = RelationFindOwned(relation, AccessShareLock);
	if (options->exactOwner && OidIsValid(table->relid) &&
		CatalogsClass(table->relid)->relowner != GetUserId())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("%s belongs to another role", table->sql),
				errhint("Let its owner migrate it."));
	if (requested->document != NULL)
		requested = BindDocument(requested->document);
	plan = PlanBuild(Compare(table, requested, options), options);
	CheckConsent(plan);
	if (plan->steps != NIL)
		PlanRunIfLocked(trial, plan);
	return plan;
}

typedef struct Migration
{
	const char *relation;
	Schema *requested;
	const MigrationOptions *options;
	MigrationPlan *plan;
} Migration;

static void
AttemptMigration(LockTrial *trial, void *arg)
{
	Migration *migration = arg;

	migration->plan =
		MigrationAttempt(trial, migration->relation, migration->requested, migration->options);
}

/* Migrate a table, all or nothing, and return the plan that ran. */
MigrationPlan *
MigrationApply(const char *relation, Schema *requested, const MigrationOptions *options)
{
	Migration migration = {relation, requested, options, NULL};

	LockTrialRun(AttemptMigration, &migration);
	PlanAnnounce(migration.plan);
	return migration.plan;
}
