/*
 * create.c
 *		The steps that create a table.
 *
 * Keys and constraints get statements of their own: CREATE TABLE would fold a UNIQUE
 * into an equal primary key, and ignore NOT VALID.
 */
#include "postgres.h"

#include "compare/compare.h"
#include "compat.h"
#include "migrate/objects/composites.h"
#include "migrate/table/column_steps.h"
#include "migrate/table/columns.h"
#include "migrate/table/create.h"
#include "migrate/table/object_steps.h"
#include "migrate/table/sequences.h"

/* Decide how to create the requested table, whether or not an old one is in its place. */
Alteration *
CreateDecide(const Subject *subject, Schema *requested, const MigrationOptions *options)
{
	Alteration *creation =
		AlterationCreate(subject, CompareWithNothing(subject->relation, requested), options);

	ColumnsDecide(creation);
	return creation;
}

void
CreatePlan(Alteration *creation, const TableClauses *clauses)
{
	const Comparison *comparison = creation->comparison;
	List *columns = NIL;
	Step *step;

	Assert(comparison->actual == NULL);
	creation->hasRows = clauses->partitionBy == NULL;
	CompositesPlan(creation->subject, comparison, AlterationSection(creation, PHASE_TYPES),
				   AlterationSection(creation, PHASE_FINISH_TYPES));

	/* The sequences get their names first, which the columns' defaults use. */
	SequencesPlan(creation);
	foreach_ptr(ColumnWork, work, creation->columns)
		columns = lappend(columns,
						  CommandOnField(COMMAND_ADD_COLUMN, work->change->final, work->sequence));
	step = PlanAddStep(
		AlterationSection(creation, PHASE_RELATIONS),
		StepMake(STEP_CREATE_TABLE, AlterationTarget(creation), "create the table", columns));
	step->unlogged = clauses->unlogged;
	step->clauses = clauses->storage;
	if (clauses->partitionBy != NULL)
		step->clauses = psprintf(" PARTITION BY %s%s",
								 DefinitionOfPartitioning(comparison->after, clauses->partitionBy,
														  clauses->partitionSource)
									 ->sql.data,
								 clauses->storage);

	/* The new table holds finished values, as one that was migrated by this document does. */
	foreach_ptr(ColumnChange, change, comparison->columns)
		if (FieldIsComputed(change->requested))
			AlterationRemembers(creation, step, change);
	ColumnStepsPlan(creation);
	ObjectsPlanBuilds(creation);
}
