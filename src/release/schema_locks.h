/*
 * schema_locks.h
 *		Letting one release at a time into a schema.
 */
#ifndef RECONCILE_SCHEMA_LOCKS_H
#define RECONCILE_SCHEMA_LOCKS_H

#include "release/item.h"

extern bool ReleaseLockSchemas(const Release *release, bool session, bool wait);
extern void ReleaseUnlockSchemas(const Release *release);

#endif /* RECONCILE_SCHEMA_LOCKS_H */
