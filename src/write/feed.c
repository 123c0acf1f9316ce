/*
 * feed.c
 *		The source of a write, as its target gets to see it.
 *
 * With a request, the rows are conformed twice: here to the request, whose fields
 * say how to read the source, and then in write.c to the target.
 *
 * FeedOrigin locks the source.  Nothing here reads rows or emits warnings, so a write may
 * open its feed twice: once to learn how the target must evolve, and once to write.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "compat.h"
#include "conform/select.h"
#include "merge/infer.h"
#include "schema/bind.h"
#include "schema/catalog_columns.h"
#include "write/feed.h"

/*
 * A SELECT of all the projection's rows.  The condition, which may be NULL, does not filter
 * them: it becomes the column ROW_IS_GOOD, so that the write can count the rows that it
 * skips.  With a condition, this changes the projection's conversions.
 */
char *
FeedRowsSql(const Projection *projection, const char *condition)
{
	char *list;

	/*
	 * The values of a row that is to be skipped are computed too, and a domain's constraint
	 * must not fail on them.  So convert to the base types.  The condition has been printed
	 * with the domains, and the INSERT checks those of the target again.
	 */
	foreach_ptr(OutputColumn, column, condition != NULL ? projection->columns : NIL)
	{
		if (column->conversion == NULL)
			continue;
		column->conversion->to = SqlTypeBase(column->conversion->to);
		column->conversion->toSql = SqlTypeName(column->conversion->to);
	}
	list = SelectList(projection);
	if (condition != NULL)
		list = psprintf("%s%s(%s) AS " ROW_IS_GOOD, list, list[0] != '\0' ? ", " : "", condition);
	return psprintf("SELECT %s FROM %s", list, projection->source->sql);
}

/* Does the field take its value from JSON, by a path or as a whole column? */
static bool
ReadsJson(FieldIndex *source, const Field *field)
{
	List *columns = FieldIndexCandidates(source, field->name);

	if (field->from != NIL || field->usingSql != NULL || field->computeSql != NULL)
		return field->from != NIL;
	foreach_ptr(char, former, field->renamedFrom)
		if (columns == NIL)
			columns = FieldIndexCandidates(source, former);
	return columns != NIL && SqlTypeIsJson(((Field *) linitial(columns))->type->sql);
}

/*
 * Change the requested type to JSON for each field that takes a JSON value to a JSON
 * column, so that the value stays as it is.  By way of the requested type it might not: the
 * string "10115" would be parsed as a number, and an object would get a null for each key
 * that others in its batch have.  The same goes for an inferred array whose column is a
 * string.
 */
static void
KeepJsonValues(const Feed *feed, Schema *requested, const Schema *table, bool evolves)
{
	FieldIndex *source = FieldIndexCreate(feed->source->fields, requested->caseSensitive);
	FieldIndex *target = FieldIndexCreate(table->fields, requested->caseSensitive);

	foreach_ptr(Field, field, requested->fields)
	{
		List *columns = FieldIndexCandidates(target, field->name);
		const DataType *stored = columns != NIL ? ((Field *) linitial(columns))->type : NULL;
		bool keeps;

		if (stored == NULL || !ReadsJson(source, field) || field->format != NULL ||
			field->defaultSql != NULL)
			continue;
		if (SqlTypeIsJson(stored->sql))
			keeps = !SqlTypeIsJson(field->type->sql) || (feed->inferred && evolves);
		else
			keeps =
				feed->inferred && field->type->kind == TYPE_ARRAY && SqlTypeIsString(stored->sql);
		if (!keeps)
			continue;
		field->type =
			CatalogType(SqlTypeOf(getBaseType(stored->sql.oid) == JSONOID ? JSONOID : JSONBOID));
		field->collation = NULL;
		field->collationOid = InvalidOid;
	}
}

/* A column of the feed, with what the request says about it beyond its type. */
static Field *
NeedOf(const Field *column, const Field *requested)
{
	Field *need = CatalogField(column->name, column->type->sql, column->collationOid);

	if (requested == NULL)
		return need;
	if (SqlTypeSame(requested->type->sql, need->type->sql) && !requested->type->serial)
		need->type = requested->type;
	need->nullable = requested->nullable;
	need->defaultSql = requested->defaultSql;
	return need;
}

/*
 * Replace the feed's source by a subquery that conforms it to the request.  A requested
 * column that the source lacks is left out, and so gets the target's default, unless the
 * request gives it a default of its own.
 */
static void
ApplyRequest(Feed *feed, const Schema *requested, OnError onError)
{
	Projection *projection = ProjectionBuild(feed->source, requested, feed->policies, onError);
	List *columns = NIL;
	char *condition;

	foreach_ptr(OutputColumn, column, projection->columns)
	{
		if (column->supply == NULL && column->requested->defaultSql == NULL)
			continue;
		if (column->supply == NULL)
			feed->defaulted = lappend(feed->defaulted, column->field->name);
		else if (SqlTypeIsJson(column->supply->value->type->sql))
			feed->fromJson = lappend(feed->fromJson, column->field->name);
		feed->readsOnlyTable &=
			column->supply != NULL &&
			(column->requested == NULL ||
			 (column->requested->usingSql == NULL && column->requested->computeSql == NULL));
		if (column->requested != NULL && FieldIsComputed(column->requested))
			feed->computed = lappend(feed->computed, unconstify(Field *, column->requested));
		feed->needs = lappend(feed->needs, NeedOf(column->field, column->requested));
		columns = lappend(columns, column);
	}
	projection->columns = columns;
	condition = SelectCondition(projection);

	feed->filters = condition != NULL;
	feed->discarded = projection->removed;
	feed->warnings = projection->warnings;
	feed->source = palloc0(sizeof(RowSource));
	feed->source->sql = psprintf("(%s) requested", FeedRowsSql(projection, condition));
	feed->source->fields = ProjectionFields(projection);
}

/* Does reading the relation involve no view, no foreign table and no row policy? */
static bool
IsPlainTable(Oid relid)
{
	foreach_oid(member, RelationFamily(relid))
		if (get_rel_relkind(member) == RELKIND_VIEW ||
			get_rel_relkind(member) == RELKIND_FOREIGN_TABLE)
			return false;
	return check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

/*
 * A table that release 0.1.0 created has a long JSON key under a numbered name.
 * The key goes on filling that column, unless the number could mean another key.
 */
static void
UseNumberedColumns(Schema *requested, Oid target)
{
	foreach_ptr(Field, field, requested->fields)
	{
		char *first = InferNumberedName(field, 1);
		bool rival;

		if (first == NULL || get_attnum(target, field->name) != InvalidAttrNumber ||
			get_attnum(target, first) == InvalidAttrNumber)
			continue;
		rival = get_attnum(target, InferNumberedName(field, 2)) != InvalidAttrNumber;
		foreach_ptr(Field, other, requested->fields)
			rival |= other != field && StringsSame(InferNumberedName(other, 1), first);
		if (rival)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg(
					"column \"%s\" of %s could hold the key \"%s\", or another that starts alike",
					first, RelationSql(target), (char *) lsecond(field->from)),
				errhint(
					"Rename each such column to the name that infer_schema gives its key; for this key, that is \"%s\".",
					field->name));
		field->name = first;
	}
}

/*
 * Bind the request's document, or return an empty Schema if it has none.  Each call binds
 * it anew, because creating the target may create types that the document names.
 */
Schema *
FeedRequested(const WriteRequest *request)
{
	return request->requested != NULL ? BindRequest(request->target, request->requested)
									  : SchemaMake(NIL);
}

/* The relation or query that the request names. */
RowSource *
FeedOrigin(const WriteRequest *request)
{
	return request->isQuery ? RowSourceOfQuery(request->source)
							: RowSourceOfRelation(request->source);
}

/*
 * Apply the request to the origin. write->table may be NULL: it is not always set for the
 * call that learns how to create or evolve the target.
 */
Feed
FeedOpen(const Write *write, RowSource *origin)
{
	const WriteRequest *request = write->request;
	Schema *requested = FeedRequested(request);
	Feed feed = {.settings = requested->policies,
				 .policies = PolicyResolve(requested, false, request->arguments.policies)};

	feed.policies.dateOrder = write->dateOrder;
	feed.source = origin;
	feed.query = origin->query;
	feed.readsOnlyTable = !request->isQuery && IsPlainTable(feed.source->relation->relid);
	feed.relid = request->isQuery ? InvalidOid : feed.source->relation->relid;
	if (request->requested == NULL)
	{
		foreach_ptr(Field, column, feed.source->fields)
			feed.needs = lappend(feed.needs, NeedOf(column, NULL));
		return feed;
	}
	feed.inferred = InferMadeDocument(requested);
	UseNumberedColumns(requested, write->target->relid);
	if (write->table != NULL)
		KeepJsonValues(&feed, requested, write->table, request->evolve);
	ApplyRequest(&feed, requested, request->arguments.onError);
	return feed;
}
