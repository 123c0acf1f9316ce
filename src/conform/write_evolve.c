/*
 * write_evolve.c
 *		Creating a write's target, or evolving it to hold the source.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/write.h"
#include "migrate/apply.h"
#include "schema/bind.h"
#include "schema/catalog.h"
#include "server/errors.h"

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
	Schema *schema = request->requested != NULL ? BindRequest(request->target, request->requested)
												: SchemaMake(NIL);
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
