/*
 * catalog_objects.h
 *		Which objects a schema has, and of what kinds.
 */
#ifndef RECONCILE_CATALOG_OBJECTS_H
#define RECONCILE_CATALOG_OBJECTS_H

#include "schema/blueprint.h"

extern Oid CatalogOfKind(EntryKind kind);
extern EntryKind CatalogKindOf(const ObjectAddress *object);
extern bool CatalogIsPart(const ObjectAddress *object);
extern List *CatalogContents(Oid namespace);
extern bool CatalogIsOurs(const ObjectAddress *object);
extern List *CatalogUsersSchemas(void);
extern List *CatalogDatabaseObjects(void);
extern List *CatalogEnumRows(Oid type);
extern List *CatalogLabels(Oid type);
extern List *CatalogUnheldParts(Oid relid);

#endif /* RECONCILE_CATALOG_OBJECTS_H */
