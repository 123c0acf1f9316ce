/*
 * alter.c
 *		The steps that change an existing table's columns, with all that has to give way.
 *
 * This is the core of both a plain plan and an online one.  Each part puts its steps
 * into their own phases, so the order of the calls here is only that of decisions.
 */
#include "postgres.h"

#include "compat.h"
#include "migrate/objects/composites.h"
#include "migrate/objects/dependents.h"
#include "migrate/objects/rebuild.h"
#include "migrate/table/alter.h"
#include "migrate/table/alter_table.h"
#include "migrate/table/children.h"
#include "migrate/table/column_steps.h"
#include "migrate/table/columns.h"
#include "migrate/table/in_the_way.h"
#include "migrate/table/object_steps.h"
#include "migrate/table/partition_indexes.h"
#include "migrate/table/sequences.h"

/*
 * Drop the given TableObjects, and change the columns.  What stands on either is
 * taken down, and put back when the given ObjectWorks have been built.
 */
void
AlterPlanCore(const Alteration *alteration, List *drops, List *built)
{
	const Subject *subject = alteration->subject;
	Dependents dependents = {0};

	/* These two note what a dropped column takes with it, which its step then names. */
	foreach_ptr(ColumnWork, work, alteration->columns)
		InTheWayOfColumn(alteration, built, &dependents, work);
	foreach_ptr(TableObject, object, drops)
		InTheWayOfObject(alteration, built, &dependents, object);

	CompositesPlan(subject, alteration->comparison, AlterationSection(alteration, PHASE_TYPES),
				   AlterationSection(alteration, PHASE_FINISH_TYPES));
	RebuildTakeDown(subject, AlterationSection(alteration, PHASE_TAKE_DOWN), dependents.objects);
	foreach_ptr(TableObject, object, drops)
		ObjectPlanDrop(AlterationSection(alteration, PHASE_DROP_OBJECTS), object, false);
	ColumnStepsPlan(alteration);
	ChildrenPlan(alteration);

	/* The sequences get their names first, which the main statement uses. */
	SequencesPlan(alteration);
	AlterTablePlan(alteration);
	PartitionIndexesPlanRetyped(alteration);
	ObjectsPlanRenames(alteration);
	RebuildPutBack(subject, AlterationSection(alteration, PHASE_PUT_BACK), dependents.objects,
				   ColumnsFuture(alteration));
}

/* The plain plan, which does everything under one lock. */
void
AlterPlan(const Alteration *alteration)
{
	AlterPlanCore(alteration,
				  list_concat_copy(alteration->drops, alteration->comparison->leftovers),
				  alteration->builds);
	ObjectsPlanBuilds(alteration);
	ObjectsPlanValidations(alteration);
}
