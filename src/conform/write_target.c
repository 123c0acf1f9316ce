/*
 * write_target.c
 *		Getting a write's target ready: creating, evolving and locking it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/write.h"
#include "migrate/apply.h"
#include "schema/bind.h"
#include "schema/catalog.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/query.h"

/* The target's column, widened to hold the source's; NULL if it stays as it is. */
static Field *
Widened(const FieldDiff *diff)
{
	SqlType current = diff->actual->type->sql;
	SqlType common;
	SqlType item;

	/* A domain would lose its checks, and jsonb or time their operators. */
	if (get_typtype(TypeInnermost(diff->actual->type)->sql.oid) == TYPTYPE_DOMAIN ||
		!CastCommonType(current, diff->requested->type->sql, &common) ||
		CastIsSafe(CastClassify(common, current)))
		return NULL;
	item = OidIsValid(SqlTypeElement(common).oid) ? SqlTypeElement(common) : common;
	if (SqlTypeIsString(item) ? SqlTypeCharLength(item) < 0
							  : !SqlTypeIsNumber(item) && common.oid != current.oid)
		return NULL;
	return CatalogField(diff->actual->name, common, InvalidOid);
}

/* What the target needs to hold the source's columns. */
static List *
EvolvedFields(const NamedRelation *target, List *fields, bool caseSensitive)
{
	List *evolved = NIL;

	foreach_ptr(FieldDiff, diff,
				DiffFields(OidIsValid(target->relid) ? CatalogColumns(target->relid)->fields : NIL,
						   fields, caseSensitive, NULL))
	{
		Field *field = NULL;

		if (diff->actual == NULL)
			field = CatalogField(diff->requested->name, diff->requested->type->sql,
								 diff->requested->collationOid);
		else if (diff->requested != NULL)
			field = Widened(diff);
		if (field != NULL)
			evolved = lappend(evolved, field);
		else if (diff->requested != NULL &&
				 !CastIsSafe(CastClassify(diff->requested->type->sql, diff->actual->type->sql)) &&
				 !SqlTypeIsString(diff->requested->type->sql) &&
				 !SqlTypeIsJson(diff->requested->type->sql))
			ereport(NOTICE, errmsg("column \"%s\" of %s cannot widen from %s to hold every %s",
								   diff->actual->name, target->sql, TypeSql(diff->actual->type),
								   TypeSql(diff->requested->type)));
	}
	return evolved;
}

typedef struct Evolution
{
	const NamedRelation *target;
	Schema *schema;
} Evolution;

/* The lock that reading takes is given back, so that the migration need not upgrade it. */
static bool
FindEvolution(void *arg)
{
	Evolution *evolution = arg;

	evolution->schema->fields = EvolvedFields(evolution->target, evolution->schema->fields,
											  evolution->schema->caseSensitive);
	return false;
}

/* Create the target as requested or, from the source's fields, create or evolve it. */
void
WriteCreateOrEvolve(const WriteRequest *request, const NamedRelation *target, List *fields)
{
	Schema *schema =
		request->requested != NULL ? BindDocument(request->requested) : SchemaMake(NIL);
	MigrationOptions options = MigrationOptionsResolve(schema, "RELAXED", "ALTER");

	if (OidIsValid(target->relid) || request->requested == NULL)
	{
		Evolution evolution = {target, SchemaMake(fields)};
		ErrorData *error;

		evolution.schema->caseSensitive =
			schema->caseSensitive || FieldsDuplicates(fields, false) != NIL;
		error = ErrorCatch(FindEvolution, &evolution);
		if (error != NULL)
			ReThrowError(error);
		schema = evolution.schema;
		if (schema->fields == NIL && OidIsValid(target->relid))
			return;
	}
	MigrationApply(target->sql, schema, &options);
}

/* Deleting must not reach other rows than the target's own. */
static void
CheckOverwrite(const NamedRelation *target)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot overwrite %s above READ COMMITTED", target->sql),
				errdetail("Rows that were committed after the transaction's snapshot would stay."),
				errhint("Use BEGIN ISOLATION LEVEL READ COMMITTED."));

	foreach_oid(member, get_rel_relkind(target->relid) == RELKIND_PARTITIONED_TABLE
							? RelationFamily(target->relid)
							: list_make1_oid(target->relid))
	{
		foreach_ptr(FormData_pg_depend, dependent,
					CatalogsDependents(RelationRelationId, member, ANY_SUBOBJECT))
		{
			Form_pg_constraint form;

			if (dependent->classid != ConstraintRelationId)
				continue;
			form = CatalogsConstraint(dependent->objid);
			if (form->confrelid == member && form->confdeltype != FKCONSTR_ACTION_NOACTION &&
				form->confdeltype != FKCONSTR_ACTION_RESTRICT)
				ereport(
					ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg(
						"cannot overwrite %s: %s would delete or change the rows that refer to it",
						target->sql, CatalogsDescribe(ConstraintRelationId, form->oid)),
					errhint("Use the mode UPDATE."));
		}
	}
}

/* Nobody may lock the table through us who could not do so without. */
static void
CheckTarget(const NamedRelation *target, OutputMode mode)
{
	char relkind = get_rel_relkind(target->relid);
	bool inserts = pg_class_aclcheck(target->relid, GetUserId(), ACL_INSERT) == ACLCHECK_OK ||
				   pg_attribute_aclcheck_all(target->relid, GetUserId(), ACL_INSERT, ACLMASK_ANY) ==
					   ACLCHECK_OK;

	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE &&
		relkind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot write %s, which is not a table", target->sql),
				errhint("Name a table or a foreign table."));
	if (!inserts || (mode == MODE_OVERWRITE &&
					 pg_class_aclcheck(target->relid, GetUserId(), ACL_DELETE) != ACLCHECK_OK))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", target->sql),
				errhint("Writing needs the privilege INSERT, and overwriting also DELETE."));
}

/*
 * Overwriting keeps out other writers, but no readers.  Two writes that ask
 * whether the target has rows take turns, so that only one finds it empty.
 */
NamedRelation *
WriteLockTarget(const WriteRequest *request)
{
	NamedRelation *target = RelationFind(request->target, NoLock, false);

	CheckTarget(target, request->mode);
	if (request->mode >= MODE_IGNORE_IF_EXISTS)
		RelationLockName(target);
	target = RelationFind(
		request->target, request->mode == MODE_OVERWRITE ? ExclusiveLock : RowExclusiveLock, false);
	CheckTarget(target, request->mode);
	if (request->mode != MODE_OVERWRITE)
		return target;

	/* A partition can be written directly too. */
	if (get_rel_relkind(target->relid) == RELKIND_PARTITIONED_TABLE)
		find_all_inheritors(target->relid, ExclusiveLock, NULL);
	CheckOverwrite(target);
	return target;
}

/* A value that its column could not hold exactly would name another partition. */
static char *
PartitionLiteral(const Field *column, const char *value)
{
	SqlType type = SqlTypeBase(column->type->sql);
	bool isnull = false;

	AT_PLACE(
		psprintf("invalid \"partition\" value for column \"%s\"", column->name), NULL,
		ValueCastApply(ValueCastCreate(SqlTypeOf(TEXTOID), type, &(ValueOptions){.exact = true}),
					   CStringGetTextDatum(value), &isnull));
	if (isnull)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the \"partition\" value for column \"%s\" is blank", column->name),
				errhint("For the rows where it is NULL, write JSON null."));
	return psprintf("%s::%s", quote_literal_cstr(value), SqlTypeName(type));
}

/* The PartitionValues of an argument such as {"day": "2026-01-01"}, which may be NULL. */
List *
WritePartition(const Schema *table, Jsonb *partition)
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
		PartitionValue *value = palloc(sizeof(PartitionValue));

		value->column = FieldIndexFind(index, member->key);
		if (value->column == NULL || value->column->generatedSql != NULL)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg(
					"\"partition\" names \"%s\", which is not a column of %s that can be written",
					member->key, RelationSql(table->relid)),
				errhint("Use the target's column names."));
		foreach_ptr(PartitionValue, other, values)
			if (other->column == value->column)
				ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("\"partition\" names column \"%s\" twice", value->column->name),
						errhint("Keep one of the two."));
		value->sql = member->value.type != jbvNull
						 ? PartitionLiteral(value->column, JsonText(&member->value))
						 : NULL;
		values = lappend(values, value);
	}
	return values;
}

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

/* The partition's rows, as after FROM. */
char *
WriteTargetRows(const NamedRelation *target, List *partition)
{
	return psprintf("%s target WHERE %s", RelationOwnRows(target->relid),
					WritePartitionCondition(partition, "target"));
}

bool
WriteTargetHasRows(const NamedRelation *target, List *partition)
{
	return QueryRunFresh(psprintf("SELECT FROM %s LIMIT 1", WriteTargetRows(target, partition)))
			   .processed > 0;
}
