/*
 * runner.c
 *		The one runner of plans.
 *
 * A plan runs inside the caller's transaction, and only once all the locks of PlanLocks are
 * held, so that no step has to upgrade a lock.  A plan that was made without them may be
 * out of date by then, so it is made again.  server/locks.c takes the locks, and runs each
 * attempt in a subtransaction.
 *
 * The plan must be ordered.  If it commits as it goes, commits.c hands it over a transaction at a
 * time.  Steps run as the current user, grants excepted, so the server checks the privileges for
 * each.  server/query.c puts pg_catalog first in the search_path, as the printed SQL requires.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "plan/print.h"
#include "run/runner.h"
#include "server/deferred.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/relation.h"
#include "server/role.h"
#include "server/session.h"

/*
 * Run a GRANT or REVOKE as the grantor, since only that role can revoke a grant.
 *
 * The caller need not be a member of that role.  This is safe because the step only repeats or
 * revokes a grant on the caller's own relation, and neither runs a user's code.  After an error,
 * the abort of the attempt's subtransaction restores the role.
 */
static void
RunGrant(const Step *step)
{
	RoleSwitch saved = RoleBecome(step->grantor, "pg_catalog");

	Assert(step->kind == STEP_GRANT || step->kind == STEP_REVOKE);
	QueryRunCommands(StepSql(step));
	RoleRestore(saved);
}

/* Run a step whose statement is a query, so that it sees every committed row, or fails. */
static void
RunQuery(const Step *step)
{
	int level;

	foreach_ptr(char, statement, StepStatements(step))
	{
		if (foreach_current_index(statement) != list_length(step->unforced))
		{
			QueryRunCommands(statement);
			continue;
		}
		level = SessionPinParsing();
		SessionSet("row_security", "off");
		QueryRunFresh(statement);
		SessionUnpin(level);
		foreach_oid(member, step->kind == STEP_BACKFILL ? RelationFamily(step->target.relid) : NIL)
			DeferredRunNow(member);
	}
}

/* As in a dump, a body in quotes is not checked, since it may name what a later step creates. */
static void
RunCreateFunction(const Step *step)
{
	int level = SessionPinParsing();

	SessionSet("check_function_bodies", "off");
	QueryRunCommands(StepSql(step));
	SessionUnpin(level);
}

/*
 * Add foreign keys as valid without looking at any row, as CREATE TABLE does.  SQL has no words
 * for that.
 */
static void
RunUnchecked(const Step *step)
{
	int level = SessionPinCatalogFirst();

	foreach_ptr(char, sql, StepStatements(step))
	{
		Node *statement = linitial_node(RawStmt, SessionParse(sql, RAW_PARSE_DEFAULT))->stmt;

		foreach_node(AlterTableCmd, command, castNode(AlterTableStmt, statement)->cmds)
			if (command->subtype == AT_AddConstraint &&
				castNode(Constraint, command->def)->contype == CONSTR_FOREIGN)
				castNode(Constraint, command->def)->skip_validation = true;
		QueryRunUtility(statement, sql, PROCESS_UTILITY_QUERY);
		CommandCounterIncrement();
	}
	SessionUnpin(level);
}

/*
 * Run one step, whose locks are held.  An error is caught only to add the task and a hint, and is
 * always thrown again, so the step needs no subtransaction of its own.
 */
void
RunnerStep(const MigrationPlan *plan, const Step *step)
{
	MemoryContext context = CurrentMemoryContext;

	Assert(StepIsTransactional(step));
	PG_TRY();
	{
		if (OidIsValid(step->grantor))
			RunGrant(step);
		else if (StepReadsRows(step))
			RunQuery(step);
		else if (step->unchecked)
			RunUnchecked(step);
		else if (step->kind == STEP_CREATE_FUNCTION)
			RunCreateFunction(step);
		else if (plan->hidesSql)
			QueryRunUnquoted(StepSql(step));
		else
			QueryRunCommands(StepSql(step));
	}
	PG_CATCH();
	{
		ErrorData *error = ErrorTake(context);
		bool data =
			ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION;

		/* A notice may give the reason, such as a "using" that is passed over. */
		if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION)
			PlanAnnounce(plan);
		ErrorThrowAt(
			error, psprintf("cannot %s", step->task),
			data
				? "reconcile.preflight lists the rows in the way. A \"default\", \"using\" or \"backfill\" fills a column."
				: NULL);
	}
	PG_END_TRY();
}

/* Ask for the locks of these steps of the plan and, if the attempt lacks none, run them. */
void
RunnerAttempt(LockTrial *trial, const MigrationPlan *plan, List *steps)
{
	Assert(plan->ordered);
	foreach_ptr(RelationLock, lock, PlanLocks(plan, steps))
		LockTrialWant(trial, lock->relid, lock->mode);

	/*
	 * Another migration may be creating the same composite type.  Locking the name waits
	 * for it.  If the type exists by then, this plan is out of date.
	 */
	foreach_ptr(Step, step, steps)
		if (step->kind == STEP_CREATE_TYPE && step->phase <= PHASE_TYPES &&
			get_rel_relkind(RelationFindOrLockName(step->target.sql)->relid) ==
				RELKIND_COMPOSITE_TYPE)
			LockTrialAgain(trial);

	foreach_ptr(Step, step, LockTrialLacks(trial) ? NIL : steps)
		RunnerStep(plan, step);
}

/* The arguments of RunnerApply, and the plan of the latest attempt. */
typedef struct Application
{
	const char *task;
	int lockTimeout;
	Planner planner;
	void *arg;
	MigrationPlan *plan;
} Application;

static void
AttemptApplication(LockTrial *trial, void *arg)
{
	Application *application = arg;

	LockTrialTask(trial, application->task, application->lockTimeout);
	application->plan = application->planner(application->arg);
	RunnerAttempt(trial, application->plan, application->plan->steps);
}

/*
 * Plan and run, all or nothing, and then raise the plan's notices.  The task completes
 * "cannot ..." in the error for a lock that stays busy.
 */
void
RunnerApply(const char *task, int lockTimeout, Planner planner, void *arg)
{
	Application application = {task, lockTimeout, planner, arg, NULL};

	LockTrialRun(AttemptApplication, &application);
	PlanAnnounce(application.plan);
}

/*
 * Run a step that commits by itself.  The caller is a procedure that was called at the top level,
 * and has just committed.  Its waits for older transactions block nobody, so they have no timeout
 * of ours.
 */
void
RunnerConcurrently(const Step *step)
{
	Assert(!StepIsTransactional(step));
	AT_PLACE(psprintf("cannot %s", step->task), "Repeat the call to go on from here.",
			 QueryRunAtTopLevel(StepSql(step)));
}
