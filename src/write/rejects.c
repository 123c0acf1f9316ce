/*
 * rejects.c
 *		The rows that a load rejects, until they go to its table of rejects.
 *
 * They are kept outside the database meanwhile, so that they outlive the subtransactions in which
 * rows are tried.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "compat.h"
#include "convert/conversion.h"
#include "convert/elements.h"
#include "server/errors.h"
#include "server/json.h"
#include "write/rejects.h"

/* The source's row comes first, and then its ProblemParts. */
#define REJECT_COLUMNS (1 + PROBLEM_MESSAGE)

/* The result lives in the current memory context. */
Rejects *
RejectsCreate(List *sourceFields, int64 limit)
{
	Rejects *rejects = palloc0(sizeof(Rejects));
	TupleDesc columns = CreateTemplateTupleDesc(REJECT_COLUMNS);

	for (int i = 1; i <= REJECT_COLUMNS; i++)
		TupleDescInitEntry(columns, (AttrNumber) i, psprintf("part%d", i),
						   i == 1 ? JSONBOID : TEXTOID, -1, 0);
	rejects->spool = SpoolCreate(columns);
	rejects->toJson = ServerCastCreate(SqlTypeOf(RECORDOID), SqlTypeOf(JSONBOID), false);
	rejects->limit = limit;
	foreach_ptr(Field, field, sourceFields)
		rejects->hasJson |= SqlTypeItem(field->type->sql).oid == JSONOID;
	return rejects;
}

int64
RejectsCount(const Rejects *rejects)
{
	return tuplestore_tuple_count(rejects->spool->rows);
}

typedef struct RowAsJson
{
	const Rejects *rejects;
	Datum value;
} RowAsJson;

static bool
ConvertRow(void *arg)
{
	RowAsJson *row = arg;
	bool isnull;

	/* A cast that may fail is made for this row alone, since it cannot be used after an error. */
	row->value = ServerCastApplyPinned(
		row->rejects->hasJson ? ServerCastCreate(SqlTypeOf(RECORDOID), SqlTypeOf(JSONBOID), false)
							  : row->rejects->toJson,
		row->value, &isnull);
	return true;
}

/*
 * The row as an object.  jsonb cannot hold every json value, and such a row becomes a string with
 * its text.
 */
static Datum
RowToJson(const Rejects *rejects, Datum source)
{
	RowAsJson row = {rejects, source};

	if (!rejects->hasJson)
		ConvertRow(&row);
	else if (ErrorCatchInput(ConvertRow, &row) != NULL)
		return PointerGetDatum(JsonOfString(SqlTypePrint(RECORDOID, source)));
	return row.value;
}

/* Add a row of the source, with an array of its ProblemParts. */
void
RejectsAdd(Rejects *rejects, Datum source, Datum problem)
{
	Elements parts = ElementsOfArray(problem);
	Datum values[REJECT_COLUMNS] = {RowToJson(rejects, source)};
	bool nulls[REJECT_COLUMNS] = {false};

	for (int i = 1; i < REJECT_COLUMNS; i++)
	{
		nulls[i] = i > parts.count || parts.nulls[i - 1];
		values[i] = nulls[i] ? (Datum) 0 : parts.values[i - 1];
	}
	tuplestore_putvalues(rejects->spool->rows, rejects->spool->columns, values, nulls);
}

/*
 * Add a row that the target has refused.  Its path is the column or the constraint, if the error
 * names one.
 */
void
RejectsAddRefused(Rejects *rejects, Datum source, const ErrorData *error)
{
	const char *path = error->column_name != NULL ? error->column_name : error->constraint_name;
	Datum parts[PROBLEM_MESSAGE] = {0};
	bool nulls[PROBLEM_MESSAGE] = {[PROBLEM_PATH - 1] = path == NULL, [PROBLEM_VALUE - 1] = true};

	if (path != NULL)
		parts[PROBLEM_PATH - 1] = CStringGetTextDatum(path);
	parts[PROBLEM_SQLSTATE - 1] = CStringGetTextDatum(unpack_sql_state(error->sqlerrcode));
	parts[PROBLEM_MESSAGE - 1] = CStringGetTextDatum(
		error->detail != NULL ? psprintf("%s: %s", error->message, error->detail) : error->message);
	RejectsAdd(rejects, source,
			   ElementsToArray(&(Elements){PROBLEM_MESSAGE, parts, nulls, NULL}, TEXTOID));
}
