/*
 * catalog_columns.h
 *		The Fields of a relation, a composite type or a query's result, from the catalog.
 */
#ifndef RECONCILE_CATALOG_COLUMNS_H
#define RECONCILE_CATALOG_COLUMNS_H

#include "schema/schema.h"

extern DataType *CatalogTypeAt(SqlType sql, int depth, int *fieldCount);
extern DataType *CatalogType(SqlType sql);
extern Field *CatalogField(const char *name, SqlType type, Oid collation);
extern Relation CatalogOpenRelation(Oid relid);
extern Schema *CatalogReadColumns(Relation relation, Field ***byAttnum, int depth, int *fieldCount);
extern void CatalogReadDescriptions(Schema *schema, Relation relation, Field **byAttnum);
extern Schema *CatalogColumns(Oid relid);
extern Schema *CatalogQuerySchema(const Query *query);

#endif /* RECONCILE_CATALOG_COLUMNS_H */
