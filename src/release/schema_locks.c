/*
 * schema_locks.c
 *		Letting one release at a time into a schema.
 *
 * Two releases could otherwise both find an object missing, or wait for each other's rehearsals.
 * The lock is on the schema's name, which need not exist yet.  Only our own code takes it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/inval.h"

#include "compat.h"
#include "release/schema_locks.h"
#include "server/rehearsal.h"

/* The last field of the lock's tag; it differs from NAME_LOCK_KIND in server/relation.c. */
#define SCHEMA_LOCK_KIND 0x7264

/*
 * Others could be kept waiting, so only a role that may create something in the schema takes its
 * lock.
 */
static bool
MayLock(const char *schema)
{
	Oid namespace = get_namespace_oid(schema, true);

	return !OidIsValid(namespace) || RehearsalOwns(NamespaceRelationId, namespace) ||
		   object_aclcheck(NamespaceRelationId, namespace, GetUserId(), ACL_CREATE) == ACLCHECK_OK;
}

/*
 * The names of the schemas that the blueprint manages, or has a relation or type in.  They are
 * sorted, and may repeat.
 */
static List *
SchemaNames(const Release *release)
{
	List *names = list_copy(release->schemas);

	foreach_ptr(Entry, entry, release->blueprint->entries)
	{
		List *name = entry->kind == ENTRY_FUNCTION || entry->kind <= ENTRY_EXTENSION
						 ? NIL
						 : NameParse(entry->name);
		char *schema = list_length(name) > 1 ? strVal(list_nth(name, list_length(name) - 2)) : NULL;

		if (schema == NULL && (name != NIL || release->schemas == NIL) && release->path != NIL)
			schema = linitial(release->path);
		if (schema != NULL && !StringsContain(names, schema))
			names = lappend(names, schema);
	}
	StringsSort(names);
	foreach_ptr(char, name, list_copy(names))
		if (!MayLock(name))
			names = list_delete_ptr(names, name);
	return names;
}

/*
 * The default lock method releases a session's locks when a transaction fails, so that none
 * outlives an error.
 */
static LOCKTAG
Tag(const char *schema)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0,
						 hash_bytes((const unsigned char *) schema, (int) strlen(schema)),
						 SCHEMA_LOCK_KIND);
	tag.locktag_lockmethodid = DEFAULT_LOCKMETHOD;
	return tag;
}

/*
 * Lock the release's schemas until the (sub)transaction ends or, with session, until
 * ReleaseUnlockSchemas.  Without wait, return false and lock none if one is busy.
 */
bool
ReleaseLockSchemas(const Release *release, bool session, bool wait)
{
	List *names = SchemaNames(release);

	foreach_ptr(char, name, names)
	{
		LOCKTAG tag = Tag(name);

		if (LockAcquire(&tag, ExclusiveLock, session, !wait) != LOCKACQUIRE_NOT_AVAIL)
			continue;
		foreach_ptr(char, held, list_copy_head(names, foreach_current_index(name)))
		{
			tag = Tag(held);
			LockRelease(&tag, ExclusiveLock, session);
		}
		return false;
	}
	AcceptInvalidationMessages();
	return true;
}

void
ReleaseUnlockSchemas(const Release *release)
{
	foreach_ptr(char, name, SchemaNames(release))
	{
		LOCKTAG tag = Tag(name);

		LockRelease(&tag, ExclusiveLock, true);
	}
}
