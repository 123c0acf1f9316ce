/*
 * partition.c
 *		The "partition" of a write: which of the target's rows it is about.
 *
 * A partition here is a set of values for some columns; the table need not be partitioned.
 * The user's text never goes into SQL: each value is parsed as its column's type, printed
 * again and quoted.  The functions that take a target expect the caller to have locked it.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "convert/server_cast.h"
#include "convert/value.h"
#include "schema/names.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/query.h"
#include "server/session.h"
#include "server/strings.h"
#include "write/partition.h"

/*
 * Parse the text as a value of its column.  The conversion is exact, because a rounded or
 * cut value would name another partition.  The statements get the parsed value, not the
 * text, so that "today" is the same day in all of them.
 */
static void
ReadValue(PartitionValue *value, const char *text, DateOrderPolicy dateOrder)
{
	const char *name = value->column->name;
	SqlType type = SqlTypeBase(value->column->type->sql);
	ValueOptions options = {.exact = true, .dateOrder = dateOrder, .path = name};
	bool isnull = false;
	Datum datum;
	int level;

	AT_PLACE(psprintf("invalid \"partition\" value for column \"%s\"", name), NULL,
			 datum = ValueCastApply(ValueCastCreate(SqlTypeOf(TEXTOID), type, &options),
									CStringGetTextDatum(text), &isnull));
	if (isnull)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the \"partition\" value for column \"%s\" is blank", name),
				errhint("For the rows where it is NULL, write JSON null."));
	level = SessionPinPrinting();
	value->sql =
		psprintf("%s::%s", quote_literal_cstr(SqlTypePrint(type.oid, datum)), SqlTypeName(type));
	value->json = DatumGetJsonbP(
		ServerCastApply(ServerCastCreate(type, SqlTypeOf(JSONBOID), false), datum, &isnull));
	SessionUnpin(level);
}

/* The PartitionValues of an argument such as {"day": "2026-01-01"}, which may be NULL. */
List *
WritePartition(const Schema *table, Jsonb *partition, DateOrderPolicy dateOrder)
{
	FieldIndex *index = FieldIndexCreate(table->fields, false);
	List *values = NIL;

	if (partition == NULL)
		return NIL;
	if (!JsonIsObject(JsonRoot(partition)) || JB_ROOT_COUNT(partition) == 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("argument \"partition\" must be an object with at least one column"),
			errhint(
				"Write a value such as {\"day\": \"2026-01-01\"}, or NULL for the whole table."));
	foreach_ptr(JsonMember, member, JsonMembers(JsonRoot(partition)))
	{
		PartitionValue *value = palloc0(sizeof(PartitionValue));

		value->column = FieldIndexFind(index, member->key);
		if (value->column == NULL || value->column->generatedSql != NULL)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg(
					"\"partition\" names \"%s\", which is not a column of %s that can be written",
					member->key,
					OidIsValid(table->relid) ? RelationSql(table->relid) : "the document"),
				errhint("Use the target's column names."));
		foreach_ptr(PartitionValue, other, values)
			if (other->column == value->column)
				ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("\"partition\" names column \"%s\" twice", value->column->name),
						errhint("Keep one of the two."));
		if (member->value.type != jbvNull)
			ReadValue(value, JsonText(&member->value), dateOrder);
		values = lappend(values, value);
	}
	return values;
}

/* The partition as an object that is equal for all its spellings; empty for the whole table. */
Jsonb *
WritePartitionJson(List *partition)
{
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	foreach_ptr(PartitionValue, value, partition)
		JsonAddJsonb(&json, value->column->name, value->json);
	JsonEndObject(&json);
	return JsonFinish(&json);
}

/* SQL that is true for the rows of "alias" that are in the partition; "true" for NIL. */
char *
WritePartitionCondition(List *partition, const char *alias)
{
	List *conditions = NIL;

	foreach_ptr(PartitionValue, value, partition)
	{
		char *column = psprintf("%s.%s", alias, FieldSql(value->column));
		conditions =
			lappend(conditions, value->sql != NULL
									? SqlTypeEquality(value->column->type->sql, column, value->sql)
									: psprintf("%s IS NULL", column));
	}
	return conditions != NIL ? StringsJoin(conditions, " AND ") : "true";
}

/*
 * The partition's rows, as SQL to follow FROM.  It names the table "target", and ends in a
 * WHERE clause that the caller may extend with AND.
 */
char *
WriteTargetRows(const NamedRelation *target, List *partition)
{
	return psprintf("%s target WHERE %s", RelationOwnRows(target->relid),
					WritePartitionCondition(partition, "target"));
}

/*
 * Has the partition any row?  This takes a new snapshot at every isolation level, so that
 * it sees the rows of a write that committed while we waited for a lock.
 */
bool
WriteTargetHasRows(const NamedRelation *target, List *partition)
{
	return QueryRunFresh(psprintf("SELECT FROM %s LIMIT 1", WriteTargetRows(target, partition))) >
		   0;
}
