/*
 * batch.c
 *		A Plan as people see it: one row for each batch of Steps that commit together.
 *
 * The plan must be ordered, and must not have run yet: the sizes are those of the relations
 * that it names by OID, as they are before it.
 */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "plan/batch.h"
#include "plan/print.h"
#include "server/relation.h"
#include "server/strings.h"

/* Make one Batch of the steps, with all but its size. */
static Batch *
Summarize(List *steps)
{
	Batch *batch = palloc0(sizeof(Batch));
	List *statements = NIL;
	List *reasons = NIL;

	batch->steps = steps;
	batch->transactional = true;
	batch->compound = list_length(steps) > 1;
	foreach_ptr(Step, step, steps)
	{
		statements = lappend(statements, StepScriptSql(step));
		if (step->reason != NULL && !StringsContain(reasons, step->reason))
			reasons = lappend(reasons, pstrdup(step->reason));
		batch->lock = Max(batch->lock, step->lock);
		batch->rewrite |= step->rewrite;
		batch->scan |= step->scan;
		batch->destructive |= step->destructive;
		batch->transactional &= StepIsTransactional(step);
		batch->compound |=
			step->unforced != NIL || step->kind == STEP_BACKFILL || OidIsValid(step->grantor);
		batch->readsRows |= StepReadsRows(step);
	}
	batch->sql = StringsJoin(statements, ";\n");
	batch->reason = StringsJoin(reasons, "; ");
	return batch;
}

/*
 * The size of a relation with its partitions and children.  A scan reads only the rows; a
 * rewrite also makes the TOAST table and the indexes anew, so then those count too.
 */
static int64
RelationBytes(Oid relid, bool rewrite)
{
	int64 total = 0;

	/* The table of an incoming foreign key is not locked yet, and may be gone. */
	LockRelationOid(relid, AccessShareLock);
	foreach_oid(member, get_rel_name(relid) != NULL ? RelationFamily(relid) : NIL)
	{
		Datum bytes;

		if (rewrite)
			bytes = DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(member));
		else
			bytes = DirectFunctionCall2(pg_relation_size, ObjectIdGetDatum(member),
										CStringGetTextDatum("main"));
		total += DatumGetInt64(bytes);
	}
	return total;
}

/* The size of what the batch reads, counting each relation once. */
static int64
Measure(const Batch *batch)
{
	List *counted = NIL;
	int64 total = 0;

	foreach_ptr(Step, step, batch->steps)
	{
		if (!step->scan || !OidIsValid(step->reads) || list_member_oid(counted, step->reads))
			continue;
		counted = lappend_oid(counted, step->reads);
		total += RelationBytes(step->reads, step->rewrite);
	}
	return total;
}

/* Group the steps of an ordered plan into Batches.  Call it before the plan runs. */
List *
PlanBatches(const MigrationPlan *plan)
{
	List *batches = NIL;
	List *steps = NIL;

	Assert(plan->ordered);
	foreach_ptr(Step, step, plan->steps)
	{
		int next = foreach_current_index(step) + 1;
		Batch *batch;

		steps = lappend(steps, step);
		if (next < list_length(plan->steps) &&
			((Step *) list_nth(plan->steps, next))->batch == step->batch)
			continue;
		batch = Summarize(steps);
		batch->bytes = Measure(batch);
		batches = lappend(batches, batch);
		steps = NIL;
	}
	return batches;
}
