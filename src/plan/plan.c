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

	plan->takenNames = StringMapCreate(0);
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
	step->rank = section.phase == PHASE_FOUNDATION || section.phase == PHASE_RELATIONS ||
						 section.phase == PHASE_PUT_BACK || section.phase == PHASE_REFRESH
					 ? plan->rank
					 : 0;
	step->object = plan->object;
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
	plan->discarded = lappend(plan->discarded, CatalogsAddress(classId, objectId));
}

/* The trigger or constraint of which this one is a partition's copy; otherwise InvalidOid. */
static Oid
Original(const ObjectAddress *object)
{
	if (object->classId == ConstraintRelationId)
		return CatalogsConstraint(object->objectId)->conparentid;
	if (object->classId == TriggerRelationId)
		return ((Form_pg_trigger) GETSTRUCT(CatalogsRow(TriggerRelationId, object->objectId)))
			->tgparentid;
	return InvalidOid;
}

/* Has PlanDiscard been called for the object or, if it is a partition's copy, for its original? */
bool
PlanDiscards(const MigrationPlan *plan, const ObjectAddress *object)
{
	Oid original;

	if (CatalogsListed(plan->discarded, object))
		return true;
	original = plan->discarded != NIL ? Original(object) : InvalidOid;
	return OidIsValid(original) &&
		   PlanDiscards(plan, &(ObjectAddress){object->classId, original, 0});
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

	if (first->phase != second->phase)
		return (int) first->phase - (int) second->phase;
	return first->rank != second->rank ? first->rank - second->rank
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
			reasons = lappend(reasons,
							  step->object != NULL && plan->namesObjects && step->kind != STEP_DROP
								  ? psprintf("%s of %s", step->reason, step->object)
								  : pstrdup(step->reason));
	return reasons;
}

/* A list with one RelationLock for each relation, in the strongest mode that was asked for. */
typedef struct LockList
{
	List *locks;
	StringMap *byOid;
} LockList;

static void
AddLock(LockList *list, Oid relid, LOCKMODE mode)
{
	RelationLock *lock;
	RelationLock *known;

	/*
	 * ACCESS SHARE is left out: planning holds it on the subject, and it blocks no reader
	 * or writer.
	 */
	if (!OidIsValid(relid) || mode <= AccessShareLock)
		return;
	lock = palloc(sizeof(RelationLock));
	*lock = (RelationLock){relid, mode};
	known = StringMapAdd(list->byOid, psprintf("%u", relid), lock);
	if (known != NULL)
		known->mode = Max(known->mode, mode);
	else
		list->locks = lappend(list->locks, lock);
}

/*
 * The RelationLocks above ACCESS SHARE that the server takes for these steps of the plan.  A
 * guarded or partitioned table is followed by its partitions and children, where the server's DDL
 * recurses to them.
 */
List *
PlanLocksOf(const MigrationPlan *plan, List *steps)
{
	LockList list = {NIL, StringMapCreate(list_length(steps))};

	foreach_ptr(Step, step, steps)
	{
		RelationLock own = {step->target.relid, step->lock};

		foreach_ptr(RelationLock, lock, lcons(&own, list_copy(step->locks)))
		{
			bool recurses = OidIsValid(lock->relid) && lock->mode > AccessShareLock &&
							(lock != &own || StepRecurses(step)) &&
							(get_rel_relkind(lock->relid) == RELKIND_PARTITIONED_TABLE ||
							 (lock == &own && list_member_oid(plan->guarded, lock->relid)));

			foreach_oid(member,
						recurses ? RelationFamily(lock->relid) : list_make1_oid(lock->relid))
				AddLock(&list, member, lock->mode);
		}
	}
	return list.locks;
}

/*
 * The RelationLocks to take before the first of these steps runs, in the order to take them.
 *
 * The guarded tables come first, in a mode that conflicts with itself, which keeps a second
 * migration out.  To be safe, a guarded or partitioned table is always followed by its partitions
 * and children.
 */
List *
PlanLocks(const MigrationPlan *plan, List *steps)
{
	LockList named = {NIL, StringMapCreate(list_length(steps))};
	LockList all = {NIL, StringMapCreate(list_length(steps))};

	foreach_oid(relid, plan->online ? NIL : plan->guarded)
		AddLock(&named, relid, ShareUpdateExclusiveLock);
	foreach_ptr(Step, step, steps)
	{
		AddLock(&named, step->target.relid, step->lock);
		foreach_ptr(RelationLock, lock, step->locks)
			AddLock(&named, lock->relid, lock->mode);
	}
	foreach_ptr(RelationLock, lock, named.locks)
	{
		bool recurses = get_rel_relkind(lock->relid) == RELKIND_PARTITIONED_TABLE ||
						list_member_oid(plan->guarded, lock->relid);

		/*
		 * SHARE does not conflict with itself.  Two migrations could both get it, and then
		 * deadlock when each asks for more, so take the next mode up.
		 */
		foreach_oid(member, recurses ? RelationFamily(lock->relid) : list_make1_oid(lock->relid))
			AddLock(&all, member, lock->mode == ShareLock ? ShareRowExclusiveLock : lock->mode);
	}
	return all.locks;
}
