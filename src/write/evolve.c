/*
 * evolve.c
 *		Creating a write's target, or evolving it to hold the source.
 *
 * Evolving is a RELAXED migration to a document that is made here, and that has
 * only the fields which need a change.
 *
 * The migration takes its own locks and checks the caller's rights.  If the target is
 * missing, the caller holds the lock on its name, so that no other write creates it
 * meanwhile.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/field_diff.h"
#include "merge/infer.h"
#include "migrate/options.h"
#include "plan/batch.h"
#include "run/migration.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "schema/document_write.h"
#include "server/author.h"
#include "server/errors.h"
#include "types/common.h"
#include "write/evolve.h"

typedef struct Evolution
{
	const NamedRelation *target;
	List *needs; /* the source's columns */
	NameRule names;
	List *fields; /* the result: what to ask of the migration */
} Evolution;

/*
 * A type that holds the column's values and the source's.  Its oid is invalid if the
 * column's type does so already, or if there is no such type.
 */
static SqlType
WiderType(SqlType current, SqlType source)
{
	SqlType item = SqlTypeItem(current);
	SqlType common;
	CommonChoice choice;

	/* A JSON string may have any length. */
	if (SqlTypeIsJson(source) && SqlTypeIsString(item))
		source = SqlTypeOf(item.oid == current.oid ? TEXTOID : TEXTARRAYOID);
	choice = CommonType(current, source, (CommonRule){.invents = true, .keepsKind = true}, &common);
	return choice == COMMON_SECOND || choice == COMMON_THIRD ? common : SqlTypeOf(InvalidOid);
}

/*
 * May the column's type be changed?  A domain would lose its checks, and the server refuses
 * to change the type of an inherited column or of one in a partition key.
 */
static bool
MayWiden(const Evolution *evolution, const Field *column)
{
	return get_typtype(TypeInnermost(column->type)->sql.oid) != TYPTYPE_DOMAIN &&
		   !column->stored->inherited &&
		   !RelationHasInPartitionKey(evolution->target->relid, column->name);
}

/* A struct of the fields that the composite type lacks, at any depth; NULL if it lacks none. */
static DataType *
MissingMembers(const FieldDiff *diff)
{
	List *fields = NIL;
	DataType *type;

	check_stack_depth();
	foreach_ptr(FieldDiff, member, diff->members)
	{
		if (member->actual == NULL)
			fields =
				lappend(fields, CatalogField(member->requested->name, member->requested->type->sql,
											 member->requested->collationOid));
		else if (member->descends && (type = MissingMembers(member)) != NULL)
			fields = lappend(fields, FieldMake(member->actual->name, type));
	}
	if (fields == NIL)
		return NULL;

	/* A struct without a name matches the column's composite type, whatever that is called. */
	type = TypeMakeStruct(fields);
	type->sql = SqlTypeOf(JSONBOID);
	if (diff->actual->type->kind == TYPE_ARRAY)
	{
		type = TypeMakeArray(type);
		type->sql = SqlTypeOf(JSONBOID);
	}
	return type;
}

/* The type that an existing column is to get; NULL if it stays as it is. */
static DataType *
EvolvedType(const Evolution *evolution, const FieldDiff *diff)
{
	SqlType current = diff->actual->type->sql;
	SqlType source = diff->requested->type->sql;
	SqlType wider;

	if (diff->descends)
		return MissingMembers(diff);
	wider = WiderType(current, source);
	if (OidIsValid(wider.oid) && MayWiden(evolution, diff->actual))
		return CatalogType(wider);
	if (!CastIsSafe(CastClassify(source, current)) && !SqlTypeIsString(source) &&
		!SqlTypeIsJson(source) && !SqlTypeIsJson(current))
		ereport(NOTICE, errmsg("column \"%s\" of %s cannot widen from %s to hold every %s",
							   diff->actual->name, evolution->target->sql,
							   TypeSql(diff->actual->type), TypeSql(diff->requested->type)));
	return NULL;
}

/* Only a request that says outright that NULL is allowed takes a NOT NULL away. */
static bool
LosesNotNull(const Schema *table, const FieldDiff *diff)
{
	const TableObject *key = SchemaPrimaryKey(table);

	return diff->requested->nullable == NULLABLE_YES && FieldIsNotNull(diff->actual) &&
		   diff->actual->identity == '\0' && !diff->actual->stored->inherited &&
		   (key == NULL || !StringsContain(key->columns, diff->actual->name));
}

static void
EvolveColumn(Evolution *evolution, const Schema *table, const FieldDiff *diff)
{
	DataType *type = EvolvedType(evolution, diff);
	bool nullable = LosesNotNull(table, diff);
	Field *field;

	if (type == NULL && !nullable)
		return;
	field =
		FieldMake(diff->actual->name, type != NULL ? type : CatalogType(diff->actual->type->sql));
	field->collationOid = get_typcollation(field->type->sql.oid);
	if (nullable)
	{
		field->nullable = NULLABLE_YES;
		ereport(NOTICE, errmsg("column \"%s\" of %s now allows NULL, as requested", field->name,
							   evolution->target->sql));
	}
	evolution->fields = lappend(evolution->fields, field);
}

/*
 * Ask for a column that the target lacks.  The existing rows get the request's default;
 * without one, the column must allow NULL.  "unfed" holds the target's columns that the
 * source does not give, by their loose names.
 */
static void
AddColumn(Evolution *evolution, Field *need, StringMap *unfed)
{
	Field *field = CatalogField(need->name, need->type->sql, need->collationOid);
	const Field *near = StringMapGet(unfed, NameLoose(need->name));

	field->defaultSql = need->defaultSql;
	if (need->defaultSql != NULL)
		field->nullable = need->nullable;
	evolution->fields = lappend(evolution->fields, field);
	if (near != NULL)
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("column \"%s\" is added to %s, which has \"%s\"", need->name,
				   evolution->target->sql, near->name),
			errhint(
				"If they are the same column, request the target's name with \"renamedFrom\"."));
}

/*
 * Work out the fields to ask of the migration.  This runs under ErrorCatch and returns
 * false, so that the rollback releases the lock that reading the target takes.  The
 * migration would otherwise have to upgrade that lock, which invites deadlock.
 */
static bool
FindEvolution(void *arg)
{
	Evolution *evolution = arg;
	Oid relid = evolution->target->relid;
	Schema *table = OidIsValid(relid) ? CatalogSchema(relid) : SchemaMake(NIL);
	List *diffs = DiffFields(table->fields, evolution->needs, evolution->names, NULL);
	StringMap *unfed = StringMapCreate(0);

	foreach_ptr(FieldDiff, diff, diffs)
		if (diff->requested == NULL)
			StringMapAdd(unfed, NameLoose(diff->actual->name), diff->actual);
	foreach_ptr(FieldDiff, diff, diffs)
	{
		if (diff->actual == NULL)
			AddColumn(evolution, diff->requested, unfed);
		else if (diff->requested != NULL)
			EvolveColumn(evolution, table, diff);
	}
	return false;
}

/* Run the migration, and return what it has done, as C strings. */
static List *
Migrate(const NamedRelation *target, Schema *schema, const MigrationOptions *options)
{
	MigrationRequest migration = {target->sql, schema, *options};
	List *changes = NIL;

	AS_AUTHOR(AUTHOR_FEED, MigrationApply(&migration));
	foreach_ptr(Step, step, BatchesSteps(migration.batches))
		foreach_ptr(char, reason,
					step->reasons != NIL ? step->reasons
										 : list_make1(unconstify(char *, step->reason)))
			if (reason != NULL && !StringsContain(changes, reason))
				changes = lappend(changes, reason);
	return changes;
}

static List *
Evolve(Evolution *evolution, const MigrationOptions *options)
{
	ErrorData *error = ErrorCatch(FindEvolution, evolution);
	Schema *schema = SchemaMake(evolution->fields);

	if (error != NULL)
		ReThrowError(error);
	if (evolution->fields == NIL && OidIsValid(evolution->target->relid))
		return NIL;
	schema->caseSensitive = evolution->names == NAMES_EXACT;
	return Migrate(evolution->target, schema, options);
}

/*
 * Make every field of an inferred document nullable.  That all the events of the first
 * batch have a key says nothing about the next batch.
 */
static void
ForgetInferredNotNull(Schema *requested, const NamedRelation *target)
{
	List *names = NIL;

	foreach_ptr(Field, field, requested->fields)
	{
		if (field->nullable == NULLABLE_NO)
			names = lappend(names, field->name);
		field->nullable = NULLABLE_YES;
	}

	/* The migration binds the document again, so the change must be in the document too. */
	requested->document = DocumentWrite(requested);
	if (names != NIL)
		ereport(NOTICE, errmsg("%s is created to evolve, so these inferred columns allow NULL: %s",
							   target->sql, StringsQuoteNames(names)));
}

/*
 * Create the target if it is missing, or else evolve it.  A missing target is created from
 * the request's document if there is one.  Otherwise "needs" lists the Fields that the
 * target must hold.  Return what was done, as C strings.
 */
List *
WriteCreateOrEvolve(const WriteRequest *request, Schema *requested, const NamedRelation *target,
					List *needs)
{
	MigrationOptions options = MigrationOptionsResolve(requested, "RELAXED", "ALTER");
	NameRule names = FieldsDuplicates(needs, false) != NIL
						 ? NAMES_EXACT
						 : PolicyResolve(requested, false, request->arguments.policies).names;

	if (OidIsValid(target->relid) || request->requested == NULL)
		return Evolve(&(Evolution){target, needs, names}, &options);
	if (request->evolve && InferMadeDocument(requested))
		ForgetInferredNotNull(requested, target);
	return Migrate(target, requested, &options);
}

/*
 * Make a conversion of an evolving write exact, where that is called for.  "fromJson" says
 * that the value was JSON before the request converted it, and "inferred" that the request
 * describes only this batch.
 *
 * An evolving write promises that the target holds the source's values.  Where a column
 * could not be widened for them, as a partition key cannot, or where JSON brings a kind of
 * value that the column was not made for, a value that would change is therefore a bad one.
 */
void
WriteGuardEvolved(Conversion *conversion, bool fromJson, bool inferred)
{
	SqlType item = SqlTypeItem(conversion->to);
	SqlType common;

	if (CastIsSafe(CastClassify(conversion->from, conversion->to)))
		return;
	/* Rounding JSON to the nearest float, or an instant to the microsecond, counts as no change. */
	conversion->options.exact = (fromJson || SqlTypeIsJson(conversion->from)) &&
								item.oid != FLOAT4OID && item.oid != FLOAT8OID &&
								item.oid != TIMESTAMPTZOID && !SqlTypeIsJson(item);
	conversion->options.exact |= CommonType(conversion->from, conversion->to,
											(CommonRule){.invents = true}, &common) != COMMON_NONE;
	conversion->options.exact |= conversion->nested != NULL;
	conversion->options.verbatim = conversion->options.exact && inferred;
	if (conversion->options.exact)
		conversion->options.truncate = 0;
}
