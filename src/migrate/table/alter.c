/*
 * alter.c
 *		The steps that change an existing table's columns, with all that has to give way.
 *
 * This is the core of both a plain plan and an online one.  Each part puts its steps
 * into their own phases, so the order of the calls here is only that of decisions.
 *
 * The columns and objects have been decided, and BlockersCheck has passed.  The table's
 * family is locked for reading.
 */
#include "postgres.h"

#include "compat.h"
#include "migrate/objects/composites.h"
#include "migrate/objects/dependents.h"
#include "migrate/objects/rebuild.h"
#include "migrate/table/alter.h"
#include "migrate/table/alter_table.h"
#include "migrate/table/backfill.h"
#include "migrate/table/children.h"
#include "migrate/table/column_steps.h"
#include "migrate/table/columns.h"
#include "migrate/table/in_the_way.h"
#include "migrate/table/object_steps.h"
#include "migrate/table/partition_indexes.h"
#include "migrate/table/sequences.h"

/*
 * Add the steps that drop the given TableObjects and change the columns.  The dependents of
 * both are dropped first and created again afterwards.  "built" are the ObjectWorks that
 * will exist by then; the caller adds the steps that build them.
 */
void
AlterPlanCore(const Alteration *alteration, List *drops, List *built)
{
	const Subject *subject = alteration->subject;
	Dependents dependents = {0};

	/*
	 * Find the dependents first.  This also lists each column's losses, which the step that
	 * drops it names in its reason.
	 */
	foreach_ptr(ColumnWork, work, alteration->columns)
		InTheWayOfColumn(alteration, built, &dependents, work);
	foreach_ptr(TableObject, object, drops)
		InTheWayOfObject(alteration, built, &dependents, object);
	BackfillFindDependents(alteration, &dependents);
	if (alteration->copied)
		InTheWayOfCopy(alteration, &dependents);

	CompositesPlan(subject, alteration->comparison, AlterationSection(alteration, PHASE_TYPES),
				   AlterationSection(alteration, PHASE_FINISH_TYPES));
	RebuildTakeDown(subject, AlterationSection(alteration, PHASE_TAKE_DOWN), dependents.objects);
	foreach_ptr(TableObject, object, drops)
		ObjectPlanDrop(AlterationSection(alteration, PHASE_DROP_OBJECTS), object, false);
	ColumnStepsPlan(alteration);
	ChildrenPlan(alteration);

	/* SequencesPlan chooses the sequences' names, which the main ALTER TABLE needs. */
	SequencesPlan(alteration);
	AlterTablePlan(alteration);
	BackfillPlan(alteration);
	PartitionIndexesPlanRetyped(alteration);
	ObjectsPlanRenames(alteration, dependents.objects);
	RebuildPutBack(subject, AlterationSection(alteration, PHASE_PUT_BACK), dependents.objects,
				   ColumnsFuture(alteration));
}

/* Add the steps of a plain plan, which does everything in one transaction. */
void
AlterPlan(const Alteration *alteration)
{
	AlterPlanCore(alteration,
				  list_concat_copy(alteration->drops, alteration->comparison->leftovers),
				  alteration->builds);
	ObjectsPlanBuilds(alteration);
	ObjectsPlanValidations(alteration);
}
