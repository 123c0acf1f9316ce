/*
 * compare_columns.c
 *		A migration policy applied to the columns.
 *
 * There are two passes.  The first settles each column's final name and type.  The second
 * does the rest, whose expressions can be parsed only once all final columns are known.
 *
 * The requested schema is bound.  If the table exists, it is locked for reading, and the
 * Comparison has its actual schema and the scope "before".
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/lsyscache.h"

#include "compare/compare_columns.h"
#include "compare/compare_parents.h"
#include "compare/compare_types.h"
#include "compare/compare_values.h"
#include "compat.h"
#include "convert/supply.h"
#include "schema/applied.h"
#include "schema/catalog_columns.h"
#include "server/json.h"

/* The field's collation, or InvalidOid if that is only the default of its type. */
static Oid
OwnCollation(const Field *field)
{
	return field->collationOid != get_typcollation(field->type->sql.oid) ? field->collationOid
																		 : InvalidOid;
}

static void
CompareCollation(Comparison *comparison, ColumnChange *change, const FieldDiff *diff)
{
	Field *final = change->final;
	Oid natural = get_typcollation(final->type->sql.oid);
	Oid own = OwnCollation(change->actual);

	if (own != OwnCollation(change->requested))
	{
		bool required =
			comparison->strict || (change->requested->collation != NULL && OidIsValid(natural));

		CompareReportField(comparison, diff, "collation", required);
		if (required)
			own = OwnCollation(change->requested);
		change->retyped |= required;
	}
	final->collationOid = OidIsValid(own) && OidIsValid(natural) ? own : natural;
}

/* The primary key that the table will have, or NULL. */
static const TableObject *
FinalPrimaryKey(const Comparison *comparison)
{
	const TableObject *requested = SchemaPrimaryKey(comparison->requested);
	const TableObject *actual =
		comparison->actual != NULL ? SchemaPrimaryKey(comparison->actual) : NULL;

	if (actual == NULL)
		return requested;
	if (!comparison->requested->managesObjects[OBJECT_KIND_PRIMARY_KEY] ||
		CompareIsUnmanaged(comparison, actual->name) || actual->inherited)
		return actual;
	return requested != NULL || comparison->strict ? requested : actual;
}

/* Return the final columns of the primary key, and note their names in the scope "after". */
static List *
KeyColumns(Comparison *comparison)
{
	const TableObject *key = FinalPrimaryKey(comparison);
	List *columns = NIL;

	foreach_ptr(char, name, key != NULL ? key->columns : NIL)
	{
		Field *column = StringMapGet(comparison->after->byCurrentName, name);

		if (column == NULL)
			column = FieldIndexFind(comparison->after->columns, name);
		if (column == NULL)
			continue;
		columns = lappend(columns, column);
		comparison->after->primaryKey = lappend(comparison->after->primaryKey, column->name);
	}
	return columns;
}

/* RELAXED adds NOT NULL only for a primary key, and drops it only if the field says so. */
static void
CompareNullability(Comparison *comparison, ColumnChange *change, const FieldDiff *diff, bool inKey)
{
	bool actual = FieldIsNotNull(change->actual);
	bool requested = FieldIsNotNull(change->requested) ||
					 (inKey && change->requested->nullable == NULLABLE_UNSTATED);
	bool required;

	/* A NOT NULL that is NOT VALID goes only if the field says outright that NULL is allowed. */
	if (change->actual->stored->notNullUnvalidated &&
		change->actual->nullable == NULLABLE_UNSTATED &&
		change->requested->nullable == NULLABLE_YES)
	{
		actual = true;
		change->dropsUnvalidatedNotNull = true;
	}
	if (actual == requested)
		return;
	if (requested)
		required = comparison->strict || inKey;
	else
		required = !inKey && (comparison->strict || (change->requested->nullable == NULLABLE_YES &&
													 change->actual->identity == '\0'));
	CompareReportField(comparison, diff, "nullable", required);
	if (required)
		change->final->nullable = requested ? NULLABLE_NO : NULLABLE_YES;
	else if (requested)
		comparison->unmet =
			lappend(comparison->unmet, psprintf("\"%s\" still allows NULL", diff->path));
}

/* The first pass over a column: make its ColumnChange, with its final name and type. */
static ColumnChange *
CompareShape(Comparison *comparison, const FieldDiff *diff)
{
	ColumnChange *change = palloc0(sizeof(ColumnChange));
	Field *actual = diff->actual;
	Field *requested = diff->requested;

	change->actual = actual;
	change->path = diff->path;
	if (actual == NULL)
	{
		change->requested = requested;
		change->final = FieldCopy(requested);
		change->final->nullable = FieldIsNotNull(requested) ? NULLABLE_NO : NULLABLE_YES;
		CompareReportField(comparison, diff, "missing", true);
		CompareComposites(comparison, NULL, requested->type, diff->path);
		return change;
	}

	change->final = FieldCopy(actual);
	if (CompareIsUnmanaged(comparison, actual->name) ||
		(requested != NULL && CompareIsUnmanaged(comparison, requested->name)))
		return change;
	if (requested == NULL)
	{
		CompareReportField(comparison, diff, "extra", comparison->strict);
		if (comparison->strict)
			change->final = NULL;
		return change;
	}

	change->requested = requested;
	if (requested->formerName != NULL)
	{
		if (comparison->before->byFormerName == NULL)
			comparison->before->byFormerName = StringMapCreate(0);
		StringMapAdd(comparison->before->byFormerName, NameFold(requested->formerName), actual);
	}
	if (diff->renamed)
	{
		change->final->name = requested->name;
		CompareReportField(comparison, diff, "renamed", true);
	}
	CompareColumnType(comparison, change, diff);
	CompareCollation(comparison, change, diff);
	return change;
}

/*
 * Decide whether the field's "using" or "from" runs.  It does for a column that is new,
 * retyped or renamed, but never a second time.  Where the column only becomes NOT NULL, it
 * fills just the NULLs.
 */
static void
DecideExpression(Comparison *comparison, ColumnChange *change, const FieldDiff *diff)
{
	const Field *actual = change->actual;
	const Field *requested = change->requested;
	bool renamed = diff->renamed || requested->formerName != NULL;
	bool due =
		actual == NULL || change->cast != CAST_IDENTICAL || (renamed && requested->from == NIL);
	bool forbidsNull = actual != NULL && FieldIsNotNull(change->final) && !FieldIsNotNull(actual);
	bool applied;

	change->needsCompute = due && requested->computeSql != NULL;
	if (!FieldIsComputed(requested) || (!due && !forbidsNull))
		return;
	applied = actual != NULL && AppliedTo(comparison->table->relid, actual->name, requested);
	change->applied = applied;
	change->computed = due && !applied;
	change->perhapsApplied =
		change->computed && actual != NULL && !renamed &&
		AppliedUnderOtherNames(comparison->table->relid, actual->name, requested);
	change->fillsNulls = forbidsNull && !change->computed &&
						 (!applied || SupplyIfPossible(comparison->before, requested) != NULL);
	change->passedOver = due && applied;

	/*
	 * A release has renamed the column already, so nothing else may tell that there is work to do.
	 */
	if (requested->formerName != NULL)
		CompareReport(comparison, (Difference){"column", change->path, "renamed",
											   JsonOfString(requested->formerName),
											   JsonOfString(requested->name), true});

	/*
	 * RELAXED accepted an unsafe change of type only because the expression would convert
	 * the values.  If the expression is passed over, nothing does.
	 */
	change->unresolved |= change->passedOver && !comparison->strict && !CastIsSafe(change->cast);
}

/* RELAXED sets and changes a column's description, but does not remove it. */
static void
CompareDescription(Comparison *comparison, ColumnChange *change, const FieldDiff *diff)
{
	const Field *requested = change->requested;
	bool required = comparison->strict || requested->description != NULL;

	if (DescriptionsSame(change->actual->description, requested->description))
		return;
	CompareReportField(comparison, diff, "description", required);
	if (required)
		change->final->description = requested->description;
}

/* The second pass over a column: nullability, description, value source and expression. */
static void
CompareDetails(Comparison *comparison, ColumnChange *change, const FieldDiff *diff, bool inKey)
{
	Field *actual = change->actual;
	Field *requested = change->requested;

	if (actual != NULL && requested != NULL)
	{
		CompareNullability(comparison, change, diff, inKey);
		CompareDescription(comparison, change, diff);
	}
	if (inKey)
		change->final->nullable = NULLABLE_NO;
	if (requested == NULL)
		return;

	CompareValueSource(comparison, change, diff);
	if (comparison->actual != NULL)
		DecideExpression(comparison, change, diff);
}

/* Fill in the Comparison's columns, after, sameColumns, newTypes and attributes. */
void
CompareColumns(Comparison *comparison)
{
	const Schema *requested = comparison->requested;
	List *actuals = comparison->actual != NULL ? comparison->actual->fields : NIL;
	List *requests = requested->fields;
	List *diffs = NIL;
	List *finals;
	List *key;

	if (list_length(requested->fields) > MaxHeapAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("a table can have at most %d columns", MaxHeapAttributeNumber),
				errhint("Group some of the fields in a struct."));

	comparison->sameColumns = true;
	if (requested->followsParents)
		CompareFollowParents(comparison, &actuals, &requests);
	finals = list_copy(comparison->fromParents);
	foreach_ptr(FieldDiff, diff,
				DiffFields(actuals, requests, NameRuleOf(requested->caseSensitive), NULL))
	{
		ColumnChange *change;

		if (diff->actual == NULL && comparison->actual != NULL &&
			CompareIsUnmanaged(comparison, diff->requested->name))
			continue;
		change = CompareShape(comparison, diff);
		diffs = lappend(diffs, diff);
		comparison->columns = lappend(comparison->columns, change);
		if (change->final != NULL)
			finals = lappend(finals, change->final);
		if (change->final == NULL || FieldIsRenamed(change->final) || change->retyped)
			comparison->sameColumns = false;
	}

	comparison->after = ScopeCreate(comparison->table, finals, requested->caseSensitive);
	key = KeyColumns(comparison);
	foreach_ptr(ColumnChange, change, comparison->columns)
		CompareDetails(comparison, change, list_nth(diffs, foreach_current_index(change)),
					   list_member_ptr(key, change->final));
}

/* Compare what a view's column has beside its name and type: its description and its default. */
static ColumnChange *
CompareViewColumn(Comparison *comparison, Field *final, Field *actual, const Field *stated)
{
	ColumnChange *change = palloc0(sizeof(ColumnChange));
	Field *requested = FieldCopy(final);
	FieldDiff diff = {actual, requested, final->name};
	bool managed = stated != NULL || comparison->requested->describesParts;

	requested->description = stated != NULL ? stated->description : NULL;
	requested->defaultSql = stated != NULL ? stated->defaultSql : NULL;
	*change = (ColumnChange){actual, requested, final, final->name};
	final->description = (actual != NULL ? actual : requested)->description;
	if (actual != NULL && managed)
		CompareDescription(comparison, change, &diff);
	if (managed)
		CompareValueSource(comparison, change, &diff);
	return change;
}

/*
 * Fill in the Comparison's columns, after and sameColumns for a view that will have these fields.
 */
void
CompareViewColumns(Comparison *comparison, List *fields)
{
	FieldIndex *stated = FieldIndexCreate(comparison->requested->fields, true);
	List *finals = NIL;

	foreach_ptr(Field, field, fields)
		finals = lappend(finals, CatalogField(field->name, field->type->sql, field->collationOid));
	comparison->after = ScopeCreate(comparison->table, finals, true);
	foreach_ptr(Field, field, stated->fields)
		if (FieldIndexExact(comparison->after->columns, field->name) == NULL)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("view %s has no column \"%s\"", comparison->table->sql, field->name),
					errhint("Under \"fields\", name the columns of the query."));
	comparison->sameColumns = comparison->actual != NULL &&
							  list_length(fields) == list_length(comparison->actual->fields);
	foreach_ptr(Field, final, finals)
	{
		Field *actual = comparison->actual != NULL
							? FieldIndexExact(comparison->before->columns, final->name)
							: NULL;

		final->stored = actual != NULL ? actual->stored : NULL;
		comparison->sameColumns &=
			actual != NULL && SqlTypeSame(actual->type->sql, final->type->sql);
		comparison->columns =
			lappend(comparison->columns, CompareViewColumn(comparison, final, actual,
														   FieldIndexExact(stated, final->name)));
	}
}
