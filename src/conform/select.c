/*
 * select.c
 *		A Projection as SQL, which means the same under any search_path.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/projection.h"
#include "schema/catalog.h"

/* The collation that the value has before any COLLATE. */
static Oid
OwnCollation(const OutputColumn *column)
{
	Oid natural = get_typcollation(column->field->type->sql.oid);

	if (column->supply == NULL || !OidIsValid(natural) ||
		!OidIsValid(column->supply->value->collationOid))
		return natural;
	if (column->conversion == NULL || ConversionIsCast(column->conversion) ||
		column->supply->value->collationOid == natural)
		return column->supply->value->collationOid;
	return InvalidOid;
}

char *
SelectValue(const OutputColumn *column)
{
	const char *value = column->filler;

	if (column->supply != NULL)
		value = column->conversion != NULL ? ConversionSql(column->conversion, column->supply->sql)
										   : column->supply->sql;
	if (column->field->collationOid == OwnCollation(column))
		return pstrdup(value);
	return psprintf("%s COLLATE %s", value, CollationSql(column->field->collationOid));
}

char *
SelectList(const Projection *projection)
{
	List *targets = NIL;

	foreach_ptr(OutputColumn, column, projection->columns)
	{
		char *value = SelectValue(column);
		const char *name = FieldSql(column->field);

		targets =
			lappend(targets, strcmp(value, name) == 0 ? value : psprintf("%s AS %s", value, name));
	}
	return StringsJoin(targets, ", ");
}

static char *
ProblemSql(const OutputColumn *column)
{
	return column->conversion != NULL
			   ? ConversionProblemSql(column->conversion, column->supply->sql)
			   : NULL;
}

static bool
ForbidsNull(const OutputColumn *column)
{
	return column->requested != NULL && column->requested->nullable == NULLABLE_NO;
}

/* What a row must satisfy not to be skipped; NULL if every row does. */
char *
SelectCondition(const Projection *projection)
{
	List *conditions = NIL;

	foreach_ptr(OutputColumn, column,
				projection->onError == ON_ERROR_SKIP ? projection->columns : NIL)
	{
		char *problem = ProblemSql(column);

		/* For a composite value, IS NOT NULL would ask about its fields. */
		char *present =
			ForbidsNull(column) ? psprintf("%s IS DISTINCT FROM NULL", SelectValue(column)) : NULL;

		/* The test and the value would be two evaluations. */
		if ((problem != NULL || present != NULL) && column->supply != NULL &&
			column->supply->isVolatile)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot skip rows by column \"%s\", whose \"using\" is volatile",
					   column->field->name),
				errhint(
					"Cast the expression to the field's type and make the field nullable, or use on_error => 'null'."));

		/* A bad value is NULL here, so one test does for both, unless a domain refuses that NULL. */
		if (problem != NULL && present != NULL &&
			get_typtype(column->field->type->sql.oid) == TYPTYPE_DOMAIN)
			conditions = lappend(conditions, psprintf("CASE WHEN %s IS NULL THEN %s ELSE false END",
													  problem, present));
		else if (problem != NULL || present != NULL)
			conditions =
				lappend(conditions, present != NULL ? present : psprintf("%s IS NULL", problem));
	}
	return conditions != NIL ? StringsJoin(conditions, " AND ") : NULL;
}

char *
SelectSql(const Projection *projection)
{
	const char *condition = projection->condition;

	return psprintf("SELECT %s FROM %s%s%s", SelectList(projection), projection->source->sql,
					condition != NULL ? " WHERE " : "", condition != NULL ? condition : "");
}

/* The ProblemParts of a column's value, or NULL if it can have none. */
static char *
RejectionSql(const OutputColumn *column)
{
	char *problem = ProblemSql(column);
	char *null;

	if (!ForbidsNull(column))
		return problem;
	null = psprintf(
		"CASE WHEN %s IS NOT DISTINCT FROM NULL THEN ARRAY[%s, %s::text, '%s', 'the field is NULL, and not nullable'] END",
		SelectValue(column), quote_literal_cstr(PathAppend(NULL, column->requested->name)),
		column->supply != NULL ? column->supply->sql : "NULL",
		unpack_sql_state(ERRCODE_NOT_NULL_VIOLATION));
	return problem != NULL ? psprintf("COALESCE(%s, %s)", problem, null) : null;
}

/* One row for each reason to skip a row.  The projection is one that skips, over a relation. */
char *
SelectRejectsSql(const Projection *projection)
{
	const char *source = projection->source->sql;
	const char *problem = "\"reconcile problem\".\"reconcile parts\"";
	List *rows = NIL;

	foreach_ptr(OutputColumn, column, projection->columns)
	{
		char *rejection = RejectionSql(column);

		if (rejection != NULL)
			rows = lappend(rows, psprintf("((%s) COLLATE \"default\")", rejection));
	}
	return psprintf(
		"SELECT pg_catalog.to_jsonb(%s.*), %s[%d], %s[%d], %s[%d], %s[%d] FROM %s, LATERAL (VALUES %s) \"reconcile problem\" (\"reconcile parts\") WHERE NOT (%s) AND %s IS NOT NULL",
		source, problem, PROBLEM_PATH, problem, PROBLEM_VALUE, problem, PROBLEM_SQLSTATE, problem,
		PROBLEM_MESSAGE, source, rows != NIL ? StringsJoin(rows, ", ") : "(NULL::text[])",
		projection->condition != NULL ? projection->condition : "true", problem);
}

/* The column definition list that a call of conform needs. */
char *
SelectColumnList(const Projection *projection)
{
	List *definitions = NIL;

	foreach_ptr(Field, field, ProjectionFields(projection))
		definitions =
			lappend(definitions, psprintf("%s %s%s", FieldSql(field), TypeSql(field->type),
										  CollationClause(field->collationOid, field->type->sql)));
	return StringsJoin(definitions, ", ");
}

/* Under "keepShape": a listed column that is gone is NULL, and any other keeps its values exactly. */
static OutputColumn *
Refit(const Projection *projection, const OutputColumn *column, Field *listed)
{
	OutputColumn *refitted = palloc0(sizeof(OutputColumn));

	refitted->field = listed;
	if (column == NULL)
	{
		refitted->filler = psprintf("NULL::%s", TypeSql(listed->type));
		return refitted;
	}
	refitted->supply = SupplyOfColumn(column->field);
	refitted->supply->sql = psprintf("(%s)", SelectValue(column));
	refitted->conversion = SupplyConversion(refitted->supply, listed, listed->type, listed->name);
	refitted->conversion->relation = pstrdup(projection->source->sql);
	refitted->conversion->options.exact = true;
	refitted->conversion->nullOnError = projection->onError == ON_ERROR_NULL;
	return refitted;
}

static OutputColumn *
Pick(const Projection *projection, FieldIndex *index, Field *listed)
{
	Field *field = FieldIndexFind(index, listed->name);
	OutputColumn *column =
		field != NULL ? list_nth(projection->columns, FieldIndexPosition(index, field)) : NULL;
	SqlType type = listed->type->sql;

	if (field != NULL && field->type->sql.oid == type.oid &&
		(type.typmod < 0 || field->type->sql.typmod == type.typmod))
	{
		OutputColumn *picked = palloc(sizeof(OutputColumn));

		*picked = *column;
		picked->field = FieldCopy(field);
		if (OidIsValid(listed->collationOid))
			picked->field->collationOid = listed->collationOid;
		return picked;
	}
	if (projection->keepsShape &&
		(field == NULL || CastClassify(field->type->sql, type) != CAST_IMPOSSIBLE))
		return Refit(projection, column, listed);
	ereport(ERROR, errcode(field == NULL ? ERRCODE_UNDEFINED_COLUMN : ERRCODE_DATATYPE_MISMATCH),
			field == NULL
				? errmsg("the conformed rows of %s have no column \"%s\"", projection->source->sql,
						 listed->name)
				: errmsg("conformed column \"%s\" of %s is %s, not %s", listed->name,
						 projection->source->sql, TypeSql(field->type), SqlTypeName(type)),
			errhint("AS t(%s)", SelectColumnList(projection)));
}

/* Keep the listed columns, by name and in the list's order.  Skipping still looks at all. */
void
SelectPick(Projection *projection, TupleDesc columns)
{
	FieldIndex *index = FieldIndexCreate(ProjectionFields(projection), false);
	List *picked = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(columns, i);

		if (!attribute->attisdropped)
			picked = lappend(picked,
							 Pick(projection, index,
								  CatalogField(NameStr(attribute->attname),
											   (SqlType){attribute->atttypid, attribute->atttypmod},
											   attribute->attcollation)));
	}
	projection->columns = picked;
}
