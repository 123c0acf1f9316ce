/*
 * write_statement.c
 *		The one statement that writes the rows.
 *
 * Being one statement, an overwrite reads its source, deletes and inserts under
 * one snapshot, and foreign keys are checked only when the new rows are in.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/write.h"
#include "migrate/compare.h"
#include "server/json.h"
#include "server/query.h"

/* Fail on a row outside the partition. */
static char *
PartitionCheck(const Write *write)
{
	List *columns = NIL;

	foreach_ptr(PartitionValue, value, write->partition)
		columns = lappend(columns, value->column->name);
	return psprintf(
		"CASE WHEN %s THEN true ELSE reconcile.outside_partition(%s, ROW(%s)::text, %s) END",
		WritePartitionCondition(write->partition, true), quote_literal_cstr(write->target->sql),
		StringsQuoteNames(columns),
		quote_literal_cstr(JsonText(JsonRoot(write->request->partition))));
}

static List *
UpsertKey(const Write *write)
{
	TableObject *key = SchemaPrimaryKey(write->table);

	if (key == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the mode UPDATE needs a primary key, and %s has none", write->target->sql),
				errhint("Add one, or use the mode APPEND or OVERWRITE."));
	foreach_ptr(char, name, key->columns)
		if (!StringsContain(write->columns, name))
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the mode UPDATE needs the key column \"%s\" of %s, which the source lacks",
					   name, write->target->sql),
				errhint("Add it to the source, or use the mode APPEND."));
	return key->columns;
}

static char *
ConflictClause(const Write *write)
{
	List *key = UpsertKey(write);
	List *assignments = NIL;

	foreach_ptr(char, name, write->columns)
		if (!StringsContain(key, name) && !StringsContain(write->defaulted, name))
			assignments = lappend(assignments, psprintf("%s = excluded.%s", quote_identifier(name),
														quote_identifier(name)));
	return psprintf(" ON CONFLICT (%s) DO %s%s", StringsQuoteNames(key),
					assignments != NIL ? "UPDATE SET " : "NOTHING", StringsJoin(assignments, ", "));
}

/*
 * The server checks NOT NULL before it looks for a conflict.  So a required
 * column that the source lacks is given the value of the row to be updated.
 */
static void
AddRequiredColumns(const Write *write, List **names, List **values)
{
	List *matches = NIL;

	foreach_ptr(char, name, UpsertKey(write))
		matches = lappend(matches, psprintf("old.%s = source.%s", quote_identifier(name),
											quote_identifier(name)));
	foreach_ptr(Field, field, write->table->fields)
	{
		if (!FieldIsNotNull(field) || FieldValueSource(field) != SOURCE_NONE ||
			StringsContain(write->columns, field->name) ||
			get_typdefault(field->type->sql.oid) != NULL)
			continue;
		*names = lappend(*names, field->name);
		*values = lappend(*values,
						  psprintf("(SELECT old.%s FROM %s old WHERE %s)", FieldSql(field),
								   WriteTargetTable(write->target), StringsJoin(matches, " AND ")));
	}
}

/* The gate is a condition that holds, but only once what must come first has run. */
static char *
InsertSql(const Write *write, const char *rows, const char *gate)
{
	bool upserts = write->request->mode == MODE_UPDATE;
	List *names = list_copy(write->columns);
	List *values = list_make1(StringsQuoteNames(names));
	const char *condition = write->partition != NIL ? PartitionCheck(write) : "true";

	if (write->skips)
		condition = psprintf("CASE WHEN " ROW_IS_GOOD " THEN %s END", condition);
	if (upserts)
		AddRequiredColumns(write, &names, &values);
	return psprintf(
		"INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s source WHERE %s AND %s%s",
		write->target->sql, StringsQuoteNames(names), StringsJoin(values, ", "), rows, gate,
		condition, upserts ? ConflictClause(write) : "");
}

WriteResult
WriteRun(const Write *write)
{
	bool overwrites = write->request->mode == MODE_OVERWRITE;
	bool materializes = write->skips || (overwrites && !write->readsOnlyTable);

	/* OFFSET 0 keeps the partition's check away from rows that the source filters out. */
	char *rows = psprintf("(%s%s)", write->rows, write->partition != NIL ? " OFFSET 0" : "");
	List *parts = NIL;
	QueryResult result;

	if (!overwrites && !write->skips)
		return (WriteResult){.written = (int64) QueryRun(InsertSql(write, rows, "true")).processed};

	/* A volatile function would see the deletion, so such a source is read in full first. */
	parts = lappend(parts, psprintf("feed AS %sMATERIALIZED %s", materializes ? "" : "NOT ", rows));
	if (overwrites)
		parts =
			lappend(parts, psprintf("deleted AS (DELETE FROM %s AND %s RETURNING 1)",
									WriteTargetRows(write->target, write->partition),
									materializes ? "(SELECT count(*) FROM feed) >= 0" : "true"));
	parts = lappend(
		parts, psprintf("written AS (%s RETURNING 1)",
						InsertSql(write, "feed",
								  overwrites ? "(SELECT count(*) FROM deleted) >= 0" : "true")));

	result = QueryRun(
		psprintf("WITH %s SELECT (SELECT count(*) FROM written), %s, %s", StringsJoin(parts, ", "),
				 overwrites ? "(SELECT count(*) FROM deleted)" : "0",
				 write->skips ? "(SELECT count(*) FROM feed WHERE NOT " ROW_IS_GOOD ")" : "0"));
	return (WriteResult){pg_strtoint64(result.values[0]), pg_strtoint64(result.values[1]),
						 pg_strtoint64(result.values[2])};
}
