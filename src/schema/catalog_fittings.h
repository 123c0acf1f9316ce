/*
 * catalog_fittings.h
 *		A relation's Fittings and partitions, from the catalog.
 */
#ifndef RECONCILE_CATALOG_FITTINGS_H
#define RECONCILE_CATALOG_FITTINGS_H

#include "access/htup.h"

#include "schema/schema.h"

extern List *CatalogOptions(Oid relid);
extern List *CatalogAllOptions(Oid relid);
extern char *CatalogPolicyDefinition(HeapTuple policy);
extern List *CatalogParents(Oid relid);
extern Fittings CatalogFittings(Oid relid, const bool *wanted);
extern char *CatalogBound(Oid relid);
extern void CatalogExtend(Schema *schema, const Schema *model);

#endif /* RECONCILE_CATALOG_FITTINGS_H */
