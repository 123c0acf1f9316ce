/*
 * reading.c
 *		The request by which a load reads its source.
 *
 * It is the user's own request, with all added that this leaves out: a field for each other column
 * of the feed, under the target's name and type where the target has it, and what proposal.c makes
 * of the values.  Names are paired here once, and written into the request.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "convert/supply.h"
#include "diff/match.h"
#include "load/column_names.h"
#include "load/profile.h"
#include "load/proposal.h"
#include "schema/bind.h"
#include "schema/catalog_columns.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "server/json.h"
#include "compat.h"
#include "load/reading.h"
#include "server/query.h"

/* A column of the feed, and what becomes of it. */
typedef struct Route
{
	const FeedColumn *column;
	Field *field;  /* NULL while there is none */
	bool stated;   /* the user's request has that field */
	bool consumed; /* an expression of the request reads it */
} Route;

typedef struct Reader
{
	const RowSource *source;
	const LoadTarget *target;
	Schema *request; /* the user's, bound */
	NameRule names;
	Profile *profile;
	List *columns;	   /* the Field of each FeedColumn */
	FieldIndex *index; /* of those */
	Route *routes;	   /* in their order */
} Reader;

/*
 * The request, with the policies of a load wherever it states none.  It may be NULL, and needs no
 * fields.
 */
static Jsonb *
WithDefaults(Jsonb *requested)
{
	const JsonbValue *root = requested != NULL ? JsonRoot(requested) : NULL;
	const JsonbValue *policies =
		root != NULL && JsonIsObject(root) ? JsonGet(root, "policies") : NULL;
	JsonBuilder json = {0};

	if ((root != NULL && !JsonIsObject(root) && !JsonIsArray(root)) ||
		(policies != NULL && !JsonIsObject(policies)))
		return requested;

	/* Of two equal keys, jsonb keeps the last. */
	JsonBeginObject(&json, NULL);
	foreach_ptr(JsonMember, member, root != NULL && JsonIsObject(root) ? JsonMembers(root) : NIL)
		JsonAddValue(&json, member->key, &member->value);
	if (root != NULL && JsonIsArray(root))
		JsonAddJsonb(&json, "fields", requested);
	else if (root == NULL || (JsonGet(root, "fields") == NULL && JsonGet(root, "columns") == NULL))
	{
		JsonBeginArray(&json, "fields");
		JsonEndArray(&json);
	}
	JsonBeginObject(&json, "policies");
	JsonAddString(&json, SettingDocumentKey(SETTING_LOSSY_VALUES),
				  SettingValueName(SETTING_LOSSY_VALUES, LOSSY_REJECT));
	JsonAddString(&json, SettingDocumentKey(SETTING_NAME_MATCHING),
				  SettingValueName(SETTING_NAME_MATCHING, MATCHING_LOOSE));
	foreach_ptr(JsonMember, member, policies != NULL ? JsonMembers(policies) : NIL)
		if (member->value.type != jbvNull)
			JsonAddValue(&json, member->key, &member->value);
	JsonEndObject(&json);
	JsonEndObject(&json);
	return JsonFinish(&json);
}

static Route *
RouteOf(const Reader *reader, const Field *column)
{
	return &reader->routes[FieldIndexPosition(reader->index, column)];
}

/* Is the source one JSON column, which the request does not take as a whole? */
static bool
Unfolds(const RowSource *source, const Schema *request)
{
	const Field *column = list_length(source->fields) == 1 ? linitial(source->fields) : NULL;

	if (column == NULL || !SqlTypeIsJson(column->type->sql))
		return false;
	foreach_ptr(Field, field, request->fields)
		if (list_length(field->from) == 1 ||
			(!FieldIsComputed(field) && field->computeSql == NULL && !field->rescue &&
			 (strcmp(field->name, column->name) == 0 ||
			  StringsContain(field->renamedFrom, column->name))))
			return false;
	return true;
}

/* The Fields of the feed's columns that have no field yet, and that no expression reads. */
static List *
OpenColumns(const Reader *reader)
{
	List *open = NIL;

	foreach_ptr(Field, column, reader->columns)
		if (RouteOf(reader, column)->field == NULL && !RouteOf(reader, column)->consumed)
			open = lappend(open, column);
	return open;
}

/* Give the request's own fields their columns. */
static void
RouteStated(Reader *reader)
{
	Scope *scope = ScopeCreate(reader->source->relation, reader->source->fields,
							   reader->request->caseSensitive);
	List *byName = NIL;

	foreach_ptr(Field, field, reader->request->fields)
	{
		const Supply *supply =
			reader->profile->json == NULL && (FieldIsComputed(field) || field->computeSql != NULL)
				? SupplyIfPossible(scope, field)
				: NULL;

		foreach_ptr(Field, read, supply != NULL ? supply->reads : NIL)
			if (FieldIndexExact(reader->index, read->name) != NULL)
				RouteOf(reader, read)->consumed = true;
		foreach_ptr(FeedColumn, column,
					list_length(field->from) == 2 ? reader->profile->columns : NIL)
			if (StringsContain(column->keys, lsecond(field->from)))
				*RouteOf(reader, column->field) = (Route){column, field, true};
		if (field->from == NIL && !field->rescue)
			byName = lappend(byName, field);
	}
	foreach_ptr(FieldPair, pair, MatchFields(reader->columns, byName, reader->names, NULL))
		if (pair->actual != NULL && pair->requested != NULL &&
			RouteOf(reader, pair->actual)->field == NULL)
			*RouteOf(reader, pair->actual) =
				(Route){RouteOf(reader, pair->actual)->column, pair->requested, true};
}

/*
 * Give the open columns a field each: that of a column of the target, or else, if "adds" is set, a
 * new one.
 */
static void
RouteOpen(Reader *reader, bool adds)
{
	StringMap *taken = StringMapCreate(0);
	List *names = NIL;
	List *unfed = NIL;
	FieldIndex *others;

	/* A stated field's former names are the source's, and say nothing about the target. */
	foreach_ptr(Field, field, reader->request->fields)
		names = lappend(names, FieldMake(field->name, NULL));
	foreach_ptr(FieldPair, pair, MatchFields(reader->target->fields, names, reader->names, NULL))
	{
		if (pair->requested == NULL)
			unfed = lappend(unfed, pair->actual);
		else
			StringMapAdd(taken, NameFold(pair->requested->name), pair);
	}
	foreach_ptr(FieldPair, pair, MatchFields(OpenColumns(reader), unfed, reader->names, NULL))
	{
		if (pair->actual == NULL || pair->requested == NULL)
			continue;
		RouteOf(reader, pair->actual)->field =
			FieldMake(pair->requested->name, CatalogType(pair->requested->type->sql));
		StringMapAdd(taken, NameFold(pair->requested->name), pair);
	}

	/*
	 * A name that had to be made up matches its source in no other way than by being made up again.
	 */
	others = FieldIndexCreate(unfed, true);
	foreach_ptr(Field, column, OpenColumns(reader))
	{
		char *name = ColumnNameOf(column, FieldIndexPosition(reader->index, column) + 1,
								  reader->index, taken);
		const Field *stored = FieldIndexExact(others, name);

		if (stored != NULL || adds)
			RouteOf(reader, column)->field =
				FieldMake(name, stored != NULL ? CatalogType(stored->type->sql) : NULL);
		if (stored == NULL && adds &&
			list_length(FieldIndexLookalikes(reader->index, column->name)) > 1)
			ereport(
				WARNING,
				errmsg(
					"column \"%s\" of the source is spelled nearly as another one, and becomes \"%s\"",
					column->name, name),
				errhint("To choose the names, give the fields \"renamedFrom\" or \"from\"."));
	}
}

/*
 * Say in the field which column or key it reads.  A "from" knows one spelling, and would give way
 * to the JSON column if the field had its name.
 */
static void
NameSource(const Reader *reader, const Route *route)
{
	const Field *json = reader->profile->json;
	Field *field = route->field;
	List *values = NIL;

	if (field->usingSql != NULL || field->computeSql != NULL)
		return;
	field->renamedFrom = json == NULL && strcmp(field->name, route->column->field->name) != 0
							 ? list_make1(route->column->field->name)
							 : NIL;
	if (json == NULL)
		return;
	field->from = list_make2(json->name, linitial(route->column->keys));
	if (list_length(route->column->keys) == 1 &&
		strcmp(NameLoose(field->name), NameLoose(json->name)) != 0)
		return;
	foreach_ptr(char, key, route->column->keys)
		values =
			lappend(values, psprintf("%s::jsonb -> %s", FieldSql(json), quote_literal_cstr(key)));
	field->from = NIL;
	field->computeSql = psprintf("NULLIF(COALESCE(%s), 'null')", StringsJoin(values, ", "));
}

/* Has the session's user chosen the mark?  POINT is also the default, which settles nothing. */
static bool
SessionStatesMark(void)
{
	return QueryRun(
			   "SELECT FROM pg_settings WHERE name = 'reconcile.decimal_mark' AND source <> 'default'")
			   .processed > 0;
}

/*
 * Complete each field from its column's values, and return the conventions by which they are read.
 */
static Conventions
Propose(const Reader *reader)
{
	const Policies *policies = &reader->request->policies;
	Conventions conventions = {SettingResolve(SETTING_DATE_ORDER, NULL, policies),
							   SettingResolve(SETTING_DECIMAL_MARK, NULL, policies),
							   policies->given[SETTING_DECIMAL_MARK] || SessionStatesMark()};
	List *proposals = NIL;

	foreach_ptr(Field, column, reader->columns)
	{
		Route *route = RouteOf(reader, column);
		Field *field = route->field;
		Proposal *proposal = palloc(sizeof(Proposal));

		/* A key that has only been null gets its column when a value shows the type. */
		if (field != NULL && field->type == NULL && route->column->keys != NIL &&
			route->column->cells->count == 0)
			route->field = field = NULL;
		if (field == NULL || field->usingSql != NULL || field->computeSql != NULL)
			continue;
		if (route->column->cells == NULL && !route->stated &&
			(field->type == NULL || reader->target->mayChange))
			field->type = CatalogType(SqlTypeBase(column->type->sql));
		*proposal = (Proposal){field, route->column->cells, route->column->keys != NIL,
							   !route->stated && field->type != NULL && reader->target->mayChange,
							   StringsContain(reader->target->keys, field->name)};
		if (proposal->cells != NULL)
			proposals = lappend(proposals, proposal);
	}
	ProposalChooseMark(proposals, &conventions);
	foreach_ptr(Proposal, proposal, proposals)
		ProposalComplete(proposal, &conventions);
	return conventions;
}

/* The request's policies, with the date order and decimal mark that the fields rely on. */
static Jsonb *
FinalPolicies(const Schema *request, const Conventions *conventions)
{
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	foreach_ptr(JsonMember, member, JsonMembers(JsonRoot(request->policiesJson)))
		JsonAddValue(&json, member->key, &member->value);
	if (conventions->order != DATES_SESSION)
		JsonAddString(&json, SettingDocumentKey(SETTING_DATE_ORDER),
					  SettingValueName(SETTING_DATE_ORDER, conventions->order));
	if (conventions->markIsStated || conventions->mark == DECIMAL_COMMA)
		JsonAddString(&json, SettingDocumentKey(SETTING_DECIMAL_MARK),
					  SettingValueName(SETTING_DECIMAL_MARK, conventions->mark));
	JsonEndObject(&json);
	return JsonFinish(&json);
}

/*
 * Put the fields together.  A request that lists all of them keeps its order, and otherwise they
 * have the source's.
 */
static void
Assemble(const Reader *reader, Reading *reading)
{
	Schema *request = reader->request;
	FieldIndex *stored = FieldIndexCreate(reader->target->fields, reader->names == NAMES_EXACT);
	List *fields = NIL;

	foreach_ptr(Field, column, reader->columns)
	{
		const Route *route = RouteOf(reader, column);

		if (route->field == NULL)
			continue;
		NameSource(reader, route);
		fields = lappend(fields, route->field);
		if (!route->stated)
			reading->inferred = lappend(reading->inferred, route->field->name);
	}
	foreach_ptr(Field, field, list_concat_copy(fields, request->fields))
		reading->meetsTarget |= (list_member_ptr(fields, field) || FieldIsComputed(field) ||
								 field->computeSql != NULL) &&
								FieldIndexMatches(stored, field->name, reader->names) != NIL;
	if (reading->inferred != NIL)
		request->fields = list_concat_unique_ptr(fields, request->fields);
	request->caseSensitive |= FieldsNeedCase(request->fields);
	reading->hasFields = request->fields != NIL;
	reading->document = DocumentWriteWithinLimits(request);
}

/*
 * The condition that nothing is left of an object when its known keys are taken away.  That
 * rejects a row that is no object, and one with a key that has come since the source was profiled.
 * With "strict", only a key that has a field is known.
 */
static void
RequireKnownKeys(const Reader *reader, bool strict, Reading *reading)
{
	const Field *json = reader->profile->json;
	List *keys = NIL;

	foreach_ptr(FeedColumn, column, reader->profile->columns)
		foreach_ptr(char, key,
					!strict || RouteOf(reader, column->field)->field != NULL ? column->keys : NIL)
			keys = lappend(keys, quote_literal_cstr(key));
	reading->condition = psprintf(
		"CASE WHEN jsonb_typeof(%s::jsonb) = 'object' THEN %s::jsonb - ARRAY[%s]::text[] = '{}' ELSE false END",
		FieldSql(json), FieldSql(json), StringsJoin(keys, ", "));
	reading->problem = psprintf(
		"ARRAY[%s, %s::text, '%s', 'the value is no object, or has a key that no field reads']",
		quote_literal_cstr(json->name), FieldSql(json),
		unpack_sql_state(ERRCODE_INVALID_PARAMETER_VALUE));
}

static void
NotifyOfUnreadKeys(const Reader *reader)
{
	List *keys = NIL;

	foreach_ptr(Field, column, OpenColumns(reader))
		keys = list_concat(keys, RouteOf(reader, column)->column->keys);
	if (keys != NIL)
		ereport(NOTICE,
				errmsg("the load discards these keys of the source: %s", StringsQuoteNames(keys)));
}

/*
 * Look at every row of the source, and make the request.  The user's may be NULL.  If that has a
 * field with "rescue", no column is added for what it does not list; and if its column policy does
 * not keep extra columns, that policy decides.
 */
Reading
ReadingOf(const RowSource *source, Jsonb *requested, const LoadTarget *target)
{
	Schema *request = BindRequest(source->sql, WithDefaults(requested));
	RowPolicies policies = PolicyResolve(request, false, (char *[]){NULL, NULL, NULL});
	bool rescues = SchemaRescue(request) != NULL;
	Verdict extras = request->policies.given[SETTING_OUTPUT_COLUMN_POLICY] && !rescues
						 ? PolicyForExtra(&policies)
						 : VERDICT_LEAVE;
	Reader reader = {
		source, target, request, policies.names,
		ProfileSource(source, Unfolds(source, request), policies.names == NAMES_LOOSE)};
	Reading reading = {.rows = reader.profile->rows};
	Conventions conventions;

	reader.routes = palloc0(list_length(reader.profile->columns) * sizeof(Route));
	foreach_ptr(FeedColumn, column, reader.profile->columns)
	{
		reader.routes[foreach_current_index(column)].column = column;
		reader.columns = lappend(reader.columns, column->field);
	}
	reader.index = FieldIndexCreate(reader.columns, true);
	RouteStated(&reader);
	if (extras == VERDICT_LEAVE)
		RouteOpen(&reader, !rescues);
	else if (extras == VERDICT_CONFORM)
		NotifyOfUnreadKeys(&reader);
	conventions = Propose(&reader);
	request->policiesJson = FinalPolicies(request, &conventions);
	Assemble(&reader, &reading);
	if (reader.profile->json != NULL && !rescues)
		RequireKnownKeys(&reader, extras == VERDICT_ERROR, &reading);
	return reading;
}
