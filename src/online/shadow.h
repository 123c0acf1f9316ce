/*
 * shadow.h
 *		The two helpers of an online rewrite: the shadow, which gets the new rows, and the log of keys.
 */
#ifndef RECONCILE_SHADOW_H
#define RECONCILE_SHADOW_H

#include "online/mapping.h"
#include "server/locks.h"
#include "server/role.h"

extern RoleSwitch ShadowBecomeOwner(Oid relid);
extern Oid ShadowFind(Oid relid, const char *purpose);
extern char *ShadowLayout(const Mapping *mapping, int oldColumns, List *proven);
extern List *ShadowIndexesOf(Oid relid);
extern List *ShadowIndexStatements(Oid relid);
extern char *ShadowIndexName(Oid relid, int n);
extern void ShadowBuildIndex(Oid relid, int n, const char *sql);
extern void ShadowCreate(const Mapping *mapping, const char *layout);
extern void ShadowWantLocks(LockTrial *trial, Oid relid);
extern void ShadowDrop(Oid relid);
extern char *ShadowFingerprint(const Mapping *mapping);

#endif /* RECONCILE_SHADOW_H */
