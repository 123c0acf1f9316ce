/*
 * copy_steps.c
 *		The steps for a table whose new rows are written to a copy, while it stays in use.
 *
 * They are those of the plain plan, between a step that copies and one that swaps.
 * online/rewrite.c runs them while the table is empty, so they cost no time.
 */
#include "postgres.h"

#include "compat.h"
#include "migrate/table/alter.h"
#include "migrate/table/copy_steps.h"
#include "migrate/table/cost.h"

/* Would the plain plan write all the table's rows anew? */
bool
CopyIsNeeded(const Alteration *alteration)
{
	bool fills = false;

	foreach_ptr(ColumnWork, work, alteration->columns)
		fills |= work->backfill != NULL;
	return alteration->hasRows && (fills || CostRewrites(alteration));
}

/* Let a step of an online plan run before the copies begin, and commit with that. */
void
CopyLayGroundwork(MigrationPlan *plan, Step *step)
{
	if (plan->groundworkBatch == OWN_BATCH)
		plan->groundworkBatch = PlanNewBatch(plan);
	step->phase = PHASE_GROUNDWORK;
	step->batch = plan->groundworkBatch;
}

/* Does the step create a type for the table, or describe one of those? */
static bool
MakesNewType(const Alteration *alteration, const Step *step)
{
	foreach_ptr(DataType, type, step->phase == PHASE_TYPES ? alteration->comparison->newTypes : NIL)
		if (strcmp(type->name, step->target.sql) == 0)
			return true;
	return false;
}

/* Add the steps, in the place of AlterPlan. */
void
CopyPlan(const Alteration *alteration)
{
	MigrationPlan *plan = alteration->subject->plan;
	Target table = AlterationTarget(alteration);
	Step *copy = PlanAdd(
		SubjectSection(alteration->subject, plan->coreFirst ? PHASE_NAMES : PHASE_TYPES), STEP_COPY,
		table, psprintf("copy the rows of %s in batches, and catch up with its writers", table.sql),
		NULL);

	/* It comes right before the core. */
	copy->rank = -1;
	copy->rewrite = true;
	StepScans(copy, table.relid);
	AlterPlan(alteration);
	foreach_ptr(Step, step, list_copy_tail(plan->steps, copy->position + 1))
	{
		if (MakesNewType(alteration, step))
			CopyLayGroundwork(plan, step);
		else if (step->phase < PHASE_LATE_OBJECTS && step->kind != STEP_ADVANCE_SEQUENCE &&
				 step->kind != STEP_REFRESH)
			step->rewrite = step->scan = false;
	}
	PlanAdd(AlterationSection(alteration, PHASE_NEW_RULES), STEP_SWAP, table,
			psprintf("give %s the files of its copy", table.sql), NULL);
	plan->copied = lappend_oid(plan->copied, table.relid);
}
