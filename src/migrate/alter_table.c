/*
 * alter_table.c
 *		The one ALTER TABLE that changes the columns, so that the table is
 *		rewritten at most once.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "parser/parse_coerce.h"

#include "compat.h"
#include "migrate/alter.h"

typedef struct AlterTable
{
	Alteration *alteration;
	List *commands;
	List *reasons;
	bool rewrite;
	bool scan;
	bool lossy;
} AlterTable;

static void
AlterColumn(AlterTable *statement, const ColumnWork *work, const char *command, const char *reason)
{
	statement->commands =
		lappend(statement->commands,
				psprintf("ALTER COLUMN %s %s", FieldSql(work->change->final), command));
	if (reason != NULL)
		statement->reasons =
			lappend(statement->reasons, psprintf("%s %s", reason, work->change->path));
}

/* Nothing where the server's own cast does it, or where there are no rows to convert. */
static char *
UsingClause(const Alteration *alteration, const ColumnWork *work)
{
	const Conversion *conversion = work->conversion;
	bool assignable =
		!work->change->computed && work->fill == NULL && ConversionIsCast(conversion) &&
		(CastIsSafe(work->change->cast) || !SqlTypeIsString(conversion->to)) &&
		can_coerce_type(1, &conversion->from.oid, &conversion->to.oid, COERCION_ASSIGNMENT);

	if (assignable || alteration->comparison->actual->relkind == RELKIND_FOREIGN_TABLE)
		return "";
	return psprintf(" USING %s", ColumnValueSql(work, ConversionSql));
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

static void
AddConversion(AlterTable *statement, const ColumnWork *work)
{
	Alteration *alteration = statement->alteration;
	const ColumnChange *change = work->change;
	const Field *final = change->final;

	AlterColumn(statement, work,
				psprintf("TYPE %s%s%s", TypeSql(final->type),
						 CollationClause(final->collationOid, final->type->sql),
						 UsingClause(alteration, work)),
				NULL);
	statement->reasons = lappend(statement->reasons, ConversionReason(work));
	statement->rewrite |= CostConversionRewrites(alteration, work);
	alteration->plan->converts |=
		change->computed || change->fillsNulls || !CastIsSafe(change->cast);
	if (change->actual == NULL)
		return;

	statement->scan = statement->scan || CostRetypeScans(alteration, work);
	statement->lossy |=
		change->computed || (work->conversion->options.cut && !CastIsSafe(change->cast));

	if (change->actual->nullDefault)
		AlterColumn(statement, work, "DROP DEFAULT", NULL);

	/* ALTER TYPE forgets these. */
	statement->commands = list_concat(
		statement->commands,
		AttributesStorageCommands(alteration->comparison->table->relid, change->actual->attnum,
								  change->actual->name, final->type->sql.oid, false));
}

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
			AlterColumn(statement, work, "DROP DEFAULT",
						replaced ? NULL : "drop the default of column");
	}
	if (has == SOURCE_DEFAULT || has == SOURCE_SERIAL)
		AlterColumn(statement, work,
					psprintf("SET DEFAULT %s", has == SOURCE_SERIAL ? SequenceDefault(work)
											   : work->keptDefault != NULL
												   ? work->keptDefault
												   : change->final->defaultSql),
					changed ? "set the default of column" : NULL);
}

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
		AlterColumn(statement, work, "SET NOT NULL", "forbid NULL in column");
		statement->scan = statement->scan || CostNotNullScans(statement->alteration, work);
	}
	else if (actual != NULL &&
			 (FieldIsNotNull(actual) || actual->notNullUnvalidated != final->notNullUnvalidated) &&
			 !FieldIsNotNull(final))
		AlterColumn(statement, work, "DROP NOT NULL", "allow NULL in column");
	if (actual != NULL && actual->identity != '\0' && final->identity != '\0' &&
		actual->identity != final->identity)
		AlterColumn(statement, work,
					final->identity == ATTRIBUTE_IDENTITY_ALWAYS ? "SET GENERATED ALWAYS"
																 : "SET GENERATED BY DEFAULT",
					"change the identity of column");
}

static void
AddColumn(AlterTable *statement, const ColumnWork *work)
{
	const Field *final = work->change->final;
	bool unfilled = FieldIsNotNull(final) && FieldValueSource(final) == SOURCE_NONE;
	bool scans;

	statement->commands =
		lappend(statement->commands, psprintf("ADD COLUMN %s", ColumnDefinition(work)));
	statement->reasons = lappend(
		statement->reasons,
		psprintf(
			"add column %s%s", work->change->path,
			unfilled
				? ", which fails if the table has rows: it is NOT NULL, with no default or \"using\""
				: ""));
	statement->rewrite |= CostAddRewrites(work, &scans);
	statement->scan |= scans;
}

/* The server makes each foreign key of a retyped column anew, which locks its other table. */
static char *
NeighborsReason(const Alteration *alteration, bool checks)
{
	List *names = NIL;

	foreach_oid(relid, alteration->neighbors)
		names = lappend(names, RelationSql(relid));
	return psprintf("for foreign keys, also lock %s%s", checks ? "and read " : "",
					StringsJoin(names, ", "));
}

void
AlterTablePlan(Alteration *alteration)
{
	AlterTable statement = {.alteration = alteration};
	List *generated = NIL;
	Step *step;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		if (work->action == COLUMN_ADD || work->action == COLUMN_REBUILD)
		{
			/* A generated column comes after the new columns that it may read. */
			if (work->change->final->generatedSql != NULL)
				generated = lappend(generated, work);
			else
				AddColumn(&statement, work);
		}
		else if (work->action != COLUMN_DROP)
			AddChanges(&statement, work);
	}
	foreach_ptr(ColumnWork, work, generated)
		AddColumn(&statement, work);
	if (statement.commands == NIL)
		return;

	if (alteration->neighbors != NIL)
		statement.reasons = lappend(
			statement.reasons, NeighborsReason(alteration, statement.rewrite || statement.scan));
	step = PlanAlter(alteration->plan, StringsJoin(statement.reasons, "; "),
					 StringsJoin(statement.commands, ", "));
	step->rewrite = statement.rewrite;
	step->scan = statement.scan;
	step->destructive = statement.lossy;
	foreach_ptr(ColumnWork, work, alteration->columns)
		if (work->change->computed || work->change->fillsNulls)
			StepRemembers(alteration->plan, step, work->change);
	foreach_oid(relid, statement.rewrite || statement.scan ? alteration->rechecked : NIL)
		StepChecksForeignKey(alteration->plan, step, relid);
}
