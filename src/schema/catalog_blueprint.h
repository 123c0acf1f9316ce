/*
 * catalog_blueprint.h
 *		The entries of a Blueprint, from the catalog.
 */
#ifndef RECONCILE_CATALOG_BLUEPRINT_H
#define RECONCILE_CATALOG_BLUEPRINT_H

#include "schema/blueprint.h"

extern ObjectType CatalogPrivilegeType(EntryKind kind);
extern Entry *CatalogEntry(EntryKind kind, Oid oid);

#endif /* RECONCILE_CATALOG_BLUEPRINT_H */
