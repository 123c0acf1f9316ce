/*
 * schedule.c
 *		The dependencies among a build's targets, and the order that follows.
 *
 * This runs after the migrations, so that the tables which they create exist.  Each source
 * is followed as its contract's owner, in a subtransaction that is rolled back to release
 * the locks.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/late_reads.h"
#include "contract/build_item.h"
#include "contract/contract.h"
#include "contract/schedule.h"
#include "schema/catalog.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "server/strings.h"
#include "settings.h"

typedef struct DependencySearch
{
	BuildItem *item;
	StringMap *targets; /* BuildItems, by name */
} DependencySearch;

/*
 * Find the other targets of this build that the item's source reads.  Reading its own
 * target is no dependency, since a write allows that.
 */
static bool
FindDependencies(void *arg)
{
	DependencySearch *search = arg;
	BuildItem *item = search->item;

	foreach_oid(relid, LateReadsOf(item->contract->source.sql))
	{
		BuildItem *target = StringMapGet(search->targets, RelationSql(relid));

		if (target != NULL && target != item)
			item->dependencies = list_append_unique_ptr(item->dependencies, target);
	}
	return false;
}

typedef struct Ordering
{
	List *path; /* the BuildItems being visited, each reading the next */
	List *order;
} Ordering;

static void
RefuseCycle(List *path, const BuildItem *start)
{
	List *names = NIL;

	foreach_ptr(BuildItem, item, path)
		if (item == start || names != NIL)
			names = lappend(names, item->contract->name.sql);
	ereport(
		ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
		errmsg("dependency cycle: %s -> %s", StringsJoin(names, " -> "), start->contract->name.sql),
		errdetail("The source of each target reads the next."),
		errhint("Change one of the sources, or set reconcile.scheduler to MANUAL."));
}

static void
Visit(Ordering *ordering, BuildItem *item)
{
	check_stack_depth();
	if (item->ordered)
		return;
	if (item->visiting)
		RefuseCycle(ordering->path, item);
	item->visiting = true;
	ordering->path = lappend(ordering->path, item);
	foreach_ptr(BuildItem, dependency, item->dependencies)
		Visit(ordering, dependency);
	ordering->path = list_delete_last(ordering->path);
	ordering->order = lappend(ordering->order, item);
	item->ordered = true;
}

/*
 * Set each item's dependencies, and return the items in the order in which to write them.
 * The scheduler MANUAL keeps the given order, but needs the dependencies too: a target is
 * dirty if one of them was.  If "tolerant" is set, an error about one target goes into its item.
 */
List *
Schedule(List *items, bool tolerant)
{
	StringMap *targets = StringMapCreate(list_length(items));
	Ordering ordering = {0};

	foreach_ptr(BuildItem, item, items)
		if (item->contract->source.sql != NULL)
			StringMapAdd(targets, item->contract->name.sql, item);
	foreach_ptr(BuildItem, item, items)
	{
		if (item->contract->source.sql == NULL || item->error != NULL)
			continue;
		item->error =
			ContractRun(item->contract, FindDependencies, &(DependencySearch){item, targets});
		ErrorRethrowCancel(item->error);
		if (item->error != NULL && !tolerant)
			ReThrowError(item->error);
	}

	if (SettingResolve(SETTING_SCHEDULER, NULL, NULL) == SCHEDULER_MANUAL)
		return items;
	foreach_ptr(BuildItem, item, items)
		Visit(&ordering, item);
	return ordering.order;
}

/* The tables that a target is tied to, each by the top of its partitions. */
typedef struct Ties
{
	BuildItem *item;
	Oid own;
	List *tables; /* that one, and those that its foreign keys refer to */
} Ties;

static Oid
TopOf(Oid relid)
{
	return get_rel_relispartition(relid) ? llast_oid(get_partition_ancestors(relid)) : relid;
}

static bool
FindTies(void *arg)
{
	Ties *ties = arg;
	Oid relid = ContractRelation(ties->item->contract, AccessShareLock)->relid;

	if (!OidIsValid(relid))
		return false;
	ties->own = TopOf(relid);
	ties->tables = list_make1_oid(ties->own);
	foreach_ptr(TableObject, object, CatalogSchema(relid)->objects)
		if (object->contype == CONSTRAINT_FOREIGN)
			ties->tables = lappend_oid(ties->tables,
									   TopOf(CatalogsConstraint(object->constraintOid)->confrelid));
	return false;
}

/*
 * Let each of these ordered items follow the earlier targets whose rows bear on its own: those of
 * the same partitioned table, and those at the other end of a foreign key.  Written at the same
 * time, they could give another result than one after the other.
 */
void
ScheduleApart(List *items)
{
	List *earlier = NIL;

	foreach_ptr(BuildItem, item, items)
	{
		Ties *ties = palloc0(sizeof(Ties));

		ties->item = item;
		if (item->contract->source.sql == NULL || item->error != NULL)
			continue;
		item->error = ContractRun(item->contract, FindTies, ties);
		ErrorRethrowCancel(item->error);
		foreach_ptr(Ties, other, earlier)
			if (list_member_oid(ties->tables, other->own) ||
				list_member_oid(other->tables, ties->own))
				item->follows = lappend(item->follows, other->item);
		earlier = lappend(earlier, ties);
	}
}
