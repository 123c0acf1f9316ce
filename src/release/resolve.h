/*
 * resolve.h
 *		Pairing a blueprint's entries with the objects that exist, and finding those that are extra.
 */
#ifndef RECONCILE_RESOLVE_H
#define RECONCILE_RESOLVE_H

#include "release/item.h"

extern Release *ReleaseCreate(const Blueprint *blueprint, MigrationOptions options);
extern void ResolveSchemas(Release *release);
extern void ResolveRelationsAndTypes(Release *release);
extern void ResolveTheRest(Release *release);

#endif /* RECONCILE_RESOLVE_H */
