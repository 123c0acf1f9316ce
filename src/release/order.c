/*
 * order.c
 *		The order in which a release creates and changes its objects.
 *
 * An object comes after those that it needs.  It also comes after those that it wishes or follows,
 * unless they need it in turn: a default may call a function that reads the same table.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "merge/merge_types.h"
#include "release/order.h"
#include "release/survey.h"

typedef struct Ordering
{
	Release *release;
	int mark; /* counts the searches, so that each can tell the Items that it has seen */
} Ordering;

/* Does the item need, at any distance, one that is waiting for its place? */
static bool
NeedsVisited(ReleaseItem *item, int mark)
{
	check_stack_depth();
	if (item->visiting || item->rank > 0 || item->mark == mark || !item->affected)
		return item->visiting;
	item->mark = mark;
	foreach_ptr(ReleaseItem, need, item->needs)
		if (NeedsVisited(need, mark))
			return true;
	return false;
}

static void Visit(Ordering *ordering, ReleaseItem *item);

/* Place the other Item before this one, and return true; or return false if that makes a circle. */
static bool
Precede(Ordering *ordering, ReleaseItem *item, ReleaseItem *other, bool needed)
{
	if (!other->affected)
		return true;
	if (other->visiting || (!needed && NeedsVisited(other, ++ordering->mark)))
		return false;
	Visit(ordering, other);
	item->afterTables |= other->afterTables;
	return true;
}

static void
Visit(Ordering *ordering, ReleaseItem *item)
{
	check_stack_depth();
	if (item->rank > 0)
		return;
	item->visiting = true;
	item->afterTables = item->kind == ENTRY_TABLE || item->kind == ENTRY_VIEW;

	/* A true circle is no error here: the entry that comes too early reports what it lacks. */
	foreach_ptr(ReleaseItem, need, item->needs)
		Precede(ordering, item, need, true);
	foreach_ptr(ReleaseItem, wish, item->wishes)
		item->waits |= !Precede(ordering, item, wish, false);
	foreach_ptr(ReleaseItem, other, item->follows)
		Precede(ordering, item, other, false);
	item->visiting = false;
	ordering->release->order = lappend(ordering->release->order, item);
	item->rank = list_length(ordering->release->order);
}

static void
MarkEarly(ReleaseItem *item)
{
	check_stack_depth();
	if (item->early || !item->affected)
		return;
	item->early = true;
	foreach_ptr(ReleaseItem, other,
				list_concat(list_concat(list_concat_copy(item->needs, item->wishes), item->follows),
							item->uses))
		MarkEarly(other);
}

static int
CompareItems(const ListCell *a, const ListCell *b)
{
	const ReleaseItem *first = lfirst(a);
	const ReleaseItem *second = lfirst(b);

	return first->kind != second->kind ? (int) first->kind - (int) second->kind
									   : strcmp(first->sql, second->sql);
}

/* The Items by kind and name, so that a plan does not depend on the order of entries or of OIDs. */
List *
OrderByName(List *items)
{
	List *sorted = list_copy(items);

	list_sort(sorted, CompareItems);
	return sorted;
}

/* Survey the affected Items, and give them their ranks. */
void
OrderItems(Release *release)
{
	Ordering ordering = {release, 0};
	List *affected = NIL;

	foreach_ptr(ReleaseItem, item, release->items)
	{
		if (item->affected)
			affected = lappend(affected, item);
		foreach_ptr(Field, field,
					item->affected && item->kind == ENTRY_TABLE ? item->entry->parts->fields : NIL)
			if (field->identity != '\0' || MergeIsSerial(field->type))
				ItemProvides(release, item, SurveySequenceName(item, field));
	}
	affected = OrderByName(affected);
	foreach_ptr(ReleaseItem, item, affected)
		SurveyItem(release, item);
	foreach_ptr(ReleaseItem, item, affected)
	{
		Visit(&ordering, item);
		if (item->kind != ENTRY_FUNCTION && item->kind != ENTRY_VIEW)
			MarkEarly(item);
	}
}

/*
 * The phase that creates the item.  A view or function that no table needs waits until the tables
 * have their keys and partitions, which its query may rely on.
 */
Phase
OrderPhase(const ReleaseItem *item)
{
	if (item->rank > 0 && !item->afterTables)
		return PHASE_FOUNDATION;
	return item->early ? PHASE_RELATIONS : PHASE_PUT_BACK;
}
