/*
 * catalogs.h
 *		Catalog lookups and updates that the server has no cache or function for.
 */
#ifndef RECONCILE_CATALOGS_H
#define RECONCILE_CATALOGS_H

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "fmgr.h"
#include "nodes/pg_list.h"

/* For CatalogsDependents: the object and all its columns. */
#define ANY_SUBOBJECT (-1)

extern List *CatalogsScan(Oid catalog, Oid index, AttrNumber column, Oid value);
extern Datum CatalogsAttribute(Oid catalog, HeapTuple tuple, AttrNumber column, bool *isnull);
extern HeapTuple CatalogsRow(Oid catalog, Oid oid);
extern HeapTuple CatalogsClassRow(Oid relid);
extern Form_pg_class CatalogsClass(Oid relid);
extern HeapTuple CatalogsColumn(Oid relid, AttrNumber attnum);
extern Form_pg_constraint CatalogsConstraint(Oid oid);
extern List *CatalogsNamedLike(Oid catalog, Oid index, AttrNumber column, const char *prefix);
extern List *CatalogsUsersRows(Oid catalog);
extern List *CatalogsDependents(Oid classId, Oid objectId, int subId);
extern List *CatalogsDependencies(Oid classId, Oid objectId);
extern List *CatalogsConstraints(Oid relid);
extern List *CatalogsTriggers(Oid relid);
extern char *CatalogsPrint(PGFunction printer, Oid oid);
extern char *CatalogsIndexSql(Oid index);
extern char *CatalogsDescribe(Oid classId, Oid objectId);
extern ObjectAddress *CatalogsAddress(Oid classId, Oid objectId);
extern char *CatalogsKey(Oid classId, Oid objectId);
extern bool CatalogsListed(List *addresses, const ObjectAddress *object);
extern char *CatalogsName(Oid classId, Oid objectId);
extern char *CatalogsBareName(Oid classId, Oid objectId);
extern Oid CatalogsNamespace(Oid classId, Oid objectId);
extern Oid CatalogsOwner(Oid classId, Oid objectId);
extern void CatalogsStore(Oid catalog, HeapTuple tuple);
extern HeapTuple CatalogsWith(Oid catalog, HeapTuple tuple, int column, Datum value, bool isnull);
extern List *CatalogsOwnFunctions(const char *name);
extern bool CatalogsCallsOwn(const Node *node, const char *name);

#endif /* RECONCILE_CATALOGS_H */
