/*
 * plan.c
 *		Adding Steps to a Plan, and putting them in order.
 *
 * The type is called MigrationPlan, because the server has a Plan of its own.
 *
 * A plan and its steps live in the memory context of the caller, and nothing is freed on
 * its own.  Steps are added in any order; PlanOrder then sorts them once, and closes the
 * plan.  PlanLocks only lists the strong locks.  The runner takes them.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "plan/plan.h"
#include "server/catalogs.h"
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

/*
 * Return a new batch number, for steps that must commit together.  The caller must see to
 * it that no other step sorts between them, because PlanBatches groups only neighbors.
 */
int
PlanNewBatch(MigrationPlan *plan)
{
	return ++plan->lastBatch;
}

/* Give the step the section's task, phase and batch, and return it for further filling in. */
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

/* Add a COMMENT ON.  A NULL description removes the comment. */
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

/* Note that a step drops this object before any column changes, and that it is not put back. */
void
PlanDiscard(MigrationPlan *plan, Oid classId, Oid objectId)
{
	ObjectAddress *address = palloc(sizeof(ObjectAddress));

	ObjectAddressSet(*address, classId, objectId);
	plan->discarded = lappend(plan->discarded, address);
}

/* Has PlanDiscard been called for the object or, if it is a partition's trigger, for its original? */
bool
PlanDiscards(const MigrationPlan *plan, const ObjectAddress *object)
{
	Oid original = InvalidOid;

	foreach_ptr(ObjectAddress, address, plan->discarded)
		if (address->classId == object->classId && address->objectId == object->objectId)
			return true;
	if (plan->discarded != NIL && object->classId == TriggerRelationId)
		original = ((Form_pg_trigger) GETSTRUCT(CatalogsRow(TriggerRelationId, object->objectId)))
					   ->tgparentid;
	return OidIsValid(original) &&
		   PlanDiscards(plan, &(ObjectAddress){TriggerRelationId, original, 0});
}

/*
 * A partition may be dropped while its table changes.  The steps that would keep something of
 * it afterwards are void.
 */
static List *
WithoutVoidSteps(const MigrationPlan *plan)
{
	List *steps = NIL;

	foreach_ptr(Step, step, plan->steps)
		if (step->phase <= PHASE_DROP_RELATIONS ||
			!list_member_oid(plan->droppedPartitions, step->target.relid))
			steps = lappend(steps, step);
	return steps;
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
	plan->steps = WithoutVoidSteps(plan);
	list_sort(plan->steps, CompareSteps);
	plan->ordered = true;
}

/*
 * Keep a message for PlanAnnounce.  A migration may be planned several times before it has
 * its locks, and a message that was raised at once would be repeated each time.
 */
void
PlanNotice(MigrationPlan *plan, int level, const char *message, const char *hint)
{
	Notice *notice = palloc(sizeof(Notice));

	*notice = (Notice){level, message, hint};
	plan->notices = lappend(plan->notices, notice);
}

/* Raise the plan's notices.  Call it once, for the plan that is shown or has run. */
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

/* Add a lock to a list that has one for each relation, in the strongest mode asked for. */
static List *
AddLock(List *locks, Oid relid, LOCKMODE mode)
{
	RelationLock *lock;

	/*
	 * ACCESS SHARE is left out: planning holds it on the subject, and it blocks no reader
	 * or writer.
	 */
	if (!OidIsValid(relid) || mode <= AccessShareLock)
		return locks;

	/*
	 * SHARE does not conflict with itself.  Two migrations could both get it, and then
	 * deadlock when each asks for more, so take the next mode up.
	 */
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
 * The RelationLocks to take before the first step runs, in the order to take them.
 *
 * The guarded tables come first, in a mode that conflicts with itself, which keeps a second
 * migration out.  A guarded or partitioned table is followed by its partitions and
 * children, because the server's DDL recurses to them.  So a relation may be listed twice.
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
