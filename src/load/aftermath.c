/*
 * aftermath.c
 *		What a load does when its rows are written: it stores the rejects, and moves the sequences.
 *
 * The target is locked for writing.  All runs with the caller's rights.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "load/aftermath.h"
#include "run/migration.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "server/query.h"
#include "server/role.h"

/* The table for the target's rejects, which is created if it is missing. */
static char *
RejectsTable(const NamedRelation *target)
{
	static const char *const texts[] = {"path", "value", "sqlstate", "message"};
	char *name = psprintf("%s_rejects", target->name);
	Schema *schema =
		SchemaMake(list_make1(CatalogField("source_row", SqlTypeOf(JSONBOID), InvalidOid)));
	Oid owner = RoleOwning(target->relid);
	NamedRelation *table;

	if (strlen(name) >= NAMEDATALEN)
		ereport(
			ERROR, errcode(ERRCODE_NAME_TOO_LONG),
			errmsg("the load has rejected rows, and the name \"%s\" is too long for their table",
				   name),
			errhint("Give the target a name of at most %d bytes.",
					NAMEDATALEN - (int) sizeof("_rejects")));
	table = RelationFindOrLockName(NameQualify(target->namespace, name));
	if (OidIsValid(table->relid))
		return table->sql;
	for (size_t i = 0; i < lengthof(texts); i++)
		schema->fields = lappend(
			schema->fields, CatalogField(texts[i], SqlTypeOf(TEXTOID), get_typcollation(TEXTOID)));
	schema->fields =
		lappend(schema->fields, CatalogField("loaded_at", SqlTypeOf(TIMESTAMPTZOID), InvalidOid));
	MigrationApply(&(MigrationRequest){table->sql, schema,
									   MigrationOptionsResolve(schema, "RELAXED", "ALTER")});

	/* An administrator's load must not leave a table that the target's owner cannot write to. */
	if (owner != GetUserId() && member_can_set_role(GetUserId(), owner) &&
		(superuser() ||
		 object_aclcheck(NamespaceRelationId, target->namespace, owner, ACL_CREATE) == ACLCHECK_OK))
		QueryRunCommands(psprintf("ALTER TABLE %s OWNER TO %s", table->sql, RoleSql(owner)));
	return table->sql;
}

void
AftermathStoreRejects(const NamedRelation *target, const Rejects *rejects)
{
	char *table = RejectsTable(target);

	QueryRunOver(
		psprintf(
			"INSERT INTO %s (source_row, path, value, sqlstate, message, loaded_at) SELECT *, statement_timestamp() FROM " SPOOL_TABLE,
			table),
		SpoolAsTable(rejects->spool));
	ereport(NOTICE, errmsg_plural("%lld rejected row is in %s", "%lld rejected rows are in %s",
								  (unsigned long) RejectsCount(rejects),
								  (long long) RejectsCount(rejects), table));
}

/* Move a sequence past the column's values, within its bounds, and never back. */
static void
MoveSequence(const NamedRelation *target, const Field *column)
{
	Oid sequence = column->stored->sequenceOid;

	if (pg_class_aclmask(sequence, GetUserId(), ACL_SELECT | ACL_UPDATE, ACLMASK_ALL) !=
			(ACL_SELECT | ACL_UPDATE) ||
		pg_class_aclcheck(target->relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
	{
		ereport(
			WARNING,
			errmsg("sequence %s may be behind the values that were loaded into column \"%s\"",
				   RelationSql(sequence), column->name),
			errhint("Moving it needs SELECT on the table, and SELECT and UPDATE on the sequence."));
		return;
	}
	QueryRun(psprintf(
		"SELECT setval(seqrelid, LEAST(GREATEST(edge, seqmin), seqmax)::bigint) FROM %s state, pg_sequence, LATERAL (SELECT CASE WHEN seqincrement > 0 THEN high ELSE low END::numeric AS edge FROM (SELECT max(%s) AS high, min(%s) AS low FROM %s) loaded) edges WHERE seqrelid = %u AND (edge - last_value) * seqincrement >= 0",
		RelationSql(sequence), FieldSql(column), FieldSql(column), target->sql, sequence));
}

/* Move the sequences of these columns.  A rollback does not undo that, so it comes last. */
void
AftermathMoveSequences(const NamedRelation *target, List *columns)
{
	foreach_ptr(Field, column, CatalogSchema(target->relid)->fields)
		if (OidIsValid(column->stored->sequenceOid) && StringsContain(columns, column->name))
			MoveSequence(target, column);
}
