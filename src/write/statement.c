/*
 * statement.c
 *		The SQL that writes the rows.
 *
 * Where it could matter, a write is one statement.  Then an overwrite reads its
 * source, deletes and inserts under one snapshot, and foreign keys are checked
 * only when the new rows are in.
 *
 * The caller has locked the target and the source, and filled in the Write.  The SQL is
 * made of quoted names, quoted literals and the SELECT in write->rows.  It assumes that
 * pg_catalog comes first in the search_path, which QueryRun sees to, and it runs with the
 * caller's rights.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "server/json.h"
#include "server/query.h"
#include "write/partition.h"
#include "write/statement.h"

#define ROW_IS_UPDATED "\"reconcile updated\""

/* A write's statement while it is put together.  The last three members are SQL for row counts. */
typedef struct Statement
{
	const Write *write;
	List *parts;	  /* the CTEs that come before the INSERT */
	const char *rows; /* to insert, as after FROM */
	List *conditions; /* that those rows must satisfy */
	const char *deleted;
	const char *updated;
	const char *matched; /* source rows that met an updated row */
} Statement;

/*
 * A condition that raises an error, rather than is false, for a row of "alias" that is
 * outside the partition.  Rows that satisfy the SQL in "exempt" pass.
 */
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

/*
 * The rows to write, as a subquery that fails on a row outside the partition.  OFFSET 0
 * keeps the planner from pushing that check down, where it would meet rows that the source
 * filters out.
 */
static char *
CheckedRows(const Write *write)
{
	if (write->partition == NIL)
		return psprintf("(%s)", write->rows);
	return psprintf("(SELECT * FROM (%s OFFSET 0) source WHERE %s)", write->rows,
					PartitionCheck(write, "source", write->skips ? "NOT " ROW_IS_GOOD : "false"));
}

/*
 * The names of the primary key's columns.  Fail if there is no key, or the source lacks
 * part of it.
 */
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

/* The SET list, with values from "alias".  It is empty if the source gives no column to update. */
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
 * Update the existing rows in a CTE, and leave only the others to the INSERT.  This is
 * needed where the source lacks columns: ON CONFLICT first makes a new row, with defaults
 * for those, and that row could fail a constraint although the existing one would not.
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

	/*
	 * The partition's check repeats the join condition.  It then refers to both tables, so the
	 * planner cannot apply it to rows of the target that the source does not match.
	 */
	statement->parts = lappend(
		statement->parts,
		psprintf(
			"updated AS (UPDATE %s target SET %s FROM feed source WHERE %s AND %s AND %s RETURNING %s, true AS " ROW_IS_UPDATED
			")",
			table, assignments, good, same,
			PartitionCheck(write, "target", psprintf("(%s AND %s) IS NOT TRUE", good, same)),
			StringsJoin(key, ", ")));

	/*
	 * Find the source rows that updated nothing.  Neither CTE has an index or a known size, so
	 * a nested loop could take quadratic time.  A FULL JOIN is never planned as one.
	 */
	statement->parts = lappend(statement->parts,
							   psprintf("joined AS MATERIALIZED (SELECT source.*, " ROW_IS_UPDATED
										" FROM feed source FULL JOIN updated target ON %s)",
										same));
	statement->rows = "joined";
	statement->conditions = lappend(statement->conditions, ROW_IS_UPDATED " IS NULL");

	/*
	 * A row whose update a trigger suppressed is not in "updated", but it exists and must not
	 * be inserted.  A row that another transaction has just deleted is not there either, and
	 * must be inserted.  Our snapshot still sees both, so only locking the row tells them
	 * apart.
	 */
	if (write->hasTriggers)
		statement->conditions = lappend(
			statement->conditions,
			psprintf("NOT EXISTS (SELECT FROM %s target WHERE %s FOR NO KEY UPDATE)", table, same));
	statement->updated = "(SELECT count(*) FROM updated)";
	statement->matched =
		psprintf("(SELECT count(*) FROM joined WHERE %s AND " ROW_IS_UPDATED ")", good);
}

/*
 * Add an overwrite's DELETE.  The server runs CTEs in no fixed order.  The INSERT tests the
 * DELETE's row count, which forces the DELETE to finish first.  With "afterFeed", the
 * DELETE tests the feed's row count in the same way, so that the source is read before any
 * row is deleted.
 */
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

/*
 * Write with a plain INSERT, after a plain DELETE for an overwrite.  This is faster than
 * CTEs, because a plain statement counts its rows without RETURNING.
 */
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

/* Write the rows in the request's mode, and return the counts. */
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

	Assert(write->columns != NIL);
	if (!updatesFirst && !write->skips && (!overwrites || write->disjoint))
		return RunPlainly(&statement);

	/*
	 * The feed is materialized if the statement reads it more than once, or if it is not a
	 * plain table: a volatile function or a remote server would see the deletion.
	 */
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

	/*
	 * The columns are: written, deleted, skipped, and whether more rows matched than were
	 * updated.
	 */
	if (result.values[3][0] == 't')
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("the source has several rows for one row of %s", write->target->sql),
				errhint("Keep one row for each key, for example with DISTINCT ON."));
	return (WriteResult){pg_strtoint64(result.values[0]), pg_strtoint64(result.values[1]),
						 pg_strtoint64(result.values[2])};
}
