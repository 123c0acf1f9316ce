/*
 * catalogs.c
 *		Catalog lookups and updates that the server has no cache or function for.
 *
 * Scans use the catalog snapshot and check no privileges.  Every row is returned as a copy in
 * the current memory context, so the caller has nothing to release and an invalidation cannot
 * affect it.
 *
 * The objects themselves are not locked here.  Unless the caller holds a lock, another session
 * may drop one at any time.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "server/catalogs.h"
#include "server/session.h"

static List *
ScanRows(Oid catalog, Oid index, int keyCount, ScanKey keys)
{
	Relation relation = table_open(catalog, AccessShareLock);
	SysScanDesc scan = systable_beginscan(relation, index, OidIsValid(index), NULL, keyCount, keys);
	HeapTuple tuple;
	List *tuples = NIL;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		tuples = lappend(tuples, heap_copytuple(tuple));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	return tuples;
}

/*
 * Copies of the rows that have this OID in a column.  The column must be the first of the
 * index.  With InvalidOid for the index, the whole catalog is read.
 */
List *
CatalogsScan(Oid catalog, Oid index, AttrNumber column, Oid value)
{
	ScanKeyData key;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
	return ScanRows(catalog, index, 1, &key);
}

/*
 * Fetch a variable-length or nullable column, which the row's C struct does not have.  A value
 * that is passed by reference points into the tuple, and may be toasted.
 */
Datum
CatalogsAttribute(Oid catalog, HeapTuple tuple, AttrNumber column, bool *isnull)
{
	Relation relation = table_open(catalog, AccessShareLock);
	Datum value = heap_getattr(tuple, column, RelationGetDescr(relation), isnull);

	table_close(relation, AccessShareLock);
	return value;
}

NORETURN static void
ConcurrentlyDropped(void)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("an object was dropped while its definition was being read"),
			errhint("Try again."));
}

/* A copy of an object's row.  If the object is gone, raise a serialization failure. */
HeapTuple
CatalogsRow(Oid catalog, Oid oid)
{
	List *rows =
		CatalogsScan(catalog, get_object_oid_index(catalog), get_object_attnum_oid(catalog), oid);

	if (rows == NIL)
		ConcurrentlyDropped();
	return linitial(rows);
}

/*
 * A relation's row from the cache, which is several times faster than CatalogsRow.  It is only for
 * reading.
 */
HeapTuple
CatalogsClassRow(Oid relid)
{
	HeapTuple tuple;

	AcceptInvalidationMessages();
	tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	if (!HeapTupleIsValid(tuple))
		ConcurrentlyDropped();
	return tuple;
}

Form_pg_class
CatalogsClass(Oid relid)
{
	return (Form_pg_class) GETSTRUCT(CatalogsClassRow(relid));
}

/* A copy of a column's row of pg_attribute. */
HeapTuple
CatalogsColumn(Oid relid, AttrNumber attnum)
{
	HeapTuple tuple = SearchSysCacheCopyAttNum(relid, attnum);

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for attribute %d of relation %u", attnum, relid);
	return tuple;
}

Form_pg_constraint
CatalogsConstraint(Oid oid)
{
	return (Form_pg_constraint) GETSTRUCT(CatalogsRow(ConstraintRelationId, oid));
}

/*
 * Copies of the rows whose name is the prefix followed by an ASCII character below "~", and
 * then anything.  The name must be the first column of the index.
 */
List *
CatalogsNamedLike(Oid catalog, Oid index, AttrNumber column, const char *prefix)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], column, BTGreaterStrategyNumber, F_NAMEGT,
				DirectFunctionCall1(namein, CStringGetDatum(prefix)));
	ScanKeyInit(&keys[1], column, BTLessStrategyNumber, F_NAMELT,
				DirectFunctionCall1(namein, CStringGetDatum(psprintf("%s~", prefix))));
	return ScanRows(catalog, index, 2, keys);
}

/* The FormData_pg_depend rows of what depends on an object or one of its columns. */
List *
CatalogsDependents(Oid classId, Oid objectId, int subId)
{
	ScanKeyData keys[3];
	List *rows = NIL;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(classId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(objectId));
	ScanKeyInit(&keys[2], Anum_pg_depend_refobjsubid, BTEqualStrategyNumber, F_INT4EQ,
				Int32GetDatum(subId));
	foreach_ptr(
		HeapTupleData, tuple,
		ScanRows(DependRelationId, DependReferenceIndexId, subId == ANY_SUBOBJECT ? 2 : 3, keys))
	{
		Form_pg_depend row = (Form_pg_depend) GETSTRUCT(tuple);

		/*
		 * An online rewrite keeps its own relations in pg_toast.  They are left out, so that no
		 * plan takes them for a user's objects.
		 */
		if (row->classid != RelationRelationId || row->deptype == DEPENDENCY_INTERNAL ||
			get_rel_namespace(row->objid) != PG_TOAST_NAMESPACE)
			rows = lappend(rows, row);
	}
	return rows;
}

/* A relation's pg_constraint tuples, by name. */
List *
CatalogsConstraints(Oid relid)
{
	return CatalogsScan(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
						Anum_pg_constraint_conrelid, relid);
}

/*
 * Call pg_get_indexdef or a similar function of one OID, under SessionPinPrinting.  These
 * return NULL for an object that was dropped, which DirectFunctionCall1 would report as an
 * internal error.
 */
char *
CatalogsPrint(PGFunction printer, Oid oid)
{
	LOCAL_FCINFO(fcinfo, 1);
	int level = SessionPinPrinting();
	Datum printed;

	InitFunctionCallInfoData(*fcinfo, NULL, 1, InvalidOid, NULL, NULL);
	fcinfo->args[0].value = ObjectIdGetDatum(oid);
	fcinfo->args[0].isnull = false;

	/*
 * The printers of views and rules query pg_rewrite by the active snapshot.  That of
 * the caller's statement would miss a view that an earlier migration in it has rebuilt.
 */
	PushActiveSnapshot(GetCatalogSnapshot(RewriteRelationId));
	printed = printer(fcinfo);
	PopActiveSnapshot();
	if (fcinfo->isnull)
		ConcurrentlyDropped();
	SessionUnpin(level);
	return TextDatumGetCString(printed);
}

/* An object as the server's messages name it, qualified whatever the session's search_path. */
char *
CatalogsDescribe(Oid classId, Oid objectId)
{
	ObjectAddress address = {classId, objectId, 0};
	int level = SessionPinPrinting();
	char *description = getObjectDescription(&address, false);

	SessionUnpin(level);
	return description;
}

ObjectAddress *
CatalogsAddress(Oid classId, Oid objectId)
{
	ObjectAddress *address = palloc(sizeof(ObjectAddress));

	ObjectAddressSet(*address, classId, objectId);
	return address;
}

/* A key for the object in a StringMap. */
char *
CatalogsKey(Oid classId, Oid objectId)
{
	return psprintf("%u %u", classId, objectId);
}

/* Is the object in this list of ObjectAddresses? */
bool
CatalogsListed(List *addresses, const ObjectAddress *object)
{
	foreach_ptr(ObjectAddress, address, addresses)
		if (address->classId == object->classId && address->objectId == object->objectId)
			return true;
	return false;
}

/* An object's name as SQL: qualified and quoted, and for a function with its arguments' types. */
char *
CatalogsName(Oid classId, Oid objectId)
{
	int level;
	char *name;

	if (classId == NamespaceRelationId || classId == ExtensionRelationId)
		return pstrdup(quote_identifier(CatalogsBareName(classId, objectId)));
	if (classId != ProcedureRelationId)
		return quote_qualified_identifier(
			get_namespace_name_or_temp(CatalogsNamespace(classId, objectId)),
			CatalogsBareName(classId, objectId));
	level = SessionPinPrinting();
	name = format_procedure_qualified(objectId);
	SessionUnpin(level);
	return name;
}

static Datum
ColumnOf(Oid classId, Oid objectId, AttrNumber column)
{
	bool isnull;

	return CatalogsAttribute(classId, CatalogsRow(classId, objectId), column, &isnull);
}

char *
CatalogsBareName(Oid classId, Oid objectId)
{
	return NameStr(*DatumGetName(ColumnOf(classId, objectId, get_object_attnum_name(classId))));
}

/* The schema of a relation, type, function or extension. */
Oid
CatalogsNamespace(Oid classId, Oid objectId)
{
	return DatumGetObjectId(ColumnOf(classId, objectId,
									 classId == ExtensionRelationId
										 ? Anum_pg_extension_extnamespace
										 : get_object_attnum_namespace(classId)));
}

Oid
CatalogsOwner(Oid classId, Oid objectId)
{
	return DatumGetObjectId(ColumnOf(classId, objectId, get_object_attnum_owner(classId)));
}

/* The FormData_pg_depend rows of what an object, or any of its columns, depends on. */
List *
CatalogsDependencies(Oid classId, Oid objectId)
{
	ScanKeyData keys[2];
	List *rows = NIL;

	ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(classId));
	ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(objectId));
	foreach_ptr(HeapTupleData, tuple, ScanRows(DependRelationId, DependDependerIndexId, 2, keys))
		rows = lappend(rows, GETSTRUCT(tuple));
	return rows;
}

/* A relation's pg_trigger tuples, by name. */
List *
CatalogsTriggers(Oid relid)
{
	return CatalogsScan(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, relid);
}

/* Copies of the rows that initdb did not make.  The catalog's first column is its OID. */
List *
CatalogsUsersRows(Oid catalog)
{
	ScanKeyData key;

	ScanKeyInit(&key, 1, BTGreaterEqualStrategyNumber, F_OIDGE,
				ObjectIdGetDatum(FirstNormalObjectId));
	return ScanRows(catalog, get_object_oid_index(catalog), 1, &key);
}

/* The server's own CREATE INDEX for an index, with its tablespace. */
char *
CatalogsIndexSql(Oid index)
{
	int level = SessionPinPrinting();
	char *sql = pg_get_indexdef_string(index);

	SessionUnpin(level);
	return sql;
}

/*
 * Store a changed copy of a row.  For pg_class, the server asks for the row's lock, because VACUUM
 * changes those rows in place.
 */
void
CatalogsStore(Oid catalog, HeapTuple tuple)
{
	Relation relation = table_open(catalog, RowExclusiveLock);
	ItemPointerData old = tuple->t_self;

	LockTuple(relation, &old, ExclusiveLock);
	CatalogTupleUpdate(relation, &old, tuple);
	UnlockTuple(relation, &old, ExclusiveLock);
	table_close(relation, RowExclusiveLock);
}

/* A copy of a row with another value in one column, which may be of variable length or NULL. */
HeapTuple
CatalogsWith(Oid catalog, HeapTuple tuple, int column, Datum value, bool isnull)
{
	Relation relation = table_open(catalog, AccessShareLock);
	HeapTuple changed =
		heap_modify_tuple_by_cols(tuple, RelationGetDescr(relation), 1, &column, &value, &isnull);

	table_close(relation, AccessShareLock);
	return changed;
}

/*
 * The OIDs of the extension's functions that have this name.  Finding them needs no right on its
 * schema.
 */
List *
CatalogsOwnFunctions(const char *name)
{
	CatCList *candidates = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid namespace = get_namespace_oid("reconcile", false);
	List *functions = NIL;

	for (int i = 0; i < candidates->n_members; i++)
	{
		Form_pg_proc form = (Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple);

		if (form->pronamespace == namespace && form->prolang == ClanguageId)
			functions = lappend_oid(functions, form->oid);
	}
	ReleaseSysCacheList(candidates);
	return functions;
}

/* Is the node a call of the extension's function with this name? */
bool
CatalogsCallsOwn(const Node *node, const char *name)
{
	return IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid >= FirstNormalObjectId &&
		   list_member_oid(CatalogsOwnFunctions(name), ((FuncExpr *) node)->funcid);
}
