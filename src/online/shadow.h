/*
 * shadow.h
 *		Starting and ending the rewrite of one table, and telling whether its shadow still fits.
 */
#ifndef RECONCILE_SHADOW_H
#define RECONCILE_SHADOW_H

#include "online/mapping.h"

extern void ShadowCreate(const Mapping *mapping);
extern void ShadowBuildIndex(const Mapping *mapping, int n);
extern void ShadowDrop(Oid relid);
extern char *ShadowFingerprint(const Mapping *mapping);

#endif /* RECONCILE_SHADOW_H */
