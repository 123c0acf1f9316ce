/*
 * rehearsal.c
 *		Showing this transaction a future catalog, without locking what exists.
 *
 * A blueprint's texts can be analyzed only once the objects that they name exist.  So a release is
 * rehearsed: new objects are created, in a subtransaction that is always rolled back.  No other
 * session ever sees them.
 *
 * The server's own commands would take ACCESS EXCLUSIVE to rename or extend an existing object,
 * and so stop its readers.  That lock protects them from a change that commits, which these never
 * do.  So the functions here write the catalog row directly.  Each change is harmless to stored
 * values: a new name, a new label, or a new attribute that reads as NULL.  A session that changes
 * the same row waits until the rollback.
 *
 * Each function requires that the user owns the object, as the real step will.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/catalog.h"
#include "catalog/heap.h"
#include "catalog/indexing.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/rehearsal.h"
#include "server/relation.h"

typedef struct Rehearsal
{
	RehearsalWork work;
	void *arg;
} Rehearsal;

static bool
RunAndUndo(void *arg)
{
	Rehearsal *rehearsal = arg;

	rehearsal->work(rehearsal->arg);
	return false;
}

/* Do the work in a subtransaction, and roll that back.  What it allocates stays. */
void
RehearsalRun(RehearsalWork work, void *arg)
{
	ErrorData *error = ErrorCatch(RunAndUndo, &(Rehearsal){work, arg});

	/*
	 * We write catalog rows without locking their objects, so another session may change one
	 * first.  The server reports that as an internal error, which only its message identifies.
	 */
	if (error != NULL && error->sqlerrcode == ERRCODE_INTERNAL_ERROR &&
		strstr(error->message, "tuple concurrently") != NULL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("an object was changed while the release was being planned"),
				errhint("Try again."));
	if (error != NULL)
		ReThrowError(error);
}

static void
RequireWritable(void)
{
	Assert(IsSubTransaction());
	if (XactReadOnly)
		ereport(
			ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			errmsg("cannot plan this blueprint in a read-only transaction"),
			errdetail(
				"Its plan needs objects or names that do not exist yet. They are created for a moment, and rolled back."),
			errhint("Plan in a transaction that may write. reconcile.diff_all works in any."));
}

bool
RehearsalOwns(Oid classId, Oid objectId)
{
	return has_privs_of_role(GetUserId(), CatalogsOwner(classId, objectId));
}

void
RehearsalRequireOwner(Oid classId, Oid objectId)
{
	if (!RehearsalOwns(classId, objectId))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of %s", CatalogsDescribe(classId, objectId)),
				errhint("Run this as its owner, or as a member of that role."));
}

/* Set a column of type name in a copy of a catalog's row, and store that. */
static void
SetName(Oid catalog, HeapTuple tuple, int column, const char *name)
{
	CatalogsStore(catalog, CatalogsWith(catalog, tuple, column,
										DirectFunctionCall1(namein, CStringGetDatum(name)), false));
	CommandCounterIncrement();
}

static void
Rename(Oid classId, Oid objectId, const char *name)
{
	SetName(classId, CatalogsRow(classId, objectId), get_object_attnum_name(classId), name);
}

/* Rename a relation, type or function.  A relation and its row type share their name. */
void
RehearsalRename(Oid classId, Oid objectId, const char *name)
{
	Oid type = classId == RelationRelationId ? get_rel_type_id(objectId) : InvalidOid;
	Oid relid = classId == TypeRelationId ? get_typ_typrelid(objectId) : InvalidOid;
	Oid namespace = CatalogsNamespace(classId, objectId);
	Oid holder = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
								 ObjectIdGetDatum(namespace));

	RequireWritable();
	RehearsalRequireOwner(classId, objectId);

	/* As the server does, move an array type out of the way. */
	if (classId != ProcedureRelationId && OidIsValid(holder) && type_is_array(holder))
		Rename(TypeRelationId, holder, makeArrayTypeName(name, namespace));
	Rename(classId, objectId, name);
	if (OidIsValid(type))
		Rename(TypeRelationId, type, name);
	if (OidIsValid(relid))
		Rename(RelationRelationId, relid, name);
}

/*
 * Rename a column of a table with its partitions and children, or an attribute of a composite type.
 */
void
RehearsalRenameColumn(Oid relid, const char *column, const char *name)
{
	RequireWritable();
	RehearsalRequireOwner(RelationRelationId, relid);
	foreach_oid(member, RelationFamily(relid))
		SetName(AttributeRelationId, CatalogsColumn(member, get_attnum(member, column)),
				Anum_pg_attribute_attname, name);
}

void
RehearsalRenameLabel(Oid type, const char *label, const char *name)
{
	RequireWritable();
	RehearsalRequireOwner(TypeRelationId, type);
	SetName(EnumRelationId,
			SearchSysCacheCopy2(ENUMTYPOIDNAME, ObjectIdGetDatum(type), CStringGetDatum(label)),
			Anum_pg_enum_enumlabel, name);
}

/* Add a label that can be used at once, which one from ALTER TYPE cannot. */
void
RehearsalAddLabel(Oid type, const char *label, float4 order)
{
	Relation relation;
	Datum values[Natts_pg_enum];
	bool nulls[Natts_pg_enum] = {false};
	Oid oid;

	RequireWritable();
	RehearsalRequireOwner(TypeRelationId, type);
	relation = table_open(EnumRelationId, RowExclusiveLock);

	/* The server takes two even OIDs to be in the order of their labels. */
	do
		oid = GetNewOidWithIndex(relation, EnumOidIndexId, Anum_pg_enum_oid);
	while (oid % 2 == 0);
	values[Anum_pg_enum_oid - 1] = ObjectIdGetDatum(oid);
	values[Anum_pg_enum_enumtypid - 1] = ObjectIdGetDatum(type);
	values[Anum_pg_enum_enumsortorder - 1] = Float4GetDatum(order);
	values[Anum_pg_enum_enumlabel - 1] = DirectFunctionCall1(namein, CStringGetDatum(label));
	CatalogTupleInsert(relation, heap_form_tuple(RelationGetDescr(relation), values, nulls));
	table_close(relation, RowExclusiveLock);
	CommandCounterIncrement();
}

/* Add an attribute to the composite type that has this relation. */
void
RehearsalAddAttribute(Oid relid, const char *name, Oid type, int32 typmod, Oid collation)
{
	HeapTuple tuple = CatalogsRow(RelationRelationId, relid);
	TupleDesc tupdesc = CreateTemplateTupleDesc(1);
	Relation relation;

	RequireWritable();
	RehearsalRequireOwner(RelationRelationId, relid);
	CheckAttributeType(name, type, collation, list_make1_oid(get_rel_type_id(relid)), 0);
	TupleDescInitEntry(tupdesc, 1, name, type, typmod, 0);
	TupleDescInitEntryCollation(tupdesc, 1, collation);
	TupleDescAttr(tupdesc, 0)->attnum = ++((Form_pg_class) GETSTRUCT(tuple))->relnatts;

	relation = table_open(AttributeRelationId, RowExclusiveLock);
	InsertPgAttributeTuples(relation, tupdesc, relid, NULL, NULL);
	table_close(relation, RowExclusiveLock);
	CatalogsStore(RelationRelationId, tuple);
	CommandCounterIncrement();
}

/* Let a column own a sequence or, with InvalidOid, no column. */
void
RehearsalTieSequence(Oid sequence, Oid relid, AttrNumber attnum)
{
	RequireWritable();
	RehearsalRequireOwner(RelationRelationId, sequence);
	deleteDependencyRecordsForClass(RelationRelationId, sequence, RelationRelationId,
									DEPENDENCY_AUTO);
	if (OidIsValid(relid))
		recordDependencyOn(CatalogsAddress(RelationRelationId, sequence),
						   &(ObjectAddress){RelationRelationId, relid, attnum}, DEPENDENCY_AUTO);
	CommandCounterIncrement();
}

/*
 * Run a parsed CREATE statement.  It counts as part of another command, so that event triggers do
 * not report what never happens.
 */
void
RehearsalCreate(Node *statement, const char *sql)
{
	RequireWritable();
	QueryRunUtility(statement, sql, PROCESS_UTILITY_SUBCOMMAND);
	CommandCounterIncrement();
}

/* The same for a statement that we printed. */
void
RehearsalCreateBySql(const char *sql)
{
	RequireWritable();
	QueryRunUnnoticed(sql);
}

/* Create a table of these ColumnDefs, without the TOAST table that CREATE TABLE would add. */
Oid
RehearsalCreateTable(const char *schema, const char *name, List *columns)
{
	CreateStmt *statement = makeNode(CreateStmt);
	Oid relid;

	RequireWritable();
	statement->relation = makeRangeVar(pstrdup(schema), pstrdup(name), -1);
	statement->tableElts = columns;
	relid = DefineRelation(statement, RELKIND_RELATION, InvalidOid, NULL, "").objectId;
	CommandCounterIncrement();
	return relid;
}
