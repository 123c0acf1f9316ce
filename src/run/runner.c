/*
 * runner.c
 *		The one runner of plans.
 *
 * A plan runs in the caller's transaction, and only once all its locks are held, so
 * no step waits and none upgrades a lock.  A plan that was made without them may be
 * out of date by then, so it is made again.  server/locks.c takes the locks.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "compat.h"
#include "plan/print.h"
#include "run/runner.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/relation.h"
#include "server/role.h"

/*
 * The caller need not be a member of the grantor.  That is safe, since this only
 * makes again a grant that the relation had, and GRANT runs none of its code.
 */
static void
RunGrant(const Step *step)
{
	RoleSwitch saved = RoleBecome(step->grantor, "pg_catalog");

	QueryRunCommands(StepSql(step));
	RoleRestore(saved);
}

static void
RunStep(const Step *step)
{
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		if (OidIsValid(step->grantor))
			RunGrant(step);
		else if (StepReadsRows(step))
			QueryRunFresh(StepSql(step));
		else
			QueryRunCommands(StepSql(step));
	}
	PG_CATCH();
	{
		ErrorData *error = ErrorTake(context);
		bool data =
			ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION;

		ErrorThrowAt(
			error, psprintf("cannot %s", step->task),
			data
				? "reconcile.preflight lists the rows in the way. A \"default\" or \"using\" fills a column."
				: NULL);
	}
	PG_END_TRY();
}

/* Ask for the plan's locks and, if the attempt lacks none, run it. */
void
RunnerAttempt(LockTrial *trial, const MigrationPlan *plan)
{
	Assert(plan->ordered && !plan->online);
	foreach_ptr(RelationLock, lock, PlanLocks(plan))
		LockTrialWant(trial, lock->relid, lock->mode);

	/* Another migration may be creating the same composite type; then this one need not. */
	foreach_ptr(Step, step, plan->steps)
		if (step->kind == STEP_CREATE_TYPE &&
			get_rel_relkind(RelationFindOrLockName(step->target.sql)->relid) ==
				RELKIND_COMPOSITE_TYPE)
			LockTrialAgain(trial);

	foreach_ptr(Step, step, LockTrialLacks(trial) ? NIL : plan->steps)
		RunStep(step);
}

typedef struct Job
{
	const char *task;
	int lockTimeout;
	Planner planner;
	void *arg;
	MigrationPlan *plan;
} Job;

static void
AttemptJob(LockTrial *trial, void *arg)
{
	Job *job = arg;

	LockTrialTask(trial, job->task, job->lockTimeout);
	job->plan = job->planner(job->arg);
	RunnerAttempt(trial, job->plan);
}

/* Plan and run, all or nothing.  The task completes "cannot ...", should a lock stay busy. */
void
RunnerApply(const char *task, int lockTimeout, Planner planner, void *arg)
{
	Job job = {task, lockTimeout, planner, arg, NULL};

	LockTrialRun(AttemptJob, &job);
	PlanAnnounce(job.plan);
}
