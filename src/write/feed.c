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

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/select.h"
#include "merge/infer.h"
#include "schema/bind.h"
#include "schema/catalog_columns.h"
#include "write/feed.h"

/*
 * A SELECT of the projection's columns, and of the extra ones, which are SQL.  If rows are
 * skipped, this changes the projection's conversions, so their condition and problems must have
 * been printed.
 */
char *
FeedRowsSql(const Projection *projection, List *extras, bool skips)
{
	/*
	 * The values of a row that is to be skipped may be computed too, and a domain's constraint
	 * must not fail on them.  So convert to the base types.  The condition has been printed
	 * with the domains, and the INSERT checks those of the target again.
	 */
	foreach_ptr(OutputColumn, column, skips ? projection->columns : NIL)
	{
		if (column->conversion == NULL || get_typtype(column->conversion->to.oid) != TYPTYPE_DOMAIN)
			continue;
		column->conversion->to = SqlTypeBase(column->conversion->to);
		column->conversion->toSql = SqlTypeName(column->conversion->to);
	}
	if (projection->columns != NIL)
		extras = lcons(SelectList(projection), extras);
	return psprintf("SELECT %s FROM %s", StringsJoin(extras, ", "), projection->source->sql);
}

/* SQL for the first of these ProblemParts that is not NULL. */
char *
FeedFirstProblem(List *problems)
{
	return psprintf("COALESCE(%s)", StringsJoin(lappend(problems, "NULL::text[]"), ", "));
}

/*
 * A load settles what 1,234 means by looking at a column's values.  Where it has not seen them and
 * the user has stated no decimal mark, let the conversion take only the server's own spelling.
 * "load" is NULL for another write, and "field" if the value is not the source's own.
 */
void
FeedKeepNumbersPlain(const LoadRules *load, Conversion *conversion, const char *field)
{
	if (load != NULL && !load->markIsStated &&
		(field == NULL || !StringsContain(load->profiled, field)))
		conversion->options.numbers = NUMBERS_PLAIN;
}

/* Does the field take its value from JSON, by a path or as a whole column? */
static bool
ReadsJson(FieldIndex *source, const Field *field, NameRule rule)
{
	List *columns = FieldIndexMatches(source, field->name, rule);

	if (field->from != NIL || field->usingSql != NULL || field->computeSql != NULL)
		return field->from != NIL;
	foreach_ptr(char, former, field->renamedFrom)
		if (columns == NIL)
			columns = FieldIndexMatches(source, former, rule);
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
		List *columns = FieldIndexMatches(target, field->name, feed->policies.names);
		const DataType *stored = columns != NIL ? ((Field *) linitial(columns))->type : NULL;
		bool keeps;

		if (stored == NULL || !ReadsJson(source, field, feed->policies.names) ||
			field->format != NIL || field->defaultSql != NULL)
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
 * The columns that tell write.c which rows have failed the request.  It filters them, together
 * with those that fail the target.
 */
static List *
Verdicts(const Projection *projection, const LoadRules *load)
{
	const char *condition = SelectCondition(projection);
	List *problems;

	if (load == NULL)
		return condition != NULL ? list_make1(psprintf("(%s) AS " ROW_IS_GOOD, condition)) : NIL;
	problems = SelectProblems(projection);
	if (load->problem != NULL)
		problems = lappend(
			problems, psprintf("CASE WHEN NOT (%s) THEN %s END", load->condition, load->problem));
	return list_make3(psprintf("(%s AND %s) AS " ROW_IS_GOOD,
							   condition != NULL ? condition : "true",
							   load->condition != NULL ? load->condition : "true"),
					  psprintf("%s AS " ROW_PROBLEM, FeedFirstProblem(problems)),
					  psprintf("COALESCE(%s.*) AS " ROW_SOURCE,
							   quote_identifier(projection->source->relation->name)));
}

/*
 * Replace the feed's source by a subquery that conforms it to the request.  A requested
 * column that the source lacks is left out, and so gets the target's default, unless the
 * request gives it a default of its own.
 */
static void
ApplyRequest(Feed *feed, const Schema *requested, const WriteRequest *request)
{
	Projection *projection =
		ProjectionBuild(feed->source, requested, feed->policies, request->arguments.onError);
	List *columns = NIL;
	List *verdicts;

	foreach_ptr(OutputColumn, column, projection->columns)
	{
		if (column->supply == NULL && column->requested->defaultSql == NULL)
			continue;
		if (column->supply == NULL)
			feed->defaulted = lappend(feed->defaulted, column->field->name);
		else if (SqlTypeIsJson(column->supply->value->type->sql))
			feed->fromJson = lappend(feed->fromJson, column->field->name);
		if (request->load != NULL && column->conversion != NULL)
			column->conversion->options.verbatim =
				column->conversion->options.exact &&
				StringsContain(request->load->inferred, column->field->name);
		if (column->conversion != NULL)
			FeedKeepNumbersPlain(request->load, column->conversion, column->field->name);
		if (column->requested != NULL && FieldIsComputed(column->requested))
			feed->computed = lappend(feed->computed, unconstify(Field *, column->requested));
		feed->needs = lappend(feed->needs, NeedOf(column->field, column->requested));
		columns = lappend(columns, column);
	}
	projection->columns = columns;
	verdicts = Verdicts(projection, request->load);

	feed->filters = verdicts != NIL;
	feed->discarded = projection->removed;
	feed->warnings = projection->warnings;
	feed->source = palloc0(sizeof(RowSource));
	feed->source->sql =
		psprintf("(%s) requested", FeedRowsSql(projection, verdicts, feed->filters));
	feed->source->fields = ProjectionFields(projection);
}

/* The columns of a view that the user may read, as a SELECT list. */
static const char *
ReadableColumns(const RowSource *origin)
{
	List *names = NIL;

	if (origin->relation == NULL ||
		pg_class_aclcheck(origin->relation->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return "*";
	foreach_ptr(Field, column, origin->fields)
		if (pg_attribute_aclcheck(origin->relation->relid,
								  get_attnum(origin->relation->relid, column->name), GetUserId(),
								  ACL_SELECT) == ACLCHECK_OK)
			names = lappend(names, column->name);
	return names != NIL ? StringsQuoteNames(names) : "*";
}

/*
 * The source behind OFFSET 0, if it could be a join.  The planner would push the count of skipped
 * rows into that, where it meets rows that the source leaves out.
 */
static RowSource *
Fenced(RowSource *origin, bool wholeRows)
{
	RowSource *fenced = palloc(sizeof(RowSource));

	*fenced = *origin;
	if (origin->relation == NULL || get_rel_relkind(origin->relation->relid) == RELKIND_VIEW)
		fenced->sql = psprintf("(SELECT %s FROM %s OFFSET 0) %s",
							   wholeRows ? "*" : ReadableColumns(origin), origin->sql,
							   origin->relation != NULL ? quote_identifier(origin->relation->name)
														: "source");
	return fenced;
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
	Schema *requested = request->requested != NULL
							? BindRequest(request->target, request->requested)
							: SchemaMake(NIL);

	if (request->policies != NULL)
		requested->policies = *request->policies;
	return requested;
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

	feed.source = request->arguments.onError == ON_ERROR_SKIP
					  ? Fenced(origin, request->load != NULL)
					  : origin;
	feed.query = origin->query;
	feed.nullIf = requested->nullIf;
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
	ApplyRequest(&feed, requested, request);
	return feed;
}
