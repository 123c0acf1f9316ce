/*
 * catalog.h
 *		The Schema tree of what exists.
 */
#ifndef RECONCILE_CATALOG_H
#define RECONCILE_CATALOG_H

#include "nodes/parsenodes.h"
#include "utils/relcache.h"

#include "schema/schema.h"

extern List *CatalogIndexColumns(Oid index);
extern Schema *CatalogSchema(Oid relid);
extern char *CatalogObjectDescription(const TableObject *object);

#endif /* RECONCILE_CATALOG_H */
