/*
 * alter.c
 *		The order of the steps that alter a table.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "migrate/alter.h"

/* Decide what happens to each column. */
Alteration *
AlterationCreate(MigrationPlan *plan)
{
	Alteration *alteration = palloc0(sizeof(Alteration));

	alteration->plan = plan;
	alteration->comparison = plan->comparison;
	alteration->columns = ColumnsDecide(plan);
	return alteration;
}

ColumnWork *
AlterationColumn(const Alteration *alteration, const char *currentName)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
		if (strcmp(FieldCurrentName(work->change->actual != NULL ? work->change->actual
																 : work->change->final),
				   currentName) == 0)
			return work;
	return NULL;
}

/* Why no ALTER can do it, or NULL. */
const char *
AlterationObstacle(const Alteration *alteration, const char **hint)
{
	*hint = "Create a new table, and copy the rows with reconcile.write.";
	if (alteration->comparison->repartitioned)
		return "its partitioning cannot be altered";

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const ColumnChange *change = work->change;

		if (change->actual != NULL && work->action != COLUMN_KEEP &&
			RelationHasInPartitionKey(alteration->comparison->table->relid, change->actual->name))
			return psprintf("column \"%s\" is in a partition key", change->path);
		if (work->supply == NULL ||
			alteration->comparison->actual->relkind == RELKIND_FOREIGN_TABLE)
			continue;
		if (DiffField(work->supply->value, change->final,
					  alteration->comparison->requested->caseSensitive, change->path)
				->cast == CAST_IMPOSSIBLE)
		{
			*hint = "Give the field a \"using\" expression that converts it.";
			return psprintf("column \"%s\" has no cast from %s to %s", change->path,
							TypeSql(work->supply->value->type), TypeSql(change->final->type));
		}
	}
	return NULL;
}

static void
PlanObjects(Alteration *alteration)
{
	ObjectsPlanRenames(alteration);
	foreach_ptr(ObjectWork, work, alteration->builds)
		ObjectPlanBuild(alteration->plan, work);
	ObjectsPlanValidations(alteration);
}

/*
 * Take down what is in the way, drop the given objects, change the columns,
 * build the objects if asked to, and put back what was taken down.
 */
void
AlterationPlanCore(Alteration *alteration, List *drops, bool withObjects)
{
	MigrationPlan *plan = alteration->plan;
	Dependents dependents = {0};

	foreach_ptr(ColumnWork, work, alteration->columns)
		DependentsOfColumn(alteration, &dependents, work);
	foreach_ptr(TableObject, object, drops)
		DependentsOfObject(alteration, &dependents, object);

	CompositesPlan(plan);
	RebuildPlanDrops(plan, &dependents);
	foreach_ptr(TableObject, object, drops)
		ObjectPlanDrop(plan, object);

	ColumnsPlanPreparations(alteration);
	ColumnsPlanDrops(alteration, false);
	SequencesPlanBefore(alteration);
	ChildrenPlanBefore(alteration);
	AlterTablePlan(alteration);
	PartitionIndexesPlanRetyped(alteration);
	ColumnsPlanDrops(alteration, true);
	SequencesPlanAfter(alteration);
	ColumnsPlanDescriptions(alteration);
	ChildrenPlan(alteration);

	if (withObjects)
		PlanObjects(alteration);
	RebuildPlanCreates(plan, &dependents);
}

void
AlterationPlanColumnRenames(Alteration *alteration)
{
	foreach_ptr(ColumnChange, change, alteration->comparison->columns)
	{
		const Field *final = change->final;

		if (final != NULL && final->currentName != NULL)
			PlanAlter(
				alteration->plan,
				psprintf("rename column %s to %s", final->currentName, final->name),
				psprintf("RENAME COLUMN %s TO %s", FieldSql(final), quote_identifier(final->name)));
	}
}

void
AlterationPlan(Alteration *alteration)
{
	alteration->plan->alteration = alteration;
	ObjectsDecide(alteration);
	BlockersCheck(alteration);
	if (alteration->plan->options->online)
	{
		OnlinePlan(alteration);
		return;
	}
	AlterationPlanCore(
		alteration, list_concat_copy(alteration->drops, alteration->comparison->leftovers), true);
	AlterationPlanColumnRenames(alteration);
	CompositesPlanLate(alteration->plan);
}
