/*
 * plan.c
 *		Adding Steps to a Plan, and putting them in order.
 *
 * The type is called MigrationPlan, because the server has a Plan of its own.
 */
#include "postgres.h"

#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "plan/plan.h"
#include "server/relation.h"

typedef struct Notice
{
	int level;
	const char *message;
	const char *hint;
} Notice;

MigrationPlan *
PlanCreate(bool online, int lockTimeout)
{
	MigrationPlan *plan = palloc0(sizeof(MigrationPlan));

	plan->online = online;
	plan->lockTimeout = lockTimeout;
	return plan;
}

/* A number for steps that must commit together.  They must come to stand next to each other. */
int
PlanNewBatch(MigrationPlan *plan)
{
	return ++plan->batches;
}

Step *
PlanAddStep(Section section, Step *step)
{
	MigrationPlan *plan = section.plan;

	Assert(!plan->ordered);
	Assert(section.batch == OWN_BATCH || StepIsTransactional(step));
	CHECK_FOR_INTERRUPTS();
	step->task = section.task;
	step->phase = section.phase;
	step->batch = section.batch != OWN_BATCH ? section.batch : PlanNewBatch(plan);
	step->position = list_length(plan->steps);
	plan->steps = lappend(plan->steps, step);
	return step;
}

/* Add a step of a kind that has no commands. */
Step *
PlanAdd(Section section, StepKind kind, Target target, const char *reason, const char *text)
{
	Step *step = StepMake(kind, target, reason, NIL);

	step->text = text;
	return PlanAddStep(section, step);
}

/* Add an ALTER statement with one command. */
Step *
PlanAlter(Section section, Target target, const char *reason, Command *command)
{
	return PlanAddStep(section, StepMake(STEP_ALTER, target, reason, list_make1(command)));
}

/* A NULL description removes the comment. */
void
PlanComment(Section section, Target target, const char *description)
{
	PlanAdd(section, STEP_COMMENT, target, "set the description", description);
}

/* Give a new object the comment of the one whose place it takes, if that has any. */
void
PlanKeepComment(Section section, Target target, Oid oldClass, Oid oldObject)
{
	char *comment = GetComment(oldObject, oldClass, 0);

	if (comment != NULL)
		PlanComment(section, target, comment);
}

static int
CompareSteps(const ListCell *a, const ListCell *b)
{
	const Step *first = lfirst(a);
	const Step *second = lfirst(b);

	return first->phase != second->phase ? (int) first->phase - (int) second->phase
										 : first->position - second->position;
}

/* Put the steps in order, once all objects have added theirs. */
void
PlanOrder(MigrationPlan *plan)
{
	Assert(!plan->ordered);
	list_sort(plan->steps, CompareSteps);
	plan->ordered = true;
}

/* A migration may be planned several times before it has its locks, so its notices wait. */
void
PlanNotice(MigrationPlan *plan, int level, const char *message, const char *hint)
{
	Notice *notice = palloc(sizeof(Notice));

	*notice = (Notice){level, message, hint};
	plan->notices = lappend(plan->notices, notice);
}

void
PlanAnnounce(const MigrationPlan *plan)
{
	foreach_ptr(Notice, notice, plan->notices)
		ereport(notice->level, errmsg_internal("%s", notice->message), errhint("%s", notice->hint));
}

/* The reasons of the steps that need allow_drop. */
List *
PlanDrops(const MigrationPlan *plan)
{
	List *reasons = NIL;

	foreach_ptr(Step, step, plan->steps)
		if (step->drops)
			reasons = lappend(reasons, unconstify(char *, step->reason));
	return reasons;
}

static List *
AddLock(List *locks, Oid relid, LOCKMODE mode)
{
	RelationLock *lock;

	/* Planning has taken ACCESS SHARE already. */
	if (!OidIsValid(relid) || mode <= AccessShareLock)
		return locks;

	/* SHARE is the one strong mode that two migrations could hold at once, and then both upgrade. */
	if (mode == ShareLock)
		mode = ShareRowExclusiveLock;
	foreach_ptr(RelationLock, known, locks)
	{
		if (known->relid != relid)
			continue;
		known->mode = Max(known->mode, mode);
		return locks;
	}
	lock = palloc(sizeof(RelationLock));
	*lock = (RelationLock){relid, mode};
	return lappend(locks, lock);
}

/*
 * The RelationLocks under which no step has to wait: the guarded tables first, in
 * a mode that conflicts with itself, and each table followed by its partitions.
 */
List *
PlanLocks(const MigrationPlan *plan)
{
	List *named = NIL;
	List *locks = NIL;

	foreach_oid(relid, plan->guarded)
		named = AddLock(named, relid, ShareUpdateExclusiveLock);
	foreach_ptr(Step, step, plan->steps)
	{
		named = AddLock(named, step->target.relid, step->lock);
		foreach_ptr(RelationLock, lock, step->locks)
			named = AddLock(named, lock->relid, lock->mode);
	}
	foreach_ptr(RelationLock, lock, named)
	{
		bool recurses = get_rel_relkind(lock->relid) == RELKIND_PARTITIONED_TABLE ||
						list_member_oid(plan->guarded, lock->relid);

		foreach_oid(member, recurses ? RelationFamily(lock->relid) : list_make1_oid(lock->relid))
		{
			RelationLock *copy = palloc(sizeof(RelationLock));

			*copy = (RelationLock){member, lock->mode};
			locks = lappend(locks, copy);
		}
	}
	return locks;
}
