/*
 * statement.c
 *		The SQL that writes the rows.
 *
 * Where it could matter, a write is one statement.  Then an overwrite reads its
 * source, deletes and inserts under one snapshot, and foreign keys are checked
 * only when the new rows are in.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "server/json.h"
#include "server/query.h"
#include "write/partition.h"
#include "write/statement.h"

#define ROW_IS_UPDATED "\"reconcile updated\""

/* The parts of WITH, and the counts that the statement returns. */
typedef struct Statement
{
	const Write *write;
	List *parts;
	const char *rows; /* to insert, as after FROM */
	List *conditions; /* on those */
	const char *deleted;
	const char *updated;
	const char *matched; /* source rows that met an updated row */
} Statement;

/* A condition that fails, rather than is false, for a row of the alias outside the partition. */
static char *
PartitionCheck(const Write *write, const char *alias, const char *exempt)
{
	List *columns = NIL;

	if (write->partition == NIL)
		return "true";
	foreach_ptr(PartitionValue, value, write->partition)
		columns = lappend(columns, psprintf("%s.%s", alias, FieldSql(value->column)));
	return psprintf(
		"CASE WHEN %s OR %s THEN true ELSE reconcile.outside_partition(%s, ROW(%s)::text, %s) END",
		exempt, WritePartitionCondition(write->partition, alias),
		quote_literal_cstr(write->target->sql), StringsJoin(columns, ", "),
		quote_literal_cstr(JsonText(JsonRoot(write->request->partition))));
}

/* OFFSET 0 keeps the partition's check away from rows that the source filters out. */
static char *
CheckedRows(const Write *write)
{
	if (write->partition == NIL)
		return psprintf("(%s)", write->rows);
	return psprintf("(SELECT * FROM (%s OFFSET 0) source WHERE %s)", write->rows,
					PartitionCheck(write, "source", write->skips ? "NOT " ROW_IS_GOOD : "false"));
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

/* The SET list, from the alias; empty if the source has only the key. */
static char *
Assignments(const Write *write, const char *alias)
{
	List *assignments = NIL;

	foreach_ptr(char, name, write->columns)
		if (!StringsContain(UpsertKey(write), name) && !StringsContain(write->insertOnly, name))
			assignments = lappend(assignments, psprintf("%s = %s.%s", quote_identifier(name), alias,
														quote_identifier(name)));
	return StringsJoin(assignments, ", ");
}

static char *
SameKey(const Write *write)
{
	List *matches = NIL;

	foreach_ptr(Field, field, write->table->fields)
		if (StringsContain(UpsertKey(write), field->name))
			matches = lappend(matches, SqlTypeEquality(field->type->sql,
													   psprintf("target.%s", FieldSql(field)),
													   psprintf("source.%s", FieldSql(field))));
	return StringsJoin(matches, " AND ");
}

static char *
InsertSql(const Statement *statement)
{
	const Write *write = statement->write;
	char *columns = StringsQuoteNames(write->columns);
	char *sql = psprintf(
		"INSERT INTO %s AS target (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s source WHERE %s",
		write->target->sql, columns, columns, statement->rows,
		StringsJoin(statement->conditions, " AND "));
	char *assignments;

	if (write->request->mode != MODE_UPDATE)
		return sql;
	assignments = Assignments(write, "excluded");
	return psprintf("%s ON CONFLICT (%s) DO %s", sql, StringsQuoteNames(UpsertKey(write)),
					assignments[0] == '\0' ? "NOTHING"
										   : psprintf("UPDATE SET %s WHERE %s", assignments,
													  PartitionCheck(write, "target", "false")));
}

/*
 * ON CONFLICT first makes a new row, with defaults, and checks that.  So where
 * the source lacks columns, the rows that exist are updated beforehand.
 */
static void
AddUpdate(Statement *statement)
{
	const Write *write = statement->write;
	const char *good = linitial(statement->conditions);
	char *table = RelationOwnRows(write->target->relid);
	char *assignments = Assignments(write, "source");
	char *same = SameKey(write);
	List *key = NIL;

	if (assignments[0] == '\0')
	{
		statement->conditions =
			lappend(statement->conditions,
					psprintf("NOT EXISTS (SELECT FROM %s target WHERE %s)", table, same));
		return;
	}
	foreach_ptr(char, name, UpsertKey(write))
		key = lappend(key, psprintf("source.%s", quote_identifier(name)));

	/* Naming both sides keeps the partition's check away from rows that do not join. */
	statement->parts = lappend(
		statement->parts,
		psprintf(
			"updated AS (UPDATE %s target SET %s FROM feed source WHERE %s AND %s AND %s RETURNING %s, true AS " ROW_IS_UPDATED
			")",
			table, assignments, good, same,
			PartitionCheck(write, "target", psprintf("(%s AND %s) IS NOT TRUE", good, same)),
			StringsJoin(key, ", ")));
	/* Neither side has an index or a known size, and a full join is never a nested loop. */
	statement->parts = lappend(statement->parts,
							   psprintf("joined AS MATERIALIZED (SELECT source.*, " ROW_IS_UPDATED
										" FROM feed source FULL JOIN updated target ON %s)",
										same));
	statement->rows = "joined";
	statement->conditions = lappend(statement->conditions, ROW_IS_UPDATED " IS NULL");

	/*
	 * A trigger may have suppressed a row's update, and that row is not new.  The
	 * lock tells it from one that another transaction has just deleted, which is.
	 */
	if (write->hasTriggers)
		statement->conditions = lappend(
			statement->conditions,
			psprintf("NOT EXISTS (SELECT FROM %s target WHERE %s FOR NO KEY UPDATE)", table, same));
	statement->updated = "(SELECT count(*) FROM updated)";
	statement->matched =
		psprintf("(SELECT count(*) FROM joined WHERE %s AND " ROW_IS_UPDATED ")", good);
}

/* Counting a part's rows makes it run before what the count is a condition of. */
static void
AddDelete(Statement *statement, bool afterFeed)
{
	const Write *write = statement->write;

	statement->parts = lappend(statement->parts,
							   psprintf("deleted AS (DELETE FROM %s AND %s RETURNING 1)",
										WriteTargetRows(write->target, write->partition),
										afterFeed ? "(SELECT count(*) FROM feed) >= 0" : "true"));
	statement->deleted = "(SELECT count(*) FROM deleted)";
	statement->conditions = lappend(statement->conditions, psprintf("%s >= 0", statement->deleted));
}

/* Plain statements count their rows at no cost. */
static WriteResult
RunPlainly(const Statement *statement)
{
	const Write *write = statement->write;
	WriteResult result = {0};

	if (write->request->mode == MODE_OVERWRITE)
		result.deleted =
			(int64) QueryRun(
				psprintf("DELETE FROM %s", WriteTargetRows(write->target, write->partition)))
				.processed;
	result.written = (int64) QueryRunOver(InsertSql(statement), write->query).processed;
	return result;
}

WriteResult
WriteRun(const Write *write)
{
	Statement statement = {
		write, NIL, CheckedRows(write), list_make1(write->skips ? ROW_IS_GOOD : "true"), "0",
		"0",   "0"};
	bool overwrites = write->request->mode == MODE_OVERWRITE;
	bool updatesFirst = write->request->mode == MODE_UPDATE && write->fillsColumns;
	bool materializes = write->skips || updatesFirst || !write->readsOnlyTable;
	QueryResult result;

	if (!updatesFirst && !write->skips && (!overwrites || write->disjoint))
		return RunPlainly(&statement);

	/* A volatile function or a remote server would see the deletion, so such a source is read first. */
	statement.parts = list_make1(
		psprintf("feed AS %sMATERIALIZED %s", materializes ? "" : "NOT ", statement.rows));
	statement.rows = "feed";
	if (overwrites)
		AddDelete(&statement, materializes);
	if (updatesFirst)
		AddUpdate(&statement);
	result = QueryRunOver(
		psprintf(
			"WITH %s, inserted AS (%s RETURNING 1) SELECT %s + (SELECT count(*) FROM inserted), %s, %s, %s > %s",
			StringsJoin(statement.parts, ", "), InsertSql(&statement), statement.updated,
			statement.deleted,
			write->skips ? "(SELECT count(*) FROM feed WHERE NOT " ROW_IS_GOOD ")" : "0",
			statement.matched, statement.updated),
		write->query);

	if (result.values[3][0] == 't')
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("the source has several rows for one row of %s", write->target->sql),
				errhint("Keep one row for each key, for example with DISTINCT ON."));
	return (WriteResult){pg_strtoint64(result.values[0]), pg_strtoint64(result.values[1]),
						 pg_strtoint64(result.values[2])};
}
