/*
 * write.c
 *		Conforming a source to a table, and writing it there.
 *
 * With a request, the rows are conformed twice: to the request, whose fields
 * say how to read the source, and then to the target.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "compat.h"
#include "conform/write.h"
#include "schema/bind.h"
#include "schema/catalog.h"
#include "schema/infer.h"
#include "server/catalogs.h"
#include "server/locks.h"
#include "server/query.h"

/* The source as the target gets to see it. */
typedef struct Feed
{
	const RowSource *origin; /* before the request is applied */
	RowSource *source;
	Policies settings; /* of the request's document */
	RowPolicies policies;
	bool filters; /* it has the column ROW_IS_GOOD */
	bool readsOnlyTable;
	Oid relid;		 /* of that table */
	List *discarded; /* names */
	List *defaulted;
	List *fromJson; /* names of the columns whose values were JSON */
	bool inferred;	/* the request describes only this batch */
	List *needs;	/* the Fields that an evolving target is to hold */
	List *warnings;
} Feed;

/* The rows of a projection, all of them, with a column that tells those to skip. */
static char *
RowsSql(const Projection *projection, const char *condition)
{
	char *list;

	/* A row to skip must get past the domains; INSERT checks the others again. */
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
	return columns != NIL && SqlTypeIsJson(((Field *) linitial(columns))->type->sql);
}

/*
 * A JSON value that goes to a JSON column stays that value.  By way of the
 * requested type it might not: the string "10115" would be parsed as a number,
 * and an object would get a null for each key that others in its batch have.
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
	need->usingSql = requested->usingSql;
	need->from = requested->from;
	return need;
}

/* A column that the source lacks is left to the target's default, unless the request has one. */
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
		feed->needs = lappend(feed->needs, NeedOf(column->field, column->requested));
		columns = lappend(columns, column);
	}
	projection->columns = columns;
	condition = SelectCondition(projection);

	feed->filters = condition != NULL;
	feed->discarded = projection->removed;
	feed->warnings = projection->warnings;
	feed->source = palloc0(sizeof(RowSource));
	feed->source->sql = psprintf("(%s) requested", RowsSql(projection, condition));
	feed->source->fields = ProjectionFields(projection);
}

/* Are its rows all stored here, and under no row policy? */
static bool
IsPlainTable(Oid relid)
{
	foreach_oid(member, RelationFamily(relid))
		if (get_rel_relkind(member) == RELKIND_VIEW ||
			get_rel_relkind(member) == RELKIND_FOREIGN_TABLE)
			return false;
	return check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

/* A foreign key has triggers too. */
static bool
AreDisjoint(Oid source, Oid target)
{
	List *sources = RelationFamily(source);

	foreach_oid(member, RelationFamily(target))
		if (list_member_oid(sources, member) || CatalogsClass(member)->relhastriggers ||
			CatalogsClass(member)->relhasrules)
			return false;
	return true;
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

/* The request's document, bound anew: creating the target may create its types. */
static Schema *
Requested(const WriteRequest *request)
{
	return request->requested != NULL ? BindRequest(request->target, request->requested)
									  : SchemaMake(NIL);
}

/*
 * The target's schema is NULL until it has been created or evolved.  If the feed was opened
 * for that, its origin is given, and is read again under the new column types.
 */
static Feed
OpenFeed(const Write *write, const RowSource *origin)
{
	const WriteRequest *request = write->request;
	Schema *requested = Requested(request);
	Feed feed = {.settings = requested->policies,
				 .policies = PolicyResolve(requested, false, request->arguments.policies)};

	feed.policies.dateOrder = write->dateOrder;
	feed.origin = feed.source = origin != NULL	   ? RowSourceAgain(origin)
								: request->isQuery ? RowSourceOfQuery(request->source)
												   : RowSourceOfRelation(request->source);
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

/* The columns that can be written.  One that only the partition gives is not asked of the source. */
static Schema *
WritableColumns(const Write *write, const Feed *feed, List **constants)
{
	FieldIndex *offered = FieldIndexCreate(feed->source->fields, feed->policies.caseSensitive);
	Schema *schema = SchemaMake(NIL);

	foreach_ptr(Field, column, write->table->fields)
	{
		bool given = FieldIndexCandidates(offered, column->name) != NIL;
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
	return schema;
}

static void
Notify(const Write *write, const char *what, List *names)
{
	if (names != NIL)
		ereport(NOTICE,
				errmsg("writing %s %s: %s", write->target->sql, what, StringsQuoteNames(names)));
}

/* Where a policy leaves a type that INSERT would cast, convert it here, under on_error. */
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

/* Conform the feed to the target, and keep the columns that the INSERT names. */
static void
PrepareRows(Write *write, const Feed *feed)
{
	List *constants = NIL;
	Schema *writable = WritableColumns(write, feed, &constants);
	Projection *projection =
		ProjectionBuild(feed->source, writable, feed->policies, write->request->arguments.onError);
	FieldIndex *index = FieldIndexCreate(write->table->fields, true);
	List *discarded = list_concat_copy(feed->discarded, projection->removed);
	List *columns = NIL;
	List *filled = NIL;
	char *condition;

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
		if (write->request->evolve)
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

	condition = SelectCondition(projection);
	if (feed->filters)
		condition = condition != NULL ? psprintf(ROW_IS_GOOD " AND %s", condition) : ROW_IS_GOOD;
	write->skips = condition != NULL;
	write->readsOnlyTable = feed->readsOnlyTable;
	write->disjoint = feed->readsOnlyTable && write->request->mode == MODE_OVERWRITE &&
					  AreDisjoint(feed->relid, write->target->relid);
	write->rows = RowsSql(projection, condition);
}

/* Statistics are not worth a wait, nor an error for one who may only write. */
static void
Analyze(const NamedRelation *target)
{
	if (get_rel_relkind(target->relid) != RELKIND_FOREIGN_TABLE &&
		object_ownercheck(RelationRelationId, target->relid, GetUserId()) &&
		LockFamilyIfFree(target->relid, ShareUpdateExclusiveLock))
		QueryRunCommands(psprintf("ANALYZE %s", target->sql));
}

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

/* For the two modes that ask: has the target rows already? */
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

WriteResult
WriteRows(const WriteRequest *request)
{
	NamedRelation *found = RelationFindOrLockName(request->target);
	bool exists = OidIsValid(found->relid);
	Write write = {.request = request, .target = found};
	WriteResult result = {0};
	Feed feed = {0};

	write.dateOrder =
		SettingResolve(SETTING_DATE_ORDER, request->dateOrder, &Requested(request)->policies);

	/* A target that will be ignored does not evolve. */
	if (exists && request->evolve && request->mode >= MODE_IGNORE_IF_EXISTS)
	{
		OpenTarget(&write);
		if (TargetIsTaken(&write))
			return result;
	}

	/* The target's strongest lock comes first: the source may be the target. */
	if (exists ? request->evolve : request->requested == NULL)
		feed = OpenFeed(&write, NULL);
	if (!exists || request->evolve)
		WriteCreateOrEvolve(request, Requested(request), found, feed.needs);
	OpenTarget(&write);
	feed = OpenFeed(&write, feed.origin);
	if (TargetIsTaken(&write))
		return result;

	PrepareRows(&write, &feed);
	result = WriteRun(&write);
	if (result.written + result.deleted > 0 &&
		SettingResolve(SETTING_ANALYZE_TABLE, NULL, &feed.settings))
		Analyze(write.target);
	return result;
}
