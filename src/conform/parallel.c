/*
 * parallel.c
 *		Keeping a plan out of parallel mode, once planning has begun.
 *
 * The planner decides on parallel mode from a call's own marking, before the
 * call is replaced by a SELECT that may be unsafe.  By then other parts of the
 * query may have a Gather, which turns the mode on again.  So the plan gets a
 * mark, and at its start the mode is turned off: a Gather then runs alone.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "executor/executor.h"

#include "compat.h"
#include "conform/parallel.h"

/* The mark is a dependency on a catalog cache that does not exist. */
#define SERIAL_MARK (-0x7263)

static ExecutorStart_hook_type previousExecutorStart = NULL;

static void
ExecutorStartSerial(QueryDesc *query, int flags)
{
	PlannedStmt *plan = query->plannedstmt;

	foreach_node(PlanInvalItem, item, plan->parallelModeNeeded ? plan->invalItems : NIL)
		if (item->cacheId == SERIAL_MARK)
			plan->parallelModeNeeded = false;
	(previousExecutorStart != NULL ? previousExecutorStart : standard_ExecutorStart)(query, flags);
}

/* The library is loaded while the first call is planned, which is early enough. */
void
ParallelModeInit(void)
{
	previousExecutorStart = ExecutorStart_hook;
	ExecutorStart_hook = ExecutorStartSerial;
}

void
ParallelModeForbid(PlannerInfo *root)
{
	PlanInvalItem *mark;

	if (!root->glob->parallelModeOK)
		return;
	mark = makeNode(PlanInvalItem);
	mark->cacheId = SERIAL_MARK;
	root->glob->invalItems = lappend(root->glob->invalItems, mark);
	root->glob->maxParallelHazard = PROPARALLEL_UNSAFE;
	root->glob->parallelModeOK = false;
	root->glob->parallelModeNeeded = false;
}
