/*
 * groundwork.c
 *		Moving what the copy of a table needs to the start of an online plan.
 *
 * A copy holds values of the table's new types, and computes them by its new functions.  So those
 * must exist long before the core.  Only new objects are moved, which nothing uses until then.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "migrate/table/copy_steps.h"
#include "release/groundwork.h"
#include "release/order.h"

/* Can the item be created before anything is renamed or dropped, or does it stay as it is? */
static bool
IsReady(const ReleaseItem *item)
{
	check_stack_depth();
	if (ItemExists(item))
		return item->formerName == NULL && !item->replaced && !item->takenDown;
	if (OrderPhase(item) != PHASE_FOUNDATION || item->waits || item->displaced != NULL)
		return false;
	foreach_ptr(ReleaseItem, other, list_concat_copy(item->needs, item->wishes))
		if (other->rank < item->rank && !IsReady(other))
			return false;
	return true;
}

/* Add the new Items that this one names, at any distance, to the list. */
static List *
Collect(List *found, const ReleaseItem *item)
{
	check_stack_depth();
	foreach_ptr(ReleaseItem, other,
				list_concat(list_concat(list_concat_copy(item->needs, item->wishes), item->follows),
							item->uses))
		if (!ItemExists(other) && !list_member_ptr(found, other) && IsReady(other))
			found = Collect(lappend(found, other), other);
	return found;
}

/*
 * Move the steps that create what the copied tables need.  Call this once all steps have been
 * added.  If a copy needs something that cannot be moved, the rewrite refuses to run.
 */
void
GroundworkPlan(Release *release)
{
	MigrationPlan *plan = release->plan;
	List *items = NIL;

	foreach_oid(relid, plan->copied)
		items = Collect(items, ItemOwning(release, relid));

	/* A function's body in quotes may name any new sequence. */
	foreach_ptr(ReleaseItem, item, plan->copied != NIL ? release->order : NIL)
		if (item->kind == ENTRY_SEQUENCE && !ItemExists(item) && IsReady(item))
			items = list_append_unique_ptr(items, item);
	foreach_ptr(Step, step, plan->copied != NIL ? plan->steps : NIL)
	{
		if (step->kind == STEP_CREATE_SCHEMA || step->kind == STEP_CREATE_EXTENSION)
			CopyLayGroundwork(plan, step);

		/*
		 * An object gets its grants at once, so that it is never open to others.  A sequence's
		 * column comes later.
		 */
		foreach_ptr(ReleaseItem, item, items)
			if (StringsSame(step->object, item->sql) && !StepHasCommand(step, COMMAND_OWNED_BY))
			{
				CopyLayGroundwork(plan, step);
				step->rank = item->rank;
			}
	}

	/* The types that a table's own fields define may need those. */
	foreach_ptr(Step, step, plan->steps)
		foreach_oid(relid, step->phase == PHASE_GROUNDWORK ? plan->copied : NIL)
			if (StringsSame(step->object, ItemOwning(release, relid)->sql))
				step->rank = ItemOwning(release, relid)->rank;
}
