/*
 * start.c
 *		Beginning the jobs of an online rewrite, taking them up again, and giving them up.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "online/constants.h"
#include "online/helpers.h"
#include "online/job.h"
#include "online/mapping.h"
#include "online/shadow.h"
#include "online/start.h"
#include "online/uses.h"
#include "plan/print.h"
#include "run/runner.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/rehearsal.h"
#include "server/relation.h"
#include "server/session.h"

/* Run the plan's groundwork, and return the statements that drop what it has created. */
List *
StartGroundwork(LockTrial *trial, const MigrationPlan *plan)
{
	List *steps = NIL;
	List *undo = NIL;

	foreach_ptr(Step, step, plan->steps)
	{
		if (step->phase != PHASE_GROUNDWORK)
			continue;
		steps = lappend(steps, step);
		if (step->kind >= STEP_CREATE_TYPE && step->kind <= STEP_CREATE_SEQUENCE)
			undo = lcons(StepSql(StepMake(STEP_DROP, step->target, NULL, NIL)), undo);
	}
	RunnerAttempt(trial, plan, steps);
	return undo;
}

typedef struct Learning
{
	const MigrationPlan *plan;
	Emptied emptied;
} Learning;

static void
Learn(void *arg)
{
	Learning *learning = arg;

	if (client_min_messages < WARNING)
		SessionSet("client_min_messages", "warning");
	learning->emptied = EmptiedRun(learning->plan);
}

/*
 * Try the plan on the emptied tables and roll that back.  Refuse if the rows cannot be computed
 * before the swap.
 */
Emptied
StartLearn(const MigrationPlan *plan)
{
	Learning learning = {plan};

	RehearsalRun(Learn, &learning);
	foreach_ptr(Mapping, mapping, learning.emptied.mappings)
	{
		const Use *changed = UsesChanged(mapping->uses);

		if (changed != NULL)
			MappingRefuse(mapping->table,
						  psprintf("its new rows need %s as it is only after the swap",
								   changed->description));
	}
	return learning.emptied;
}

/*
 * Fail if the table has a job for another root than this.  A partition cannot be rewritten by
 * itself and as part of its table at once.
 */
void
StartRequireRoot(Oid relid, Oid root)
{
	const Job *job = JobRead(relid);

	if (job != NULL && job->root != root && get_rel_name(job->root) != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("%s is part of an unfinished online rewrite of %s", RelationSql(relid),
					   RelationSql(job->root)),
				errhint("Finish that, or call reconcile.abort_online for that table."));
}

static void
Drop(const Job *job)
{
	ShadowDrop(job->relid);
	JobDelete(job->relid);
}

/*
 * Drop the root's jobs whose shadows no longer fit the Mappings, and return whether a table that is
 * still to be copied has lost its job.  The model gets what a new job must share with the old ones:
 * the undo statements of all, and the constants of those that stay.
 */
static bool
KeepFitting(Oid root, List *mappings, Job *model)
{
	bool dropped = false;

	foreach_ptr(Job, job, JobsOf(root))
	{
		const Mapping *mapping = MappingFind(mappings, job->relid);

		foreach_ptr(char, statement, job->undo)
			if (!StringsContain(model->undo, statement))
				model->undo = lappend(model->undo, statement);
		if (mapping != NULL && mapping->root == root &&
			strcmp(job->fingerprint, ShadowFingerprint(mapping)) == 0)
		{
			if (list_length(job->constants) > list_length(model->constants))
				model->constants = job->constants;
			continue;
		}
		dropped |= mapping != NULL;
		Drop(job);
	}
	return dropped;
}

/*
 * Give each of the root's Mappings a job, which may be one from an earlier call.  The transaction
 * has the locks of StartWantLocks.
 */
void
StartJobs(Oid root, List *mappings, List *undo)
{
	Job model = {.root = root, .undo = list_copy(undo)};
	bool again = KeepFitting(root, mappings, &model);

	foreach_ptr(Mapping, mapping, mappings)
	{
		const Job *known = mapping->root == root ? JobRead(mapping->relid) : NULL;
		Job job = model;

		if (mapping->root != root)
			continue;
		StartRequireRoot(mapping->relid, root);
		ConstantsFold(mapping, &model.constants);
		if (known != NULL && known->root == root)
			continue;
		if (known != NULL)
			Drop(known);
		ShadowCreate(mapping);
		job.relid = mapping->relid;
		job.fingerprint = ShadowFingerprint(mapping);
		job.rowsTotal = (int64) Max(CatalogsClass(mapping->relid)->reltuples, 0);
		job.constants = model.constants;
		JobSave(&job);
	}
	JobNoteProblem(root, NULL);
	if (again)
		ereport(
			NOTICE,
			errmsg(
				"the copy of %s starts again, because the table, the document or a setting has changed",
				RelationSql(root)));
}

/* Ask for the locks on the root's family, and on all that its jobs have. */
void
StartWantLocks(LockTrial *trial, Oid root)
{
	foreach_oid(member, RelationFamily(root))
		HelpersWantLocks(trial, member);
	foreach_ptr(Job, job, JobsOf(root))
		HelpersWantLocks(trial, job->relid);
}

static bool
RunStatement(void *sql)
{
	QueryRunCommands(sql);
	return true;
}

/*
 * Remove the root's jobs with their helpers, and their groundwork unless something uses that by
 * now.
 */
void
StartDiscard(Oid root)
{
	Job model = {0};
	bool swapped = false;

	foreach_ptr(Job, job, JobsOf(root))
		swapped |= job->phase == JOB_FINISHING;
	KeepFitting(root, NIL, &model);
	foreach_ptr(char, statement, swapped ? NIL : model.undo)
	{
		ErrorData *error = ErrorCatch(RunStatement, statement);

		if (error != NULL && error->sqlerrcode != ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST &&
			!ErrorBlamesInput(error))
			ReThrowError(error);
	}
}
