/*
 * columns.c
 *		What happens to each column, and the steps around the main ALTER TABLE.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/session.h"

/* A "using" is the user's own word on what the values become, so its result is not guarded. */
static Conversion *
ConversionOf(const MigrationPlan *plan, const ColumnChange *change, const Supply *supply,
			 bool computed)
{
	const DataType *type = change->final->type;
	const DataType *from = supply->value->type;
	bool consent = plan->options->allowLossy || (computed && change->requested->usingSql != NULL);
	Conversion *conversion = SupplyConversion(supply, change->requested, type, change->path);

	conversion->options.exact = !consent;
	conversion->options.cut = consent;
	conversion->options.dateOrder = plan->options->dateOrder;

	/* A change of collation alone converts nothing, and nor does filling the NULLs. */
	if (!computed && change->cast == CAST_IDENTICAL)
		conversion->options.nullIf = NIL;

	if (TypeInnermost(type)->kind == TYPE_STRUCT && !TypeLivesInJson(type) &&
		!SqlTypeSame(from->sql, type->sql) && !SqlTypeIsString(from->sql))
	{
		RowPolicies policies = {COLUMNS_ADD_REMOVE, TYPES_CAST_ALWAYS, CHARS_IGNORE,
								plan->comparison->requested->caseSensitive};

		SupplyDescend(conversion, supply, change->requested, &policies);
	}
	return conversion;
}

/*
 * A default of the column, the table's or a child's, as it must be written for the
 * new type; NULL if the server's own conversion will do.  That takes only an
 * assignment cast, and would leave 'a'::mood as the default of a text column.
 */
char *
ColumnConvertDefault(const MigrationPlan *plan, const ColumnWork *work, const char *sql)
{
	const ColumnChange *change = work->change;
	SqlType from = change->actual->type->sql;
	SqlType to = SqlTypeBase(change->final->type->sql);
	ValueOptions options = {.exact = true, .dateOrder = plan->options->dateOrder};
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
					  plan->comparison->table->sql, sql, change->path),
			 "Drop or change that default first, in the same transaction.",
			 value = ValueCastApply(ValueCastCreate(SqlTypeBase(from), to, &options),
									literal->constvalue, &isnull));
	level = SessionPinPrinting();
	text = isnull ? "NULL" : quote_literal_cstr(ValuePrint(to.oid, value));
	text = psprintf("%s::%s", text, SqlTypeName(SqlTypeOf(to.oid)));
	SessionUnpin(level);
	return text;
}

static void
DecideConversion(MigrationPlan *plan, ColumnWork *work)
{
	const ColumnChange *change = work->change;
	Supply *computed =
		change->computed || change->fillsNulls
			? SupplyComputed(plan->comparison->before, change->requested, change->final->type)
			: NULL;

	work->supply = change->computed ? computed : SupplyOfColumn(change->actual);
	work->conversion = ConversionOf(plan, change, work->supply, change->computed);
	if (change->fillsNulls)
	{
		work->fill = computed;
		work->fillConversion = ConversionOf(plan, change, computed, true);
	}
}

/* The column's new value, or whatever else print makes of a conversion; NULL counts as SQL's. */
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

/* The server changes no column that a generated column reads. */
static void
DecideGenerated(MigrationPlan *plan, ColumnWork *work, StringMap *works)
{
	const Field *actual = work->change->actual;
	const Field *final = work->change->final;

	if (actual == NULL || actual->generatedSql == NULL || final == NULL ||
		final->generatedSql == NULL || work->action == COLUMN_REBUILD)
		return;
	foreach_ptr(Field, read,
				ExpressionParse(plan->comparison->before, actual->generatedSql, TEXT_PRINTED,
								EXPR_KIND_GENERATED_COLUMN, NULL)
					->fields)
	{
		ColumnWork *other = StringMapGet(works, read->name);

		if (other != NULL && other->action == COLUMN_DROP)
			PlanRefuse(
				plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				psprintf("generated column \"%s\" reads column \"%s\", which would be dropped",
						 actual->name, read->name),
				"Keep the column, or change the generated one too.");
		if (other != NULL && other->action != COLUMN_KEEP)
			work->action = COLUMN_REBUILD;
	}
}

/* The ColumnWorks. */
List *
ColumnsDecide(MigrationPlan *plan)
{
	StringMap *byName = StringMapCreate(list_length(plan->comparison->columns));
	List *works = NIL;

	foreach_ptr(ColumnChange, change, plan->comparison->columns)
	{
		ColumnWork *work = palloc0(sizeof(ColumnWork));

		if (change->final != NULL && SystemAttributeByName(change->final->name) != NULL)
			PlanRefuse(plan, ERRCODE_DUPLICATE_COLUMN,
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

		DecideGenerated(plan, work, byName);
		if (work->action == COLUMN_CONVERT || work->action == COLUMN_FILL)
			DecideConversion(plan, work);
		foreach_ptr(Field, read,
					work->fill != NULL	   ? work->fill->reads
					: work->supply != NULL ? work->supply->reads
										   : NIL)
		{
			/* Reading the whole row reads every column. */
			ColumnWork *other = StringMapGet(byName, read->name);

			foreach_ptr(ColumnWork, source, other != NULL ? list_make1(other) : works)
				source->readByOthers = true;
		}
		if (actual == NULL || work->action == COLUMN_KEEP)
			continue;
		foreach_oid(member, plan->family)
			work->dependents =
				list_concat(work->dependents, CatalogsDependents(RelationRelationId, member,
																 get_attnum(member, actual->name)));
	}
	return works;
}

bool
ColumnBecomesNotNull(const ColumnWork *work)
{
	const ColumnChange *change = work->change;

	if (work->action == COLUMN_DROP || work->action == COLUMN_ADD ||
		work->action == COLUMN_REBUILD || work->notNullDone)
		return false;
	return FieldIsNotNull(change->final) &&
		   (change->actual == NULL || !FieldIsNotNull(change->actual));
}

/*
 * The server converts a default along with its column, but only by an
 * assignment cast, and into a form of its own.  So a requested one is set anew.
 */
bool
ColumnRestatesDefault(const ColumnWork *work)
{
	const ColumnChange *change = work->change;

	return change->expressionChanged || change->actual == NULL ||
		   (work->action == COLUMN_CONVERT && FieldValueSource(change->final) == SOURCE_DEFAULT &&
			(change->requested->defaultSql != NULL || work->keptDefault != NULL));
}

/* The column as in CREATE TABLE or ADD COLUMN. */
char *
ColumnDefinition(const ColumnWork *work)
{
	const Field *field = work->change->final;
	bool serial = field->type->serial && work->sequence == NULL;
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s %s%s", FieldSql(field),
					 serial ? SqlTypeSerialName(field->type->sql.oid) : TypeSql(field->type),
					 CollationClause(field->collationOid, field->type->sql));
	if (field->generatedSql != NULL)
		appendStringInfo(&sql, " GENERATED ALWAYS AS (%s) %s", field->generatedSql,
						 field->virtual ? "VIRTUAL" : "STORED");
	else if (field->identity != '\0')
		appendStringInfo(&sql, " %s", IdentityClause(field, work->sequence));
	else if (work->sequence != NULL || field->defaultSql != NULL)
		appendStringInfo(&sql, " DEFAULT %s",
						 work->sequence != NULL ? SequenceDefault(work) : field->defaultSql);
	if (FieldIsNotNull(field) && !serial && field->identity == '\0')
		appendStringInfoString(&sql, " NOT NULL");
	return sql.data;
}

/* What the server cannot do in the same statement as a change of type. */
void
ColumnsPlanPreparations(Alteration *alteration)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const ColumnChange *change = work->change;
		const Field *final = change->final;

		/* A domain's constraints would rewrite the table once more, and might refuse the NULLs. */
		if (work->action == COLUMN_FILL)
			PlanAlter(alteration->plan, psprintf("add column %s, to be filled", change->path),
					  psprintf("ADD COLUMN %s %s", FieldSql(final),
							   TypeIsUncreated(final->type)
								   ? TypeSql(final->type)
								   : SqlTypeName(SqlTypeBase(final->type->sql))));
		else if (final != NULL && final->generatedSql == NULL &&
				 FieldValueSource(change->actual) == SOURCE_GENERATED)
			PlanAlter(alteration->plan,
					  psprintf("stop generating column %s, and keep its values", change->path),
					  psprintf("ALTER COLUMN %s DROP EXPRESSION", FieldSql(final)));
	}
}

static void
PlanDrop(MigrationPlan *plan, const ColumnWork *work)
{
	const ColumnChange *change = work->change;
	bool rebuilt = work->action == COLUMN_REBUILD;
	char *reason =
		psprintf(rebuilt ? "drop column %s, to compute its values anew as the last column"
						 : "drop column %s",
				 change->path);
	Step *step;

	if (work->losses != NIL)
		reason = psprintf("%s, and with it %s", reason, StringsJoin(work->losses, ", "));
	step = PlanAlter(plan, reason, psprintf("DROP COLUMN %s", FieldSql(change->actual)));
	step->drops = step->destructive = rebuilt ? change->actual->generatedSql == NULL
											  : !change->actual->virtual;
}

/*
 * Generated columns go before what they read.  A column that a "using" reads
 * goes late, after the table is rewritten.
 */
void
ColumnsPlanDrops(Alteration *alteration, bool late)
{
	for (int generated = 1; generated >= 0; generated--)
	{
		foreach_ptr(ColumnWork, work, alteration->columns)
		{
			if ((work->action == COLUMN_DROP || work->action == COLUMN_REBUILD) &&
				(work->change->actual->generatedSql != NULL) == generated &&
				work->readByOthers == late)
				PlanDrop(alteration->plan, work);
		}
	}
}

void
ColumnsPlanDescriptions(Alteration *alteration)
{
	const Comparison *comparison = alteration->comparison;
	const char *table = comparison->table->sql;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const Field *actual = work->change->actual;
		const Field *final = work->change->final;

		if (work->action == COLUMN_REBUILD)
			AttributesPlanColumn(alteration->plan, comparison->table->relid, actual->attnum,
								 actual->name, final->type->sql.oid);
		if (final != NULL && !CompareDescription(actual != NULL && work->action != COLUMN_REBUILD
													 ? actual->description
													 : NULL,
												 final->description))
			PlanComment(alteration->plan, psprintf("COLUMN %s.%s", table, FieldSql(final)),
						final->description);
	}
	if (comparison->actual != NULL ? comparison->redescribed
								   : comparison->requested->description != NULL)
		PlanComment(alteration->plan,
					psprintf("%sTABLE %s",
							 comparison->actual != NULL &&
									 comparison->actual->relkind == RELKIND_FOREIGN_TABLE
								 ? "FOREIGN "
								 : "",
							 table),
					comparison->requested->description);
}
