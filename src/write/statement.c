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
#include "server/catalogs.h"
#include "server/json.h"
#include "server/query.h"
#include "write/partition.h"
#include "write/reads.h"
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
					PartitionCheck(write, "source", "false"));
}

/*
 * The names of the primary key's columns.  Fail if there is no key, or the source lacks
 * part of it.
 */
List *
WriteKey(const Write *write)
{
	TableObject *key = SchemaPrimaryKey(write->table);
	const char *user = write->request->mode == MODE_UPDATE ? "the mode UPDATE" : "latest_by";

	if (key == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("%s needs a primary key, and %s has none", user, write->target->sql),
				errhint("Add one, or use the mode APPEND or OVERWRITE%s.",
						write->latest != NULL ? " without latest_by" : ""));
	foreach_ptr(char, name, key->columns)
		if (!StringsContain(write->columns, name))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("%s needs the key column \"%s\" of %s, which the source lacks", user,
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
		if (!StringsContain(WriteKey(write), name) && !StringsContain(write->insertOnly, name))
			assignments = lappend(assignments, psprintf("%s = %s.%s", quote_identifier(name), alias,
														quote_identifier(name)));
	return StringsJoin(assignments, ", ");
}

static char *
SameKey(const Write *write)
{
	List *matches = NIL;

	foreach_ptr(Field, field, write->table->fields)
		if (StringsContain(WriteKey(write), field->name))
			matches = lappend(matches, SqlTypeEquality(field->type->sql,
													   psprintf("target.%s", FieldSql(field)),
													   psprintf("source.%s", FieldSql(field))));
	return StringsJoin(matches, " AND ");
}

/*
 * A condition, to follow another, that keeps a row of "alias" from replacing a later one of the
 * target.
 */
static const char *
UnlessOlder(const Write *write, const char *alias)
{
	const char *column = write->latest != NULL ? quote_identifier(write->latest) : NULL;

	return column == NULL ? ""
						  : psprintf(" AND (target.%s IS NULL OR target.%s <= %s.%s)", column,
									 column, alias, column);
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
	return psprintf("%s ON CONFLICT (%s) DO %s", sql, StringsQuoteNames(WriteKey(write)),
					assignments[0] == '\0' ? "NOTHING"
										   : psprintf("UPDATE SET %s WHERE %s%s", assignments,
													  PartitionCheck(write, "target", "false"),
													  UnlessOlder(write, "excluded")));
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
	foreach_ptr(char, name, WriteKey(write))
		key = lappend(key, psprintf("source.%s", quote_identifier(name)));

	/*
	 * The partition's check repeats the join condition.  It then refers to both tables, so the
	 * planner cannot apply it to rows of the target that the source does not match.
	 */
	statement->parts = lappend(
		statement->parts,
		psprintf(
			"updated AS (UPDATE %s target SET %s FROM feed source WHERE %s AND %s%s RETURNING %s, true AS " ROW_IS_UPDATED
			")",
			table, assignments, same,
			PartitionCheck(write, "target", psprintf("(%s) IS NOT TRUE", same)),
			UnlessOlder(write, "source"), StringsJoin(key, ", ")));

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
	 * A row whose update a trigger or latest_by suppressed is not in "updated", but it exists and
	 * must not be inserted.  A row that another transaction has just deleted is not there either,
	 * and must be inserted.  Our snapshot still sees both, so only locking the row tells them
	 * apart.
	 */
	if (write->hasTriggers || write->latest != NULL)
		statement->conditions = lappend(
			statement->conditions,
			psprintf("NOT EXISTS (SELECT FROM %s target WHERE %s FOR NO KEY UPDATE)", table, same));
	statement->updated = "(SELECT count(*) FROM updated)";
	statement->matched = "(SELECT count(*) FROM joined WHERE " ROW_IS_UPDATED ")";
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

/* Delete the rows that an overwrite replaces, in a statement of its own, and return how many. */
int64
WriteDelete(const Write *write)
{
	return (int64) QueryRun(
			   psprintf("DELETE FROM %s", WriteTargetRows(write->target, write->partition)))
		.processed;
}

/*
 * Write in one statement with CTEs.  A plain one is faster, because it counts its rows without
 * RETURNING.
 */
static WriteResult
RunTogether(Statement *statement, Tally *tally, bool updatesFirst, bool materializes)
{
	const Write *write = statement->write;
	QueryResult result;

	statement->parts = list_make1(
		psprintf("feed AS %sMATERIALIZED %s", materializes ? "" : "NOT ", statement->rows));
	statement->rows = "feed";
	if (updatesFirst)
		AddUpdate(statement);
	else
		AddDelete(statement, materializes);
	result = TallyRun(
		tally,
		psprintf(
			"WITH %s, inserted AS (%s RETURNING 1) SELECT %s + (SELECT count(*) FROM inserted), %s, %s > %s",
			StringsJoin(statement->parts, ", "), InsertSql(statement), statement->updated,
			statement->deleted, statement->matched, statement->updated),
		write->inputs, NULL);

	/* The columns are: written, deleted, and whether more rows matched than were updated. */
	if (result.values[2][0] == 't')
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("the source has several rows for one row of %s", write->target->sql),
				errhint("Keep one row for each key, for example with DISTINCT ON."));
	return (WriteResult){pg_strtoint64(result.values[0]), pg_strtoint64(result.values[1])};
}

static WriteResult
RunOnce(const Write *write, Tally *tally)
{
	Statement statement = {write, NIL, CheckedRows(write), list_make1("true"), "0", "0", "0"};
	bool overwrites = write->request->mode == MODE_OVERWRITE;
	bool updatesFirst = write->request->mode == MODE_UPDATE && write->fillsColumns;
	Deletion deletion = overwrites ? ReadsAllow(write) : DELETE_FIRST;
	WriteResult result = {0};

	Assert(write->columns != NIL);
	if (updatesFirst || deletion != DELETE_FIRST)
		return RunTogether(&statement, tally, updatesFirst,
						   updatesFirst || deletion == DELETE_AFTER_READING);
	if (overwrites)
		result.deleted = WriteDelete(write);
	result.written = (int64) TallyRun(tally, InsertSql(&statement), write->inputs, NULL).processed;
	return result;
}

/*
 * A rule of the target would run the SELECT again, and so count its rows twice.  Run it once, and
 * write from a spool.
 */
static WriteResult
RunSpooled(const Write *write, Tally *tally)
{
	Spool *spool = SpoolCreate(NULL);
	Write spooled = *write;
	WriteResult result;

	TallyRun(tally, write->rows, write->inputs, spool);
	spooled.counts = false;
	if (spool->columns != NULL)
		spooled.inputs = SpoolAsTable(spool);
	spooled.rows = spool->columns != NULL
					   ? pstrdup("SELECT * FROM " SPOOL_TABLE)
					   : psprintf("SELECT * FROM (%s) source LIMIT 0", write->rows);
	result = RunOnce(&spooled, tally);
	tuplestore_end(spool->rows);
	return result;
}

/*
 * Write the rows in the request's mode, and return how many were written and deleted.  The tally
 * gets the other counts.
 */
WriteResult
WriteRun(const Write *write, Tally *tally)
{
	return (write->counts && CatalogsClass(write->target->relid)->relhasrules
				? RunSpooled
				: RunOnce)(write, tally);
}
