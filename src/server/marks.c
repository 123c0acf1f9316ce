/*
 * marks.c
 *		What planner support leaves in a plan, to be acted on when the plan starts.
 *
 * A support function runs after the server has made some of its decisions about the statement,
 * and cannot undo them.  So it marks the plan, and an executor hook acts on the marks.
 *
 * A mark is a PlanInvalItem, a dependency on a catalog cache entry, for a cache that does not
 * exist.  The server copies these along with the plan, and no invalidation ever matches them.
 *
 * The Mark functions must be called during planning, with root->glob set.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "compat.h"
#include "server/marks.h"
#include "server/snapshot.h"

/* Used as cache IDs.  Those of the server's caches are never negative. */
typedef enum Mark
{
	MARK_SERIAL = -0x7263,
	MARK_NO_JIT,
	MARK_LATE_READ,
	MARK_ROW_SECURITY,
	MARK_CONVERTS
} Mark;

static ExecutorStart_hook_type previousExecutorStart = NULL;

static void
AddMark(PlannerInfo *root, Mark mark, Oid relid)
{
	PlanInvalItem *item = makeNode(PlanInvalItem);

	item->cacheId = mark;
	item->hashValue = relid;
	root->glob->invalItems = lappend(root->glob->invalItems, item);
}

/*
 * Keep the plan out of parallel mode.
 *
 * The planner allowed that mode because of how our function is declared, before it saw what the
 * call really runs.  Clearing its flags is not enough: part of the query may have a Gather
 * already, which turns the mode on again.  So the hook turns it off when the plan starts, and a
 * Gather then runs without workers.
 */
void
MarkSerial(PlannerInfo *root)
{
	if (!root->glob->parallelModeOK)
		return;
	AddMark(root, MARK_SERIAL, InvalidOid);
	root->glob->maxParallelHazard = PROPARALLEL_UNSAFE;
	root->glob->parallelModeOK = false;
	root->glob->parallelModeNeeded = false;
}

/* Turn off JIT compilation, for a plan whose high cost is one that we made up. */
void
MarkNoJit(PlannerInfo *root)
{
	AddMark(root, MARK_NO_JIT, InvalidOid);
}

/*
 * Have the plan check that its snapshot can see the relation's rows.  The relation was first
 * locked during planning, which may be after the snapshot was taken; see snapshot.c.
 */
void
MarkLateRead(PlannerInfo *root, Oid relid)
{
	AddMark(root, MARK_LATE_READ, relid);
}

/*
 * Have the plan fail if it starts with row_security off.  It contains the relation's row
 * policies, but the plan cache does not know that, and would not plan again when the setting
 * changes.
 */
void
MarkRowSecurity(PlannerInfo *root, Oid relid)
{
	AddMark(root, MARK_ROW_SECURITY, relid);
}

/*
 * Note that the statement reads converted columns.  This mark is only for the rest of its planning.
 */
void
MarkConverts(PlannerInfo *root)
{
	if (!MarkedConverts(root))
		AddMark(root, MARK_CONVERTS, InvalidOid);
}

bool
MarkedConverts(const PlannerInfo *root)
{
	foreach_node(PlanInvalItem, item, root->glob->invalItems)
		if (item->cacheId == MARK_CONVERTS)
			return true;
	return false;
}

/*
 * Check the relation and, if it has partitions or children, those that the plan reads.  The
 * planner has added them to the range table, so every relation there is checked.
 */
static void
CheckLateRead(const QueryDesc *query, Oid relid)
{
	SnapshotCheckRelation(query->snapshot, relid, false);
	foreach_node(RangeTblEntry, entry, has_subclass(relid) ? query->plannedstmt->rtable : NIL)
		if (entry->rtekind == RTE_RELATION)
			SnapshotCheckRelation(query->snapshot, entry->relid, true);
}

/*
 * The ExecutorStart hook.  It may change a cached plan in place, which is safe because every
 * execution of that plan makes the same change.
 */
static void
StartMarkedPlan(QueryDesc *query, int flags)
{
	PlannedStmt *plan = query->plannedstmt;

	foreach_node(PlanInvalItem, item, plan->invalItems)
	{
		if (item->cacheId == MARK_SERIAL)
			plan->parallelModeNeeded = false;
		else if (item->cacheId == MARK_NO_JIT)
			plan->jitFlags = PGJIT_NONE;
		else if (item->cacheId == MARK_LATE_READ && !(flags & EXEC_FLAG_EXPLAIN_ONLY))
			CheckLateRead(query, item->hashValue);
		else if (item->cacheId == MARK_ROW_SECURITY && !row_security)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("query would be affected by row-level security policy for table \"%s\"",
						   get_rel_name(item->hashValue)),
					errhint("Set row_security to on."));
	}
	(previousExecutorStart != NULL ? previousExecutorStart : standard_ExecutorStart)(query, flags);
}

/*
 * Install the hook.  No preloading is needed: a marked plan cannot start before our support
 * function has planned it, which loads the library.
 */
void
MarksInit(void)
{
	previousExecutorStart = ExecutorStart_hook;
	ExecutorStart_hook = StartMarkedPlan;
}
