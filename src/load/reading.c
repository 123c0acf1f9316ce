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

#include "compat.h"
#include "convert/supply.h"
#include "diff/match.h"
#include "load/column_names.h"
#include "load/profile.h"
#include "load/proposal.h"
#include "load/reading.h"
#include "schema/bind.h"
#include "schema/catalog_columns.h"
#include "schema/document_write.h"
#include "server/json.h"
#include "server/query.h"

/* Loose matching passes over these, although "Discount %" may not be "Discount $". */
#define SYMBOLS "$%#+&@<>="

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
	DocumentWritePolicy(&json, SETTING_LOSSY_VALUES, LOSSY_REJECT);
	DocumentWritePolicy(&json, SETTING_NAME_MATCHING, MATCHING_LOOSE);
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

/* SQL for the first of these keys that the JSON column has. */
static char *
FirstKeySql(const Field *json, List *keys)
{
	List *values = NIL;

	foreach_ptr(char, key, keys)
		values =
			lappend(values, psprintf("%s::jsonb -> %s", FieldSql(json), quote_literal_cstr(key)));
	return psprintf("NULLIF(COALESCE(%s), 'null')", StringsJoin(values, ", "));
}

/* Has the column one of these keys, or else, if "loosely" is set, another spelling of one? */
static bool
HasKey(const FeedColumn *column, List *keys, bool loosely)
{
	foreach_ptr(char, key, keys)
		foreach_ptr(char, spelling, column->keys)
			if (strcmp(key, spelling) == 0 || (loosely && NameLoose(key)[0] != '\0' &&
											   strcmp(NameLoose(key), NameLoose(spelling)) == 0))
				return true;
	return false;
}

/* A user's expression reads only the keys that it names, so fail if one has another spelling. */
static void
RequireSpellings(const Reader *reader, const Field *field, List *keys)
{
	foreach_ptr(FeedColumn, column, reader->profile->columns)
		foreach_ptr(char, key,
					HasKey(column, keys, reader->names == NAMES_LOOSE) ? column->keys : NIL)
			if (!StringsContain(keys, key) &&
				list_length(FieldIndexLookalikes(reader->index, key)) <= 1)
				ereport(
					ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
					errmsg(
						"the source has the key \"%s\", and field \"%s\" reads only another spelling of it",
						key, field->name),
					errhint("Give the field a \"compute\" that reads both, with COALESCE."));
}

/*
 * Give a column to a field that reads keys of the JSON by a "from", or by the "compute" that
 * NameSource writes.  It then reads this batch's spellings too.
 */
static void
RouteKeys(Reader *reader, Field *field, List *keys, bool loosely)
{
	foreach_ptr(FeedColumn, column, reader->profile->columns)
	{
		Route *route = RouteOf(reader, column->field);

		if (!HasKey(column, keys, loosely))
			continue;
		if (route->field != NULL)
		{
			RequireSpellings(reader, field, keys);
			return;
		}
		*route = (Route){column, field, true};
		field->computeSql = NULL;
		return;
	}
	if (!loosely && reader->names == NAMES_LOOSE)
		RouteKeys(reader, field, keys, true);
}

/*
 * Note what the field's "from" or expression reads.  Return whether the field may also go by name.
 */
static bool
RouteSupply(Reader *reader, Field *field, const Supply *supply)
{
	const Field *json = reader->profile->json;
	List *keys = NIL;

	/* An expression may also read the whole row, or tableoid. */
	foreach_ptr(Field, read, json == NULL ? supply->reads : NIL)
		if (FieldIndexExact(reader->index, read->name) != NULL)
			RouteOf(reader, read)->consumed = true;
	foreach_ptr(List, path, json != NULL ? supply->paths : NIL)
		if (list_length(path) == 2)
			keys = lappend(keys, lsecond(path));
	if (keys != NIL &&
		(field->from != NIL || StringsSame(field->computeSql, FirstKeySql(json, keys))))
	{
		RouteKeys(reader, field, keys, false);
		return false;
	}
	RequireSpellings(reader, field, keys);
	return true;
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
		const Supply *supply = FieldIsComputed(field) || field->computeSql != NULL
								   ? SupplyIfPossible(scope, field)
								   : NULL;

		if ((supply == NULL || RouteSupply(reader, field, supply)) && field->from == NIL &&
			!field->rescue)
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
			StringMapAdd(taken, NameFold(pair->requested->name), pair->requested->name);
	}
	foreach_ptr(FieldPair, pair, MatchFields(OpenColumns(reader), unfed, reader->names, NULL))
	{
		if (pair->actual == NULL || pair->requested == NULL)
			continue;
		RouteOf(reader, pair->actual)->field =
			FieldMake(pair->requested->name, CatalogType(pair->requested->type->sql));
		if (strpbrk(pair->actual->name, SYMBOLS) != NULL &&
			strcmp(pair->actual->name, pair->requested->name) != 0)
			ereport(NOTICE, errmsg("column \"%s\" of the source goes to \"%s\"", pair->actual->name,
								   pair->requested->name));
		StringMapAdd(taken, NameFold(pair->requested->name), pair->requested->name);
	}

	/*
	 * An earlier load may have given a column a made-up name, such as a shortened one, that does
	 * not match the source's.  Making the name up again finds that column.
	 */
	others = FieldIndexCreate(unfed, true);
	foreach_ptr(Field, column, OpenColumns(reader))
	{
		char *name = ColumnNameOf(column, reader->index, taken);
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
	field->from = NIL;
	field->computeSql = FirstKeySql(json, route->column->keys);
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
Propose(const Reader *reader, LoadRules *rules)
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
		if (proposal->cells == NULL)
			continue;
		proposals = lappend(proposals, proposal);
		rules->profiled = lappend(rules->profiled, field->name);
	}
	rules->markIsStated = conventions.markIsStated;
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
		DocumentWritePolicy(&json, SETTING_DATE_ORDER, conventions->order);
	if (conventions->markIsStated || conventions->mark == DECIMAL_COMMA)
		DocumentWritePolicy(&json, SETTING_DECIMAL_MARK, conventions->mark);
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
			reading->rules.inferred = lappend(reading->rules.inferred, route->field->name);
	}
	foreach_ptr(Field, field, list_concat_copy(fields, request->fields))
		reading->meetsTarget |= (list_member_ptr(fields, field) || FieldIsComputed(field) ||
								 field->computeSql != NULL) &&
								FieldIndexMatches(stored, field->name, reader->names) != NIL;
	if (reading->rules.inferred != NIL)
		request->fields = list_concat_unique_ptr(fields, request->fields);
	request->caseSensitive |= FieldsNeedCase(request->fields);
	reading->hasFields = request->fields != NIL;
	reading->document = DocumentWriteWithinLimits(request);
}

/*
 * The condition that nothing is left of an object when its known keys are taken away.  That rejects
 * a row that is no object, and one with a key that has come since the source was profiled.  With
 * "strict", only a key that has a field is known.  A field with "rescue" takes all that is left.
 */
static void
RequireKnownKeys(const Reader *reader, bool strict, Reading *reading)
{
	const Field *json = reader->profile->json;
	bool rescues = SchemaRescue(reader->request) != NULL;
	const char *condition = "true";
	List *keys = NIL;

	foreach_ptr(FeedColumn, column, reader->profile->columns)
		foreach_ptr(char, key,
					!strict || RouteOf(reader, column->field)->field != NULL ? column->keys : NIL)
			keys = lappend(keys, quote_literal_cstr(key));

	/* Of a key that json has twice, only one value would be read. */
	if (SqlTypeBase(json->type->sql).oid == JSONOID)
		condition =
			psprintf("(SELECT count(*) = count(DISTINCT key) FROM json_object_keys(%s) key)",
					 FieldSql(json));
	if (!rescues)
		condition = psprintf("%s AND %s::jsonb - ARRAY[%s]::text[] = '{}'", condition,
							 FieldSql(json), StringsJoin(keys, ", "));
	reading->rules.condition =
		psprintf("CASE WHEN jsonb_typeof(%s::jsonb) = 'object' THEN %s ELSE %s END", FieldSql(json),
				 condition, rescues ? "true" : "false");
	reading->rules.problem = psprintf(
		"ARRAY[%s, %s::text, '%s', 'the value is no object, or has a key twice or one that no field reads']",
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
	Reader reader = {source, target, request, policies.names,
					 ProfileSource(source, Unfolds(source, request), policies.names == NAMES_LOOSE,
								   request->fields)};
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
	else if (request->fields == NIL)
		RouteOpen(&reader, target->fields == NIL);
	if (extras == VERDICT_CONFORM)
		NotifyOfUnreadKeys(&reader);
	conventions = Propose(&reader, &reading.rules);
	request->policiesJson = FinalPolicies(request, &conventions);
	Assemble(&reader, &reading);
	if (reader.profile->json != NULL)
		RequireKnownKeys(&reader, extras == VERDICT_ERROR, &reading);
	return reading;
}
