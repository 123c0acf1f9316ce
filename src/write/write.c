/*
 * write.c
 *		Conforming a feed to a table, and writing it there.
 *
 * The order of the work is set by its locks: the target is created or evolved first,
 * then locked for writing, and only then are the rows' types settled.
 *
 * The exception is an evolving write in a mode that asks whether the target has rows: it
 * locks the target for that question before it evolves it.
 *
 * The caller need hold no lock.  The write runs with the current role's rights.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/select.h"
#include "schema/applied.h"
#include "schema/bind.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "server/catalogs.h"
#include "server/locks.h"
#include "server/query.h"
#include "write/evolve.h"
#include "write/feed.h"
#include "write/partition.h"
#include "write/sift.h"
#include "write/statement.h"
#include "write/target.h"
#include "write/write.h"

/*
 * The target's columns, as the schema to conform the feed to.  A column that only the
 * partition gives is left out, and its PartitionValue is added to *constants.  A generated
 * column is left out unless the source has it, in which case PrepareRows discards its
 * value.
 */
static Schema *
WritableColumns(const Write *write, const Feed *feed, List **constants)
{
	FieldIndex *offered =
		FieldIndexCreate(feed->source->fields, feed->policies.names == NAMES_EXACT);
	Schema *schema = SchemaMake(NIL);

	foreach_ptr(Field, column, write->table->fields)
	{
		bool given = FieldIndexMatches(offered, column->name, feed->policies.names) != NIL;
		Field *field =
			CatalogField(column->name, column->type->sql, get_typcollation(column->type->sql.oid));
		bool constant = false;

		foreach_ptr(PartitionValue, value, given ? NIL : write->partition)
		{
			if (value->column == column)
				*constants = lappend(*constants, value);
			constant |= value->column == column;
		}
		field->nullable = column->nullable;
		if (!constant && (column->generatedSql == NULL || given))
			schema->fields = lappend(schema->fields, field);
	}
	BindNullIf(schema->fields, feed->nullIf);
	return schema;
}

static void
Notify(const Write *write, const char *what, List *names)
{
	if (names != NIL)
		ereport(NOTICE,
				errmsg("writing %s %s: %s", write->target->sql, what, StringsQuoteNames(names)));
}

/*
 * If a policy has left the column with another type than the target's, the INSERT would
 * cast it.  Make that cast part of the conversion instead, so that on_error covers it.
 */
static void
Assign(OutputColumn *column)
{
	Conversion *conversion = column->conversion;
	const Field *target = column->requested;

	if (SqlTypeSame(conversion->to, target->type->sql) ||
		!can_coerce_type(1, &conversion->to.oid, &target->type->sql.oid, COERCION_ASSIGNMENT))
		return;
	conversion->to = target->type->sql;
	conversion->toSql = TypeSql(target->type);
	conversion->options.pad = 0;
	column->field = CatalogField(target->name, target->type->sql, target->collationOid);
}

/*
 * The SELECT of the rows that are to be written.  It counts those that it skips, unless the
 * extension's SQL is still that of 0.1.0, which has no function for that.  Then they are counted
 * here, in a pass of their own.
 */
static char *
GoodRowsSql(Write *write, const Feed *feed, const Projection *projection, Tally *tally)
{
	const char *condition = SelectCondition(projection);
	const char *problem = tally->rejects != NULL
							  ? FeedFirstProblem(lcons(ROW_PROBLEM, SelectProblems(projection)))
							  : NULL;
	char *rows;

	if (feed->filters)
		condition = condition != NULL ? psprintf(ROW_IS_GOOD " AND %s", condition) : ROW_IS_GOOD;
	rows =
		FeedRowsSql(projection, problem != NULL ? list_make1(ROW_SOURCE) : NIL, condition != NULL);
	if (condition == NULL)
		return rows;
	write->counts = CatalogsOwnFunctions("admit") != NIL;
	if (problem != NULL)
		return psprintf(
			"%s WHERE CASE WHEN reconcile.admit(%s) THEN true ELSE reconcile.set_aside(" ROW_SOURCE
			", %s) END",
			rows, condition, problem);
	if (write->counts)
		return psprintf("%s WHERE reconcile.admit(%s)", rows, condition);
	tally->skipped = (int64) QueryRunOver(psprintf("SELECT FROM %s WHERE NOT (%s)",
												   projection->source->sql, condition),
										  write->inputs)
						 .processed;
	return psprintf("%s WHERE %s", rows, condition);
}

/* The written column that latest_by names. */
static const char *
FindLatest(const Write *write, const Projection *projection, NameRule rule)
{
	const char *name = write->request->load->latestBy;
	List *matches = FieldIndexMatches(
		FieldIndexCreate(ProjectionFields(projection), rule == NAMES_EXACT), name, rule);
	const Field *column;

	if (list_length(matches) > 1)
		FieldsAmbiguous(name, matches);
	if (matches == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("latest_by names \"%s\", which is not a column that the load writes to %s",
					   name, write->target->sql),
				errhint("Name one of %s.", StringsQuoteNames(write->columns)));
	column = linitial(matches);
	if ((SqlTypeIsString(column->type->sql) || SqlTypeIsJson(column->type->sql)) &&
		StringsContain(write->request->load->inferred, column->name))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("latest_by names \"%s\", which is %s, so 9 could count as later than 10", name,
				   TypeSql(column->type)),
			errhint(
				"Give it a field in \"requested\": a number or a timestamp, or text if it sorts well as that."));
	return column->name;
}

/* Conform the feed to the target, and keep the columns that the INSERT names. */
static void
PrepareRows(Write *write, const Feed *feed, Tally *tally)
{
	List *constants = NIL;
	Schema *writable = WritableColumns(write, feed, &constants);
	Projection *projection =
		ProjectionBuild(feed->source, writable, feed->policies, write->request->arguments.onError);
	FieldIndex *index = FieldIndexCreate(write->table->fields, true);
	List *discarded = list_concat_copy(feed->discarded, projection->removed);
	List *columns = NIL;
	List *filled = NIL;

	foreach_ptr(OutputColumn, column, projection->columns)
	{
		char *name = column->field->name;
		const Field *stored = column->requested != NULL ? FieldIndexExact(index, name) : NULL;

		if (column->supply == NULL)
			continue;
		if (stored == NULL || stored->generatedSql != NULL)
		{
			discarded = lappend(discarded, name);
			continue;
		}
		Assign(column);
		FeedKeepNumbersPlain(write->request->load, column->conversion, NULL);
		if (write->request->evolve && !feed->policies.exact)
			WriteGuardEvolved(column->conversion,
							  StringsContain(feed->fromJson, column->supply->value->name),
							  feed->inferred);
		if (OidIsValid(column->field->collationOid) && OidIsValid(stored->collationOid))
			column->field->collationOid = stored->collationOid;
		columns = lappend(columns, column);
		if (StringsContain(feed->defaulted, column->supply->value->name))
			filled = lappend(filled, name);
		if (StringsContain(filled, name) || stored->identity == ATTRIBUTE_IDENTITY_ALWAYS)
			write->insertOnly = lappend(write->insertOnly, name);
	}
	foreach_ptr(PartitionValue, value, constants)
	{
		OutputColumn *column = palloc0(sizeof(OutputColumn));

		column->field = value->column;
		column->filler = value->sql != NULL ? value->sql
											: ConversionNullSql(value->column->type->sql,
																TypeSql(value->column->type));
		columns = lappend(columns, column);
	}
	projection->columns = columns;

	foreach_ptr(OutputColumn, column, columns)
		write->columns = lappend(write->columns, column->field->name);
	foreach_ptr(Field, field, write->table->fields)
		if (field->generatedSql == NULL && !StringsContain(write->columns, field->name))
			filled = lappend(filled, field->name);
	if (list_length(columns) == list_length(constants))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("the source has none of the columns of %s", write->target->sql),
			errhint(
				"Name the source's columns as the target's, or map them with \"renamedFrom\" in \"requested\"."));
	ProjectionWarn(list_concat_copy(feed->warnings, projection->warnings));
	Notify(write, "discards these columns of the source", discarded);
	Notify(write, "fills these columns of new rows with their defaults", filled);

	write->fillsColumns = filled != NIL;
	if (write->request->load != NULL && write->request->load->latestBy != NULL)
		write->latest = FindLatest(write, projection, feed->policies.names);
	write->rows = GoodRowsSql(write, feed, projection, tally);
	if (write->request->filter != NULL)
		write->rows = psprintf(
			"SELECT * FROM (%s) source WHERE %s", write->rows,
			WritePartitionCondition(
				WritePartition(write->table, write->request->filter, write->dateOrder), "source"));
}

/*
 * Analyze the target, unless that would mean waiting for a lock, or the role does not own
 * it.  Fresh statistics are not worth delaying the write or complaining about.
 */
static void
Analyze(const NamedRelation *target)
{
	if (get_rel_relkind(target->relid) != RELKIND_FOREIGN_TABLE &&
		object_ownercheck(RelationRelationId, target->relid, GetUserId()) &&
		LockFamilyIfFree(target->relid, ShareUpdateExclusiveLock))
		QueryRunCommands(psprintf("ANALYZE %s", target->sql));
}

/* Lock the target, and read its schema and the request's partition under that lock. */
static void
OpenTarget(Write *write)
{
	write->target = WriteLockTarget(write->request);
	write->table = CatalogSchema(write->target->relid);
	write->partition = WritePartition(write->table, write->request->partition, write->dateOrder);
	foreach_oid(member,
				write->request->mode == MODE_UPDATE ? RelationFamily(write->target->relid) : NIL)
		write->hasTriggers |= CatalogsClass(member)->relhastriggers;
}

/*
 * Should the write do nothing, because the mode is IGNORE_IF_EXISTS and the target has
 * rows?  Under ERROR_IF_EXISTS, fail instead.
 */
static bool
TargetIsTaken(const Write *write)
{
	OutputMode mode = write->request->mode;
	bool taken =
		mode >= MODE_IGNORE_IF_EXISTS && WriteTargetHasRows(write->target, write->partition);

	if (taken && mode == MODE_ERROR_IF_EXISTS)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("%s has rows already%s", write->target->sql,
					   write->partition != NIL ? " in that partition" : ""),
				errhint("Use the mode OVERWRITE, APPEND or UPDATE to write anyway."));
	return taken;
}

/*
 * Record that the target's columns have been through the request's "using" and "from".
 * They hold finished values, so no migration may run those expressions on them again.  If a
 * column has such a record already, only a build replaces it: an ordinary write may be one
 * of several ways to feed the table.
 */
static void
MarkExpressions(const Write *write, const Feed *feed)
{
	Oid relid = write->target->relid;
	FieldIndex *columns =
		FieldIndexCreate(write->table->fields, feed->policies.names == NAMES_EXACT);

	if (!AppliedCanBeKept() || !object_ownercheck(RelationRelationId, relid, GetUserId()))
		return;
	foreach_ptr(Field, field, feed->computed)
	{
		List *matches = FieldIndexMatches(columns, field->name, feed->policies.names);
		const Field *column = list_length(matches) == 1 ? linitial(matches) : NULL;

		if (column != NULL && (write->request->governs ? !AppliedTo(relid, column->name, field)
													   : AppliedLast(relid, column->name) == NULL))
			AppliedMark(relid, column->name, AppliedExpression(field), false);
	}
}

/* Carry out a write: create or evolve the target if need be, and write the source's rows to it. */
WriteResult
WriteRows(const WriteRequest *request)
{
	NamedRelation *found = RelationFindOrLockName(request->target);
	bool exists = OidIsValid(found->relid);
	Write write = {.request = request, .target = found};
	Tally tally = {.rejects = request->load != NULL ? request->load->rejects : NULL};
	WriteResult result = {.ignored = true};
	RowSource *origin = NULL;
	List *changes = NIL;
	Feed feed;

	write.dateOrder = SettingResolve(SETTING_DATE_ORDER, NULL, &FeedRequested(request)->policies);

	/* A target that will be ignored does not evolve. */
	if (exists && request->evolve && request->mode >= MODE_IGNORE_IF_EXISTS)
	{
		OpenTarget(&write);
		if (TargetIsTaken(&write))
			return result;
	}

	/* Find the source before creating the target, which could hide it in the search_path. */
	if (!exists || request->evolve)
	{
		origin = FeedOrigin(request);
		if (exists)
			RowSourceRemember(origin);
		changes = WriteCreateOrEvolve(
			request, FeedRequested(request), found,
			exists || request->requested == NULL ? FeedOpen(&write, origin).needs : NIL);
	}

	/*
	 * If the source has not been opened yet, lock the target first.  The source may be the
	 * target, and locking it for reading first would mean upgrading the lock.
	 */
	OpenTarget(&write);
	feed = FeedOpen(&write, origin == NULL ? FeedOrigin(request)
							: exists	   ? RowSourceAgain(origin)
										   : origin);
	write.inputs.query = feed.query;
	if (TargetIsTaken(&write))
		return result;

	PrepareRows(&write, &feed, &tally);
	result = request->load != NULL ? SiftWrite(&write, &tally) : WriteRun(&write, &tally);
	result.skipped = tally.skipped;
	result.seen = tally.seen;
	result.changes = changes;
	result.columns = write.columns;
	if (result.written > 0)
		MarkExpressions(&write, &feed);
	if (result.written + result.deleted > 0 &&
		SettingResolve(SETTING_ANALYZE_TABLE, NULL, &feed.settings))
		Analyze(write.target);
	return result;
}
