/*
 * select.c
 *		Printing a Projection as SQL.
 *
 * projection.c has decided what each column is.  Names are quoted, literals are escaped,
 * and expressions are as the server printed them.  Objects outside pg_catalog are
 * qualified, so the SQL means the same under any search_path that has pg_catalog first.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/select.h"
#include "types/collation.h"

/*
 * The collation that the column's value has without a COLLATE clause.  InvalidOid means
 * that the type has none, or that we cannot rely on it and the clause must be printed.
 */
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

/* SQL for the column's value, converted and with its collation, but without an alias. */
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

		/* The condition evaluates the expression a second time, so a volatile one could differ. */
		if ((problem != NULL || present != NULL) && column->supply != NULL &&
			column->supply->isVolatile)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot skip rows by column \"%s\", whose \"%s\" is volatile",
					   column->field->name,
					   column->requested->computeSql != NULL ? "compute" : "using"),
				errhint(
					"Cast the expression to the field's type and make the field nullable, or use on_error => 'null'."));

		/*
		 * When rows are skipped, a bad value converts to NULL, so the test for NULL covers it too.
		 * But a domain may raise an error for that NULL, so there CASE tests for a bad value first.
		 */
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

/*
 * SQL that gives the ProblemParts if the column's value is bad, or is a NULL that the
 * request forbids.  Return NULL if neither can happen.
 */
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

/* For each column by which a row can be skipped, SQL that gives the ProblemParts if it is. */
List *
SelectProblems(const Projection *projection)
{
	List *problems = NIL;

	foreach_ptr(OutputColumn, column, projection->columns)
	{
		char *rejection = RejectionSql(column);

		if (rejection != NULL)
			problems = lappend(problems, psprintf("((%s) COLLATE \"default\")", rejection));
	}
	return problems;
}

/*
 * The SELECT of rejects(), with one row for each reason to skip a source row.  The
 * projection must be one that skips, and its source a relation.
 */
char *
SelectRejectsSql(const Projection *projection)
{
	const char *source = projection->source->sql;
	const char *problem = "\"reconcile problem\".\"reconcile parts\"";
	List *rows = SelectProblems(projection);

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
