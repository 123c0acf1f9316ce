/*
 * marks.c
 *		What planner support leaves in a plan, to be acted on when the plan starts.
 *
 * A support function runs after the server has made some of its decisions about
 * the statement, and cannot undo them.  So it marks the plan, and an executor
 * hook acts on the marks.  A mark is a dependency on a catalog cache that does
 * not exist: the server copies those along with the plan, and ignores them.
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

typedef enum Mark
{
	MARK_SERIAL = -0x7263,
	MARK_NO_JIT,
	MARK_LATE_READ,
	MARK_ROW_SECURITY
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
 * Keep the plan out of parallel mode.  The planner chose that mode by a call's
 * own marking, and parts of the query may have a Gather already, which turns the
 * mode on again.  With the mode turned off at the start, a Gather runs alone.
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

/* The plan's cost is made up, so it is no reason to compile the plan. */
void
MarkNoJit(PlannerInfo *root)
{
	AddMark(root, MARK_NO_JIT, InvalidOid);
}

/* The relation was locked only while planning, which may be after the snapshot was taken. */
void
MarkLateRead(PlannerInfo *root, Oid relid)
{
	AddMark(root, MARK_LATE_READ, relid);
}

/* The plan cache does not know that the plan has the relation's row policies in it. */
void
MarkRowSecurity(PlannerInfo *root, Oid relid)
{
	AddMark(root, MARK_ROW_SECURITY, relid);
}

/* The planner adds the partitions and children that the plan needs to its range table. */
static void
CheckLateRead(const QueryDesc *query, Oid relid)
{
	SnapshotCheckRelation(query->snapshot, relid, false);
	foreach_node(RangeTblEntry, entry, has_subclass(relid) ? query->plannedstmt->rtable : NIL)
		if (entry->rtekind == RTE_RELATION)
			SnapshotCheckRelation(query->snapshot, entry->relid, true);
}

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

/* The library is loaded while the first call is planned, which is early enough for the hook. */
void
MarksInit(void)
{
	previousExecutorStart = ExecutorStart_hook;
	ExecutorStart_hook = StartMarkedPlan;
}
