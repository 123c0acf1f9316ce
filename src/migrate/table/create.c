/*
 * create.c
 *		The steps that create a table.
 *
 * Keys and constraints get statements of their own: CREATE TABLE would fold a UNIQUE
 * into an equal primary key, and ignore NOT VALID.
 *
 * The table is missing, or replace.c has planned to drop it.  The requested schema is
 * bound.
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

/*
 * Decide the columns of the requested table, whether or not an old one is in its place.
 * The caller goes on with ObjectsDecide, and then CreatePlan.
 */
Alteration *
CreateDecide(const Subject *subject, Schema *requested, const MigrationOptions *options)
{
	Alteration *creation =
		AlterationCreate(subject, CompareWithNothing(subject->relation, requested), options);

	ColumnsDecide(creation);
	return creation;
}

/*
 * Does CREATE TABLE name the parents?  Otherwise the table has all columns as its own, and joins
 * them later.
 */
bool
CreateInherits(const Comparison *comparison)
{
	return comparison->actual == NULL && comparison->requested->followsParents &&
		   comparison->fittings.newParents != NIL;
}

static void
AddParents(Step *step, List *parents)
{
	List *names = NIL;

	foreach_oid(parent, parents)
	{
		names = lappend(names, RelationSql(parent));
		StepLocks(step, parent, ShareUpdateExclusiveLock);
	}
	step->clauses = psprintf(" INHERITS (%s)%s", StringsJoin(names, ", "), step->clauses);
}

/* Add the steps that create the table with its types, sequences, comments and objects. */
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

	/* SequencesPlan chooses the sequences' names, which the columns' defaults need. */
	SequencesPlan(creation);
	foreach_ptr(ColumnWork, work, creation->columns)
		columns = lappend(columns,
						  CommandOnField(COMMAND_ADD_COLUMN, work->change->final, work->sequence));
	step = PlanAddStep(
		AlterationSection(creation, PHASE_RELATIONS),
		StepMake(STEP_CREATE_TABLE, AlterationTarget(creation), "create the table", columns));
	step->unlogged = comparison->requested->fittings.manages[FITTING_UNLOGGED]
						 ? comparison->requested->fittings.unlogged
						 : clauses->unlogged;
	step->clauses = clauses->storage;
	if (clauses->partitionBy != NULL)
		step->clauses = psprintf(" PARTITION BY %s%s",
								 DefinitionOfPartitioning(comparison->after, clauses->partitionBy,
														  clauses->partitionSource)
									 ->sql.data,
								 clauses->storage);
	if (CreateInherits(comparison))
		AddParents(step, comparison->fittings.newParents);

	/*
	 * Record each "using" and "from" as applied.  The rows of a new table are written in
	 * their final form, so a later migration must not run the expression on them.
	 */
	foreach_ptr(ColumnChange, change, comparison->columns)
		if (FieldIsComputed(change->requested))
			AlterationRemembers(creation, step, change);
	ColumnStepsPlan(creation);
	ObjectsPlanBuilds(creation);
}
