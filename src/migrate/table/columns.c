/*
 * columns.c
 *		Deciding what happens to each column, and where its new values come from.
 *
 * No step is made here.  column_steps.c and alter_table.c make them from these decisions.
 *
 * The Comparison is complete, and the table's family, if it exists, is locked for reading.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/table/columns.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/session.h"

/*
 * The conversion of a supply to the column's final type.  It must keep each value exactly,
 * unless the caller passed allow_lossy, or the supply is a "using": that is the user's own
 * statement of what the values become.
 */
static Conversion *
ConversionOf(const Alteration *alteration, const ColumnChange *change, const Supply *supply,
			 bool computed)
{
	const DataType *type = change->final->type;
	const DataType *from = supply->value->type;
	bool consent =
		alteration->options->allowLossy || (computed && change->requested->usingSql != NULL);
	Conversion *conversion = SupplyConversion(supply, change->requested, type, change->path);

	conversion->options.exact = !consent;
	conversion->options.cut = consent;
	conversion->options.dateOrder = alteration->options->dateOrder;
	conversion->options.numbers = alteration->options->numbers;

	/* A "nullIf" does not apply if the type stays, as when only the collation changes. */
	if (!computed && change->cast == CAST_IDENTICAL)
		conversion->options.nullIf = NIL;

	if (TypeInnermost(type)->kind == TYPE_STRUCT && !TypeLivesInJson(type) &&
		!SqlTypeSame(from->sql, type->sql) && !SqlTypeIsString(from->sql))
	{
		RowPolicies policies = {COLUMNS_ADD_REMOVE, TYPES_CAST_ALWAYS, CHARS_IGNORE,
								NameRuleOf(alteration->comparison->requested->caseSensitive)};

		SupplyDescend(conversion, supply, change->requested, &policies);
	}
	return conversion;
}

/*
 * Rewrite a default of the column, the table's or a child's, for the new type.  Return NULL
 * if the server's own conversion will do.
 *
 * The server applies only an assignment cast, and keeps the old expression under it.  So
 * 'a'::mood would stay in the default of a text column, which would still depend on the
 * enum.  A literal is therefore converted here, and printed under pinned settings so that
 * it reads back the same in any session.
 */
char *
ColumnConvertDefault(const Alteration *alteration, const ColumnWork *work, const char *sql)
{
	const ColumnChange *change = work->change;
	SqlType from = change->actual->type->sql;
	SqlType to = SqlTypeBase(change->final->type->sql);
	ValueOptions options = {.exact = true,
							.dateOrder = alteration->options->dateOrder,
							.numbers = alteration->options->numbers};
	bool assignable = can_coerce_type(1, &from.oid, &to.oid, COERCION_ASSIGNMENT);
	bool isnull = false;
	Const *literal;
	Datum value;
	char *text;
	int level;

	if (change->cast == CAST_IDENTICAL || (assignable && from.oid < FirstNormalObjectId))
		return NULL;
	literal = ExpressionLiteral(
		ExpressionParse(NULL, sql, TEXT_PRINTED, EXPR_KIND_COLUMN_DEFAULT, change->actual->type));
	if (literal == NULL || literal->constisnull || TypeIsUncreated(change->final->type))
		return assignable ? NULL : psprintf("(%s)::%s", sql, TypeSql(change->final->type));

	AT_PLACE(psprintf("cannot migrate %s: the default %s of column \"%s\"",
					  alteration->comparison->table->sql, sql, change->path),
			 "Drop or change that default first, in the same transaction.",
			 value = ValueCastApply(ValueCastCreate(SqlTypeBase(from), to, &options),
									literal->constvalue, &isnull));
	level = SessionPinPrinting();
	text = isnull ? "NULL" : quote_literal_cstr(SqlTypePrint(to.oid, value));
	text = psprintf("%s::%s", text, SqlTypeName(SqlTypeOf(to.oid)));
	SessionUnpin(level);
	return text;
}

static void
DecideConversion(Alteration *alteration, ColumnWork *work)
{
	const ColumnChange *change = work->change;
	Supply *computed =
		change->computed || change->fillsNulls
			? SupplyComputed(alteration->comparison->before, change->requested, change->final->type)
			: NULL;

	work->supply = change->computed ? computed : SupplyOfColumn(change->actual);
	work->conversion = ConversionOf(alteration, change, work->supply, change->computed);
	if (change->fillsNulls)
	{
		work->fill = computed;
		work->fillConversion = ConversionOf(alteration, change, computed, true);
	}
}

/*
 * The SQL for the new value of a column that has a supply.  "print" makes the SQL for one
 * conversion, as ConversionSql does.  It may return NULL, and if it does for every
 * conversion, so does this function.
 */
char *
ColumnValueSql(const ColumnWork *work, char *(*print)(const Conversion *, const char *) )
{
	char *value = print(work->conversion, work->supply->sql);
	char *fill = work->fill != NULL ? print(work->fillConversion, work->fill->sql) : NULL;

	if (work->fill == NULL || (value == NULL && fill == NULL))
		return value;
	return psprintf("CASE WHEN %s IS NOT DISTINCT FROM NULL THEN %s ELSE %s END", work->supply->sql,
					fill != NULL ? fill : "NULL", value != NULL ? value : "NULL");
}

static ColumnAction
DecideAction(const ColumnChange *change)
{
	if (change->final == NULL)
		return COLUMN_DROP;
	if (change->actual == NULL)
		return change->computed ? COLUMN_FILL : COLUMN_ADD;
	if (change->final->generatedSql != NULL &&
		(change->expressionChanged || change->cast > CAST_WIDENING))
		return COLUMN_REBUILD;
	return change->retyped || change->computed || change->fillsNulls ? COLUMN_CONVERT : COLUMN_KEEP;
}

/*
 * The server neither retypes nor drops a column that a generated column reads.  So the
 * generated column is rebuilt in the first case, and the migration refused in the second.
 */
static void
DecideGenerated(Alteration *alteration, ColumnWork *work, StringMap *works)
{
	const Field *actual = work->change->actual;
	const Field *final = work->change->final;

	if (actual == NULL || actual->generatedSql == NULL || final == NULL ||
		final->generatedSql == NULL || work->action == COLUMN_REBUILD)
		return;
	foreach_ptr(Field, read,
				ExpressionParse(alteration->comparison->before, actual->generatedSql, TEXT_PRINTED,
								EXPR_KIND_GENERATED_COLUMN, NULL)
					->fields)
	{
		ColumnWork *other = StringMapGet(works, read->name);

		if (other != NULL && other->action == COLUMN_DROP)
			SubjectRefuse(
				alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				psprintf("generated column \"%s\" reads column \"%s\", which would be dropped",
						 actual->name, read->name),
				"Keep the column, or change the generated one too.");
		if (other != NULL && other->action != COLUMN_KEEP)
			work->action = COLUMN_REBUILD;
	}
}

/* Give the alteration a ColumnWork for each ColumnChange, in the same order. */
void
ColumnsDecide(Alteration *alteration)
{
	StringMap *byName = StringMapCreate(list_length(alteration->comparison->columns));
	List *works = NIL;

	foreach_ptr(ColumnChange, change, alteration->comparison->columns)
	{
		ColumnWork *work = palloc0(sizeof(ColumnWork));

		if (change->final != NULL && SystemAttributeByName(change->final->name) != NULL)
			SubjectRefuse(alteration->subject, ERRCODE_DUPLICATE_COLUMN,
						  psprintf("\"%s\" is the name of a system column", change->final->name),
						  "Give the field another name.");
		work->change = change;
		work->action = DecideAction(change);
		works = lappend(works, work);
		if (change->actual != NULL)
			StringMapAdd(byName, change->actual->name, work);
	}
	foreach_ptr(ColumnWork, work, works)
	{
		const Field *actual = work->change->actual;

		DecideGenerated(alteration, work, byName);
		if (work->action == COLUMN_CONVERT || work->action == COLUMN_FILL)
			DecideConversion(alteration, work);
		foreach_ptr(Field, read,
					work->fill != NULL	   ? work->fill->reads
					: work->supply != NULL ? work->supply->reads
										   : NIL)
		{
			/* Reading the whole row reads every column. */
			ColumnWork *other = StringMapGet(byName, read->name);

			work->readsWholeRow |= other == NULL && read->type->sql.oid != OIDOID;
			foreach_ptr(ColumnWork, source, other != NULL ? list_make1(other) : works)
				source->readByOthers = true;
		}
		if (actual == NULL || work->action == COLUMN_KEEP)
			continue;
		foreach_oid(member, alteration->subject->family)
			work->dependents =
				list_concat(work->dependents, CatalogsDependents(RelationRelationId, member,
																 get_attnum(member, actual->name)));
	}
	alteration->columns = works;
}

/* Must the main ALTER TABLE say SET NOT NULL for the column? */
bool
ColumnBecomesNotNull(const ColumnWork *work)
{
	const ColumnChange *change = work->change;

	if (work->action == COLUMN_DROP || work->action == COLUMN_ADD ||
		work->action == COLUMN_REBUILD || work->notNullApart)
		return false;
	return FieldIsNotNull(change->final) &&
		   (change->actual == NULL || !FieldIsNotNull(change->actual));
}

/*
 * Does the main ALTER TABLE set or drop the column's default itself?  The server converts a
 * default along with its column, but only by an assignment cast, and into a form of its
 * own.  So a requested default is set anew even if it has not changed.
 */
bool
ColumnRestatesDefault(const ColumnWork *work)
{
	const ColumnChange *change = work->change;

	return change->expressionChanged || change->actual == NULL ||
		   (work->action == COLUMN_CONVERT && FieldValueSource(change->final) == SOURCE_DEFAULT &&
			(change->requested->defaultSql != NULL || work->keptDefault != NULL));
}

/*
 * Rewrite for the new types the defaults that stay without being requested.  BlockersCheck
 * has refused those that no assignment cast converts.
 */
void
ColumnsDecideKeptDefaults(const Alteration *alteration)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
		if (work->action == COLUMN_CONVERT &&
			FieldValueSource(work->change->final) == SOURCE_DEFAULT && !ColumnRestatesDefault(work))
			work->keptDefault =
				ColumnConvertDefault(alteration, work, work->change->final->defaultSql);
}

/* Are operators and functions expected to give the same results for both types? */
static bool
ComputeAlike(SqlType a, SqlType b)
{
	a = SqlTypeBase(a);
	b = SqlTypeBase(b);
	return a.oid == b.oid || (SqlTypeIsInteger(a) && SqlTypeIsInteger(b)) ||
		   (SqlTypeIsString(a) && SqlTypeIsString(b));
}

/*
 * Add to a list of OIDs the table's new column types with which a dependent may compute otherwise.
 */
List *
ColumnsNewTypes(List *types, const Comparison *comparison)
{
	foreach_ptr(ColumnChange, change, comparison->columns)
		if (change->retyped && !ComputeAlike(change->actual->type->sql, change->final->type->sql))
			types = list_append_unique_oid(types, change->final->type->sql.oid);
	return types;
}

/* The columns as the table's dependents will find them. */
FutureColumns *
ColumnsFuture(const Alteration *alteration)
{
	FutureColumns *future = palloc0(sizeof(FutureColumns));

	future->fields = alteration->comparison->after->columns->fields;
	future->moves = alteration->subject->replaced;
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const ColumnChange *change = work->change;

		future->moves |= work->action == COLUMN_DROP || work->action == COLUMN_REBUILD;
		future->grows |= change->actual == NULL;
	}
	future->newTypes = ColumnsNewTypes(NIL, alteration->comparison);
	return future;
}
