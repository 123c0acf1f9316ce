/*
 * catalog.h
 *		The Schema tree of what exists.
 */
#ifndef RECONCILE_CATALOG_H
#define RECONCILE_CATALOG_H

#include "nodes/parsenodes.h"
#include "utils/relcache.h"

#include "schema/schema.h"

/* catalog.c */
extern Schema *CatalogSchema(Oid relid);
extern Schema *CatalogColumns(Oid relid);
extern Schema *CatalogQuerySchema(const Query *query);
extern Field *CatalogField(const char *name, SqlType type, Oid collation);
extern DataType *CatalogType(SqlType sql);
extern DataType *CatalogTypeAt(SqlType sql, int depth, int *fieldCount);

/* catalog_objects.c */
extern void CatalogReadObjects(Schema *schema, Relation relation);
extern List *CatalogIndexColumns(Oid index);

#endif /* RECONCILE_CATALOG_H */
