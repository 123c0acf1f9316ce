/*
 * shadow.c
 *		The two helpers of an online rewrite: the shadow, which gets the new rows, and the log of keys.
 *
 * The shadow's rows are laid out as the migrated table's will be, dropped columns included, so that the two can
 * trade files.  Both helpers belong to the table's owner, and are dropped with the table.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_index.h"
#include "catalog/pg_proc.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "migrate/objects/storage.h"
#include "online/capture.h"
#include "online/shadow.h"
#include "plan/print.h"
#include "schema/catalog.h"
#include "schema/catalog_objects.h"
#include "server/catalogs.h"
#include "server/query.h"
#include "server/session.h"
#include "types/collation.h"

/*
 * Work as the table's owner, since the helpers are that role's, and so is any code on them.  Row security
 * hides no row from the owner then, even if it is forced.  RoleRestore ends this.
 */
RoleSwitch
ShadowBecomeOwner(Oid relid)
{
	RoleSwitch saved = RoleBecome(
		RoleOwning(relid), namespace_search_path[0] != '\0' ? namespace_search_path : "pg_catalog");
	Oid owner;
	int context;

	GetUserIdAndSecContext(&owner, &context);
	SetUserIdAndSecContext(owner, context | SECURITY_NOFORCE_RLS);
	SessionSet("row_security", "off");
	SessionSet("default_tablespace", "");
	return saved;
}

/* The OID of the table's shadow or log; InvalidOid if it has none. */
Oid
ShadowFind(Oid relid, const char *purpose)
{
	foreach_ptr(FormData_pg_depend, dependent, CatalogsDependents(RelationRelationId, relid, 0))
		if (dependent->classid == RelationRelationId && dependent->deptype == DEPENDENCY_AUTO &&
			CatalogsClass(dependent->objid)->relrewrite == relid &&
			strcmp(get_rel_name(dependent->objid), MappingHelperName(relid, purpose)) == 0)
			return dependent->objid;
	return InvalidOid;
}

static char *
ColumnType(const Field *field)
{
	return psprintf("%s %s%s", quote_identifier(field->name), TypeSql(field->type),
					CollationClause(field->collationOid, field->type->sql));
}

/* The statements that create a helper, with the table's persistence and tablespace.  A publication of all tables wants a replica identity. */
static char *
CreateSql(Oid relid, const char *name, List *columns, const char *with)
{
	Form_pg_class form = CatalogsClass(relid);

	return psprintf(
		"CREATE %sTABLE %s (%s) USING heap%s%s;\nALTER TABLE %s REPLICA IDENTITY FULL",
		form->relpersistence == RELPERSISTENCE_UNLOGGED ? "UNLOGGED " : "", name,
		StringsJoin(columns, ", "), with,
		OidIsValid(form->reltablespace)
			? psprintf(" TABLESPACE %s", quote_identifier(get_tablespace_name(form->reltablespace)))
			: "",
		name);
}

/* A column that the Mapping has no value for gets it from its default or its generation, as in ADD COLUMN. */
static char *
ColumnSql(const Field *field, bool added)
{
	return psprintf("%s%s%s", ColumnType(field),
					added && field->generatedSql != NULL
						? psprintf(" GENERATED ALWAYS AS (%s) STORED", field->generatedSql)
					: added && field->defaultSql != NULL
						? psprintf(" DEFAULT %s", field->defaultSql)
						: "",
					FieldIsNotNull(field) ? " NOT NULL" : "");
}

/*
 * The statements that make a shadow for the table, which has just been migrated while it was empty.  Before
 * that, it had so many columns, and the rows were known to satisfy the constraints with these OIDs.
 */
char *
ShadowLayout(const Mapping *mapping, int oldColumns, List *proven)
{
	Oid relid = mapping->relid;
	List *fields = CatalogSchema(relid)->fields;
	List *columns = NIL;
	List *commands =
		list_make1(CommandMake(COMMAND_SET_OPTIONS, NULL, "(autovacuum_enabled = false)"));
	List *checks = NIL;

	for (int attnum = 1, count = CatalogsClass(relid)->relnatts; attnum <= count; attnum++)
	{
		Field *field = fields != NIL ? linitial(fields) : NULL;

		if (field == NULL || field->stored->attnum != attnum)
		{
			char *name = psprintf(TEMPORARY_PREFIX "%d", attnum);

			columns = lappend(columns, psprintf("%s boolean", name));
			commands = lappend(commands, CommandMake(COMMAND_DROP_COLUMN, name, NULL));
			continue;
		}
		fields = list_delete_first(fields);
		columns = lappend(columns, ColumnSql(field, attnum > oldColumns));
		commands = list_concat(commands,
							   StorageCommands(relid, field->stored, field->type->sql.oid, false));
	}
	foreach_ptr(HeapTupleData, tuple, CatalogsConstraints(relid))
	{
		Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(tuple);

		if (form->contype == CONSTRAINT_EXCLUSION)
			MappingRefuse(mapping->table,
						  psprintf("it has the exclusion constraint %s", NameStr(form->conname)));
		if (form->contype == CONSTRAINT_CHECK && form->convalidated &&
			!list_member_oid(proven, form->oid))
			checks = lappend(checks,
							 psprintf("CONSTRAINT %s %s", quote_identifier(NameStr(form->conname)),
									  CatalogsPrint(pg_get_constraintdef, form->oid)));
	}
	StringsSort(checks);
	return psprintf(
		"%s;\n%s",
		CreateSql(relid, mapping->shadow, list_concat(columns, checks), StorageWithClause(relid)),
		StepSql(StepMake(STEP_ALTER, TargetNamed(OBJECT_TABLE, InvalidOid, mapping->shadow), NULL,
						 commands)));
}

static int
CompareNames(const ListCell *a, const ListCell *b)
{
	return strcmp(get_rel_name(lfirst_oid(a)), get_rel_name(lfirst_oid(b)));
}

/* The OIDs of a table's indexes, by name.  The shadow's indexes are numbered in that order. */
List *
ShadowIndexesOf(Oid relid)
{
	Relation relation = table_open(relid, AccessShareLock);
	List *indexes = RelationGetIndexList(relation);

	table_close(relation, NoLock);
	list_sort(indexes, CompareNames);
	return indexes;
}

/* Their CREATE INDEX statements. */
List *
ShadowIndexStatements(Oid relid)
{
	List *statements = NIL;

	foreach_oid(index, ShadowIndexesOf(relid))
		statements = lappend(statements, CatalogsIndexSql(index));
	return statements;
}

/* The name of the shadow's index for the table's n-th. */
char *
ShadowIndexName(Oid relid, int n)
{
	return MappingHelperName(relid, psprintf("index%d", n));
}

/* Build the shadow's index for the n-th of those statements, unless an earlier call has. */
void
ShadowBuildIndex(Oid relid, int n, const char *sql)
{
	Oid shadow = ShadowFind(relid, "shadow");
	IndexStmt *statement =
		castNode(IndexStmt, linitial_node(RawStmt, SessionParse(sql, RAW_PARSE_DEFAULT))->stmt);
	RoleSwitch saved;

	statement->idxname = ShadowIndexName(relid, n);
	statement->relation =
		makeRangeVar(get_namespace_name(get_rel_namespace(shadow)), get_rel_name(shadow), -1);
	if (OidIsValid(get_relname_relid(statement->idxname, get_rel_namespace(shadow))))
		return;
	saved = ShadowBecomeOwner(relid);
	SessionPinCatalogFirst();
	QueryRunUtility((Node *) statement, sql, PROCESS_UTILITY_SUBCOMMAND);
	RoleRestore(saved);
	CommandCounterIncrement();
}

/*
 * relrewrite hides a relation from logical decoding, as it does the server's own copy in a rewrite.  No
 * default privilege must open it to others, and row security without a policy shows them no row.
 */
static void
Hide(Oid helper, Oid relid, bool rowSecurity)
{
	HeapTuple tuple = CatalogsRow(RelationRelationId, helper);
	Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);

	form->relrewrite = relid;
	form->relrowsecurity = rowSecurity;
	CatalogsStore(RelationRelationId,
				  CatalogsWith(RelationRelationId, tuple, Anum_pg_class_relacl, (Datum) 0, true));
}

/* Tie a new helper to its table, and return its OID. */
static Oid
Adopt(Oid relid, const char *purpose)
{
	Oid helper = get_relname_relid(MappingHelperName(relid, purpose), get_rel_namespace(relid));
	Oid toast = CatalogsClass(helper)->reltoastrelid;

	Hide(helper, relid, CatalogsClass(relid)->relrowsecurity);
	if (OidIsValid(toast))
		Hide(toast, relid, false);
	recordDependencyOn(CatalogsAddress(RelationRelationId, helper),
					   CatalogsAddress(RelationRelationId, relid), DEPENDENCY_AUTO);
	CommandCounterIncrement();
	return helper;
}

/* Create the helpers, to which no event trigger may add anything, and start logging. */
void
ShadowCreate(const Mapping *mapping, const char *layout)
{
	RoleSwitch saved = ShadowBecomeOwner(mapping->relid);
	List *key = NIL;

	foreach_ptr(Field, field, mapping->key)
		key = lappend(key, ColumnType(field));
	QueryRunUnnoticed(layout);
	QueryRunUnnoticed(CreateSql(mapping->relid, mapping->log, key, ""));
	RoleRestore(saved);
	Adopt(mapping->relid, "shadow");
	CaptureStart(mapping, Adopt(mapping->relid, "log"));
}

/* Ask for the locks that ShadowDrop needs. */
void
ShadowWantLocks(LockTrial *trial, Oid relid)
{
	foreach_oid(member,
				list_make3_oid(relid, ShadowFind(relid, "shadow"), ShadowFind(relid, "log")))
		if (OidIsValid(member))
			LockTrialWant(trial, member, AccessExclusiveLock);
}

/* Stop logging, and drop whatever helpers the table has. */
void
ShadowDrop(Oid relid)
{
	CaptureStop(relid);
	foreach_oid(helper, list_make2_oid(ShadowFind(relid, "shadow"), ShadowFind(relid, "log")))
		if (OidIsValid(helper))
			performDeletion(CatalogsAddress(RelationRelationId, helper), DROP_RESTRICT,
							PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

/* Append the transactions that have written these catalog rows.  Any change of one, even if it is undone, gives another. */
static void
AppendWriters(StringInfo text, List *tuples)
{
	foreach_ptr(HeapTupleData, tuple, tuples)
		appendStringInfo(text, " %u", tuple != NULL ? HeapTupleHeaderGetRawXmin(tuple->t_data) : 0);
}

/*
 * A text that changes if the shadow may have missed something: with a TRUNCATE, a rewrite, a pause of the
 * trigger, or a change of the owner, the columns, indexes or constraints, or what a conversion uses.  The table is locked for reading.
 */
char *
ShadowFingerprint(const Mapping *mapping)
{
	Oid relid = mapping->relid;
	StringInfoData text;

	initStringInfo(&text);
	foreach_oid(member,
				list_make3_oid(relid, ShadowFind(relid, "shadow"), ShadowFind(relid, "log")))
	{
		Form_pg_class form;

		if (!OidIsValid(member))
			continue;
		form = CatalogsClass(member);
		appendStringInfo(&text, "\n%s %u %u %d", RelationSql(member), form->relfilenode,
						 form->relowner, form->relrowsecurity);
		AppendWriters(&text, CatalogsScan(AttributeRelationId, AttributeRelidNumIndexId,
										  Anum_pg_attribute_attrelid, member));
		if (member != relid)
			appendStringInfo(&text, " %d %d", form->relhastriggers, form->relhasrules);
	}
	AppendWriters(&text, CatalogsConstraints(relid));
	AppendWriters(&text, list_make1(CaptureTrigger(relid)));
	foreach_oid(function, mapping->functions)
		AppendWriters(&text, CatalogsScan(ProcedureRelationId, ProcedureOidIndexId,
										  Anum_pg_proc_oid, function));
	foreach_oid(type, mapping->types)
	{
		appendStringInfo(&text, " %s", StringsQuoteNames(CatalogLabels(type)));
		AppendWriters(&text, CatalogsScan(TypeRelationId, TypeOidIndexId, Anum_pg_type_oid, type));
		AppendWriters(&text, CatalogsScan(ConstraintRelationId, ConstraintTypidIndexId,
										  Anum_pg_constraint_contypid, type));
	}
	appendStringInfoString(&text, StorageWithClause(relid));
	foreach_oid(index, ShadowIndexesOf(relid))
		appendStringInfo(&text, " %u", index);
	return text.data;
}
