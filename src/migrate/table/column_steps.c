/*
 * column_steps.c
 *		The steps for columns that stand before and after the main ALTER TABLE.
 *
 * These add a column that is to be filled, drop and rename columns, and set comments.
 * ColumnsDecide has run and, for an existing table, so has InTheWayOfColumn, which lists
 * what each drop loses.  A table that is created gets its comments here too.
 */
#include "postgres.h"

#include "compat.h"
#include "migrate/objects/storage.h"
#include "migrate/table/column_steps.h"
#include "schema/sequence.h"

/* Add the steps that the server cannot do in the same statement as a change of type. */
static void
PlanPreparation(const Alteration *alteration, const ColumnWork *work)
{
	const ColumnChange *change = work->change;
	const Field *final = change->final;

	/*
	 * Add a domain's column with the base type at first.  The domain's constraints would
	 * rewrite the table once more, and might refuse the NULLs.
	 */
	if (work->action == COLUMN_FILL)
		AlterationAlter(alteration, PHASE_PREPARE_COLUMNS,
						psprintf("add column %s, to be filled", change->path),
						CommandOnField(COMMAND_ADD_BARE_COLUMN, final,
									   TypeIsUncreated(final->type)
										   ? TypeSql(final->type)
										   : SqlTypeName(SqlTypeBase(final->type->sql))));
	else if (final != NULL && final->generatedSql == NULL &&
			 FieldValueSource(change->actual) == SOURCE_GENERATED)
		AlterationAlter(alteration, PHASE_PREPARE_COLUMNS,
						psprintf("stop generating column %s, and keep its values", change->path),
						CommandOnField(COMMAND_DROP_EXPRESSION, final, NULL));
}

/* Drop a column.  One that a "using" reads is dropped after the main ALTER TABLE. */
static void
PlanDrop(const Alteration *alteration, const ColumnWork *work)
{
	const Field *actual = work->change->actual;
	bool rebuilt = work->action == COLUMN_REBUILD;
	char *reason =
		psprintf(rebuilt ? "drop column %s, to compute its values anew as the last column"
						 : "drop column %s",
				 work->change->path);
	Step *step;

	if (work->losses != NIL)
		reason = psprintf("%s, and with it %s", reason, StringsJoin(work->losses, ", "));
	step = AlterationAlter(alteration,
						   work->readByOthers ? PHASE_DROP_READ_COLUMNS : PHASE_DROP_COLUMNS,
						   reason, CommandOnField(COMMAND_DROP_COLUMN, actual, NULL));
	step->drops = step->destructive = rebuilt ? actual->generatedSql == NULL : !actual->virtual;
	StepLocks(step, SequenceOwnedBy(step->target.relid, actual->stored->attnum),
			  AccessExclusiveLock);
}

/*
 * Set a column's comment.  A column that is generated anew is dropped and added, so it also
 * gets back its storage, options and grants.
 */
static void
PlanDescription(const Alteration *alteration, const ColumnWork *work)
{
	Section section = AlterationSection(alteration, PHASE_DESCRIPTIONS);
	const Field *actual = work->change->actual;
	const Field *final = work->change->final;
	bool rebuilt = work->action == COLUMN_REBUILD;

	if (rebuilt)
		StorageKeepColumn(section, alteration->comparison->table->relid, actual->stored,
						  final->type->sql.oid);
	if (!DescriptionsSame(actual != NULL && !rebuilt ? actual->description : NULL,
						  final->description))
		PlanComment(
			section,
			TargetPart(AlterationTarget(alteration), OBJECT_COLUMN, FieldCurrentName(final)),
			final->description);
}

void
ColumnStepsPlan(const Alteration *alteration)
{
	const Comparison *comparison = alteration->comparison;

	/* Generated columns are dropped before those that they read. */
	for (int generated = 1; generated >= 0; generated--)
		foreach_ptr(ColumnWork, work, alteration->columns)
			if ((work->action == COLUMN_DROP || work->action == COLUMN_REBUILD) &&
				(work->change->actual->generatedSql != NULL) == generated)
				PlanDrop(alteration, work);

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const Field *final = work->change->final;

		if (final == NULL)
			continue;
		PlanPreparation(alteration, work);
		PlanDescription(alteration, work);
		if (FieldIsRenamed(final))
			AlterationAlter(
				alteration, PHASE_RENAME_COLUMNS,
				psprintf("rename column %s to %s", FieldCurrentName(final), final->name),
				CommandOnField(COMMAND_RENAME_COLUMN, final, final->name));
	}
	/* A view has a relkind in its request, and gets its description from strategy.c. */
	if (comparison->requested->relkind == '\0' &&
		(comparison->actual != NULL ? comparison->redescribed
									: comparison->requested->description != NULL))
		PlanComment(AlterationSection(alteration, PHASE_DESCRIPTIONS), AlterationTarget(alteration),
					comparison->requested->description);
}
