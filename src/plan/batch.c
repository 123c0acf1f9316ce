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

/* Must the plan commit between these two neighbors? */
static bool
CommitsBetween(const MigrationPlan *plan, const Step *step, const Step *next)
{
	if (plan->online)
		return step->batch != next->batch;
	return plan->commitsLabels && step->phase == PHASE_LABELS && next->phase != PHASE_LABELS;
}

/*
 * Group the steps of an ordered plan into Batches.  Call it before the plan runs.  Steps that
 * commit together, but are for several objects of a release, make a Batch for each.
 */
List *
PlanBatches(const MigrationPlan *plan)
{
	List *batches = NIL;
	List *steps = NIL;
	int transaction = 1;

	Assert(plan->ordered);
	foreach_ptr(Step, step, plan->steps)
	{
		const Step *next = step != llast(plan->steps)
							   ? list_nth(plan->steps, foreach_current_index(step) + 1)
							   : NULL;
		Batch *batch;

		steps = lappend(steps, step);
		if (next != NULL && next->batch == step->batch && StringsSame(next->object, step->object))
			continue;
		batch = Summarize(steps);
		batch->bytes = Measure(batch);
		batch->object = step->object;
		batch->transaction = transaction;
		batches = lappend(batches, batch);
		transaction += next != NULL && CommitsBetween(plan, step, next);
		steps = NIL;
	}
	return batches;
}

/* The Batches in one List for each transaction. */
List *
BatchesByTransaction(List *batches)
{
	List *transactions = NIL;

	foreach_ptr(Batch, batch, batches)
	{
		if (batch->transaction > list_length(transactions))
			transactions = lappend(transactions, NIL);
		llast(transactions) = lappend(llast(transactions), batch);
	}
	return transactions;
}

List *
BatchesSteps(List *batches)
{
	List *steps = NIL;

	foreach_ptr(Batch, batch, batches)
		steps = list_concat(steps, batch->steps);
	return steps;
}

/* Add the columns that plan and plan_all share to a row of their result. */
void
BatchAddColumns(ResultRow *row, const Batch *batch, int number)
{
	RowAdd(row, Int32GetDatum(number), false);
	RowAddText(row, batch->sql);
	RowAddText(row, batch->reason);
	RowAddText(row,
			   batch->lock != NoLock ? GetLockmodeName(DEFAULT_LOCKMETHOD, batch->lock) : NULL);
	RowAdd(row, BoolGetDatum(batch->rewrite), false);
	RowAdd(row, BoolGetDatum(batch->scan), false);
	RowAdd(row, Int64GetDatum(batch->bytes), false);
	RowAdd(row, BoolGetDatum(batch->destructive), false);
	RowAdd(row, BoolGetDatum(batch->transactional), false);
}
