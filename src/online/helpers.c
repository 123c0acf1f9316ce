/*
 * helpers.c
 *		The relations that an online rewrite keeps beside each table or partition.
 *
 * They stand in the schema pg_toast, where no dump, blueprint or GRANT finds them, and nobody can
 * alter them.  They belong to the table's owner, and are dropped with the table.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/toasting.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compare/comparison.h"
#include "compat.h"
#include "online/helpers.h"
#include "server/catalogs.h"
#include "server/role.h"
#include "server/session.h"

char *
HelperName(Oid relid, const char *purpose)
{
	return psprintf(TEMPORARY_PREFIX "%s_%u", purpose, relid);
}

/* The OID of the table's helper for this purpose; InvalidOid if it has none. */
Oid
HelperFind(Oid relid, const char *purpose)
{
	return get_relname_relid(HelperName(relid, purpose), PG_TOAST_NAMESPACE);
}

/* The purpose of the shadow's index for the n-th of the Mapping. */
char *
HelperIndexPurpose(int n)
{
	return psprintf("index%d", n);
}

/* The OIDs of the table's helper tables. */
List *
HelpersOf(Oid relid)
{
	return list_difference_oid(list_make3_oid(HelperFind(relid, HELPER_SHADOW),
											  HelperFind(relid, HELPER_LOG),
											  HelperFind(relid, HELPER_PLACES)),
							   list_make1_oid(InvalidOid));
}

/*
 * Create a helper table.  As for the server's own copy in a rewrite, relrewrite hides it from
 * logical decoding.  Row security without a policy hides its rows from a role that may read all
 * tables.
 */
Oid
HelperCreate(Oid relid, const char *purpose, TupleDesc columns, char persistence, List *options)
{
	Form_pg_class table = CatalogsClass(relid);
	Oid helper = heap_create_with_catalog(
		HelperName(relid, purpose), PG_TOAST_NAMESPACE, table->reltablespace, InvalidOid,
		InvalidOid, InvalidOid, table->relowner, HEAP_TABLE_AM_OID, columns, NIL, RELKIND_RELATION,
		persistence, false, false, ONCOMMIT_NOOP,
		transformRelOptions((Datum) 0, options, NULL, NULL, false, false), false, true, true, relid,
		NULL);
	HeapTuple tuple;

	CommandCounterIncrement();
	tuple = CatalogsRow(RelationRelationId, helper);
	((Form_pg_class) GETSTRUCT(tuple))->relrowsecurity = true;
	CatalogsStore(RelationRelationId, tuple);
	recordDependencyOn(CatalogsAddress(RelationRelationId, helper),
					   CatalogsAddress(RelationRelationId, relid), DEPENDENCY_AUTO);
	recordDependencyOn(CatalogsAddress(RelationRelationId, helper),
					   CatalogsAddress(ExtensionRelationId, get_extension_oid("reconcile", false)),
					   DEPENDENCY_AUTO);
	CommandCounterIncrement();
	NewHeapCreateToastTable(helper, (Datum) 0, AccessExclusiveLock, relid);
	return helper;
}

/*
 * Build an index on a helper table, as its owner.  The server computes the constant parts of its
 * expressions while it defines it.  That is done beforehand here, so that no user's code runs
 * while the guard on system tables is lifted.
 */
void
HelperBuildIndex(Oid relid, Oid helper, const char *purpose, const IndexStmt *model)
{
	IndexStmt *statement = copyObjectImpl(model);
	Relation table = table_open(helper, ShareLock);
	RoleSwitch saved = RoleBecomeOwner(helper);
	Relation index;
	int level;

	statement->idxname = HelperName(relid, purpose);
	foreach_node(IndexElem, element, statement->indexParams)
		element->expr = eval_const_expressions(NULL, element->expr);
	statement->whereClause = eval_const_expressions(NULL, statement->whereClause);
	RoleRestore(saved);

	level = SessionPinCatalogFirst();
	SessionSet("default_tablespace", "");
	SessionSetPrivileged("allow_system_table_mods", "on");
	index = index_open(DefineUnbuiltIndex(helper, statement).objectId, AccessExclusiveLock);
	SessionUnpin(level);
	CommandCounterIncrement();
	saved = RoleBecomeOwner(helper);
	index_build(table, index, BuildIndexInfo(index), false, true);
	RoleRestore(saved);
	index_close(index, NoLock);
	table_close(table, NoLock);
}

/* Ask for the locks that changing the table and dropping its helpers need. */
void
HelpersWantLocks(LockTrial *trial, Oid relid)
{
	foreach_oid(member, lcons_oid(relid, HelpersOf(relid)))
		LockTrialWant(trial, member, AccessExclusiveLock);
}

void
HelpersDrop(Oid relid)
{
	foreach_oid(helper, HelpersOf(relid))
		performDeletion(CatalogsAddress(RelationRelationId, helper), DROP_RESTRICT,
						PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}
