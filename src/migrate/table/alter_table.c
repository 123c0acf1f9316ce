/*
 * alter_table.c
 *		The one ALTER TABLE that changes the columns, so that the table is
 *		rewritten at most once.
 * The exception is a "using" that reads the whole row.  The server would describe the old row
 * by the columns that the statement adds, and fail, so those get a second ALTER TABLE.
 *
 * columns.c has decided each column's action and conversion, and sequences.c has named the
 * sequences.  The table exists, and its family is locked for reading.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "parser/parse_coerce.h"

#include "compat.h"
#include "convert/sentinel.h"
#include "migrate/objects/storage.h"
#include "migrate/table/alter_table.h"
#include "migrate/table/backfill.h"
#include "migrate/table/columns.h"
#include "migrate/table/cost.h"
#include "schema/sequence.h"
#include "server/catalogs.h"

/* The statement as it is put together, and what it will cost. */
typedef struct AlterTable
{
	const Alteration *alteration;
	List *commands;
	List *reasons;
	bool rewrite;
	bool scan;
	bool lossy;
} AlterTable;

/*
 * Add a command on a column.  The column's name is appended to the reason, which is NULL if
 * the command needs none of its own.
 */
static void
AlterColumn(AlterTable *statement, const ColumnWork *work, CommandKind kind, const char *text,
			const char *reason)
{
	statement->commands =
		lappend(statement->commands, CommandOnField(kind, work->change->final, text));
	if (reason != NULL)
		statement->reasons =
			lappend(statement->reasons, psprintf("%s %s", reason, work->change->path));
}

/*
 * The USING expression of ALTER TYPE.  It is NULL if the server's own assignment cast will
 * do, and for a foreign table, which has no rows to convert.
 */
static char *
UsingExpression(const Alteration *alteration, const ColumnWork *work)
{
	const Conversion *conversion = work->conversion;
	bool assignable =
		!work->change->computed && work->fill == NULL && ConversionIsCast(conversion) &&
		(CastIsSafe(work->change->cast) || !SqlTypeIsString(conversion->to)) &&
		can_coerce_type(1, &conversion->from.oid, &conversion->to.oid, COERCION_ASSIGNMENT);

	if (assignable || alteration->comparison->actual->relkind == RELKIND_FOREIGN_TABLE)
		return NULL;
	return ColumnValueSql(work, ConversionSql);
}

static char *
ConversionReason(const ColumnWork *work)
{
	const ColumnChange *change = work->change;

	if (change->cast != CAST_IDENTICAL)
		return psprintf("change column %s from %s to %s%s", change->path,
						TypeSql(change->actual->type), TypeSql(change->final->type),
						work->conversion->options.exact && !CastIsSafe(change->cast) &&
								!ConversionIsCast(work->conversion)
							? ", unless a value would be lost"
							: "");
	return psprintf(change->computed	 ? "fill column %s"
					: change->fillsNulls ? "fill the NULLs of column %s"
										 : "change the collation of column %s",
					change->path);
}

/* Add ALTER TYPE for a column that is converted or filled, and note what it costs. */
static void
AddConversion(AlterTable *statement, const ColumnWork *work)
{
	const Alteration *alteration = statement->alteration;
	const ColumnChange *change = work->change;
	const Field *final = change->final;

	AlterColumn(statement, work, COMMAND_SET_TYPE, UsingExpression(alteration, work), NULL);
	statement->reasons = lappend(statement->reasons, ConversionReason(work));
	alteration->subject->plan->converts |=
		change->computed || change->fillsNulls || !CastIsSafe(change->cast);
	if (change->actual == NULL)
		return;

	statement->scan = statement->scan || CostRetypeScans(alteration, work);
	statement->lossy |=
		change->computed || (work->conversion->options.cut && !CastIsSafe(change->cast));

	/* A widening is expected to keep every value, so say where a "nullIf" takes some away. */
	if (CastIsSafe(change->cast) && !change->computed &&
		SentinelsPossible(work->conversion->from, work->conversion->options.nullIf))
	{
		statement->reasons =
			lappend(statement->reasons,
					psprintf("turn the \"nullIf\" values of column %s to NULL", change->path));
		statement->lossy = true;
	}

	if (change->actual->stored->nullDefault)
		AlterColumn(statement, work, COMMAND_DROP_DEFAULT, NULL, NULL);

	/* ALTER TYPE resets the column's storage and compression, so set them again. */
	statement->commands = list_concat(
		statement->commands, StorageCommands(alteration->comparison->table->relid,
											 change->actual->stored, final->type->sql.oid, false));
}

/*
 * Set or drop the column's default.  For a converted column the old one is dropped in any
 * case, because ALTER TYPE would try to convert it, and might fail.
 */
static void
AddDefault(AlterTable *statement, const ColumnWork *work)
{
	const ColumnChange *change = work->change;
	ValueSource had = FieldValueSource(change->actual);
	ValueSource has = FieldValueSource(change->final);
	bool changed = change->expressionChanged || change->actual == NULL;
	if (!ColumnRestatesDefault(work))
		return;
	if (had == SOURCE_DEFAULT || had == SOURCE_SERIAL)
	{
		bool replaced = has == SOURCE_DEFAULT || has == SOURCE_SERIAL;

		if (!replaced || work->action == COLUMN_CONVERT)
			AlterColumn(statement, work, COMMAND_DROP_DEFAULT, NULL,
						replaced ? NULL : "drop the default of column");
	}
	if (has == SOURCE_DEFAULT || has == SOURCE_SERIAL)
		AlterColumn(statement, work, COMMAND_SET_DEFAULT,
					has == SOURCE_SERIAL		? SequenceNextvalSql(work->sequence)
					: work->keptDefault != NULL ? work->keptDefault
												: change->final->defaultSql,
					changed ? "set the default of column" : NULL);
}

/* Add the commands for a column that exists when the statement starts. */
static void
AddChanges(AlterTable *statement, const ColumnWork *work)
{
	const Field *actual = work->change->actual;
	const Field *final = work->change->final;

	if (work->supply != NULL)
		AddConversion(statement, work);
	AddDefault(statement, work);
	if (ColumnBecomesNotNull(work))
	{
		AlterColumn(statement, work, COMMAND_SET_NOT_NULL, NULL, "forbid NULL in column");
		statement->scan = statement->scan || CostNotNullScans(statement->alteration, work);
	}
	else if (actual != NULL && (FieldIsNotNull(actual) || work->change->dropsUnvalidatedNotNull) &&
			 !FieldIsNotNull(final))
		AlterColumn(statement, work, COMMAND_DROP_NOT_NULL, NULL, "allow NULL in column");
	if (actual != NULL && actual->identity != '\0' && final->identity != '\0' &&
		actual->identity != final->identity)
		AlterColumn(statement, work, COMMAND_SET_IDENTITY, NULL, "change the identity of column");
}

static void
AddColumn(AlterTable *statement, const ColumnWork *work)
{
	const Field *final = BackfillAddedColumn(work);
	bool unfilled = FieldIsNotNull(final) && FieldValueSource(final) == SOURCE_NONE;
	bool scans;

	statement->commands =
		lappend(statement->commands, CommandOnField(COMMAND_ADD_COLUMN, final, work->sequence));
	statement->reasons = lappend(
		statement->reasons,
		psprintf(
			"add column %s%s", work->change->path,
			unfilled
				? ", which fails if the table has rows: it is NOT NULL, with no default or \"using\""
				: ""));
	statement->rewrite |= CostAddRewrites(final, &scans);
	statement->scan |= scans;
}

static void
AddPersistence(AlterTable *statement, bool unlogged)
{
	statement->commands =
		lappend(statement->commands,
				CommandMake(COMMAND_SET_PERSISTENCE, NULL, unlogged ? "UNLOGGED" : "LOGGED"));
	statement->reasons =
		lappend(statement->reasons, unlogged ? "make the table unlogged, so that a crash empties it"
											 : "make the table logged");
}

/*
 * ALTER TYPE recreates each foreign key of a retyped column, which locks the tables at both
 * its ends.  Note those locks, and name the other tables in the step's reason.  "checks"
 * says that the statement reads rows, and so may validate the keys again.
 */
static void
NoteCarriedKeys(const Alteration *alteration, Step *step, bool checks)
{
	List *rechecked = NIL;
	List *names = NIL;

	foreach_oid(key, alteration->carriedKeys)
	{
		Form_pg_constraint form = CatalogsConstraint(key);

		foreach_oid(end, list_make2_oid(form->conrelid, form->confrelid))
		{
			StepLocks(step, end, AccessExclusiveLock);
			rechecked = list_append_unique_oid(rechecked, end);
			if (!list_member_oid(alteration->subject->family, end) &&
				!StringsContain(names, RelationSql(end)))
				names = lappend(names, RelationSql(end));
		}
	}
	foreach_oid(relid, checks ? rechecked : NIL)
		StepSeesAllRows(step, relid);
	if (names != NIL)
		step->reason = psprintf("%s; for foreign keys, also lock %s%s", step->reason,
								checks ? "and read " : "", StringsJoin(names, ", "));
}

/* Add the statement to the plan, with what it costs. */
static Step *
AddStep(const AlterTable *statement)
{
	const Alteration *alteration = statement->alteration;
	Step *step = PlanAddStep(AlterationSection(alteration, PHASE_RELATIONS),
							 StepMake(STEP_ALTER, AlterationTarget(alteration),
									  StringsJoin(statement->reasons, "; "), statement->commands));

	step->reasons = statement->reasons;
	if (statement->rewrite || statement->scan)
		AlterationScans(alteration, step);
	step->rewrite = statement->rewrite && alteration->hasRows;
	step->destructive = statement->lossy;
	return step;
}

/* Add the statement that changes the existing columns, with the other locks that this takes. */
static void
AddMainStep(const AlterTable *statement)
{
	const Alteration *alteration = statement->alteration;
	Step *step = AddStep(statement);

	NoteCarriedKeys(alteration, step, statement->rewrite || statement->scan);
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const ColumnChange *change = work->change;

		if (change->actual != NULL && alteration->comparison->fittings.changes[FITTING_UNLOGGED])
			StepLocks(step, change->actual->stored->sequenceOid, AccessExclusiveLock);
		else if (work->action == COLUMN_CONVERT ||
				 (change->actual != NULL && change->final != NULL &&
				  change->actual->identity != '\0' && change->final->identity != '\0' &&
				  (change->retyped || change->actual->identity != change->final->identity)))
			StepLocks(step, change->actual->stored->sequenceOid, ShareRowExclusiveLock);
		if ((change->computed || change->fillsNulls) && !change->applied)
			AlterationRemembers(alteration, step, change);
	}
}

/* Add the main ALTER TABLE to the plan, unless no column needs it. */
void
AlterTablePlan(const Alteration *alteration)
{
	AlterTable statement = {.alteration = alteration, .rewrite = CostRewrites(alteration)};
	AlterTable second = {.alteration = alteration};
	AlterTable *additions = &statement;
	List *generated = NIL;

	foreach_ptr(ColumnWork, work, alteration->columns)
		if (work->readsWholeRow)
			additions = &second;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		if (work->action == COLUMN_ADD || work->action == COLUMN_REBUILD)
		{
			/* A generated column comes after the new columns that it may read. */
			if (work->change->final->generatedSql != NULL)
				generated = lappend(generated, work);
			else
				AddColumn(additions, work);
		}
		else if (work->action != COLUMN_DROP)
			AddChanges(&statement, work);
	}
	foreach_ptr(ColumnWork, work, generated)
		AddColumn(additions, work);
	if (alteration->comparison->fittings.changes[FITTING_UNLOGGED])
		AddPersistence(&statement, alteration->comparison->requested->fittings.unlogged);
	if (statement.commands != NIL)
		AddMainStep(&statement);
	if (second.commands != NIL)
		AddStep(&second);
}
