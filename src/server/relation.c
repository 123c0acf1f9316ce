/*
 * relation.c
 *		From a relation's name, as written in SQL, to the relation and back.
 *
 * Names are resolved under the current search_path.  The names that are returned are qualified
 * and quoted, so they are safe to put into SQL text.  A function that takes an OID leaves it to
 * the caller to lock that relation.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "catalog/objectaddress.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "server/errors.h"
#include "server/relation.h"

/*
 * The last field of a name lock's tag.  pg_advisory_lock uses 1 and 2, so users' locks never
 * clash.
 */
#define NAME_LOCK_KIND 0x7263

/* Refuse an identifier that the server would truncate. */
void
NameCheckLength(const char *name)
{
	if (strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("name \"%s\" is longer than %d bytes", name, NAMEDATALEN - 1),
				errhint("Use a shorter name."));
}

/* Refuse a name with an overlong part.  The server would truncate it, and find another object. */
static void
CheckPartLengths(const char *text)
{
	StringInfoData part;
	bool quoted = false;

	initStringInfo(&part);
	for (const char *p = text; *p != '\0'; p++)
	{
		if (*p == '"' && !(quoted && p[1] == '"'))
			quoted = !quoted;
		else if (!quoted && (*p == '.' || scanner_isspace(*p)))
		{
			NameCheckLength(part.data);
			resetStringInfo(&part);
		}
		else
			appendStringInfoChar(&part, *p == '"' ? *++p : *p);
	}
	NameCheckLength(part.data);
}

/* The parts of a name that may be quoted and qualified, as String nodes. */
List *
NameParse(const char *text)
{
	List *parts;

	if (strlen(text) >= NAMEDATALEN)
		CheckPartLengths(text);
	AT_PLACE(psprintf("name \"%s\"", text),
			 "Write the name as in SQL, with double quotes where it needs them.",
			 parts = stringToQualifiedNameList(text, NULL));
	foreach_node(String, part, parts)
		if (strVal(part)[0] == '\0')
			ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
					errmsg("name \"%s\" has an empty part", text),
					errhint("Write the name as in SQL."));
	return parts;
}

/* The name as SQL, qualified and quoted.  The session's temporary schema is called pg_temp. */
char *
NameQualify(Oid namespace, const char *name)
{
	return quote_qualified_identifier(get_namespace_name_or_temp(namespace), name);
}

/* The relation's qualified and quoted name.  It is an error if the relation is gone. */
char *
RelationSql(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return NameQualify(get_rel_namespace(relid), name);
}

/* The relation as an item of FROM that reads its partitions, but no inheritance children. */
char *
RelationOwnRows(Oid relid)
{
	return psprintf("%s%s", get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
					RelationSql(relid));
}

/*
 * Resolve a name, and lock the relation.  No privilege on the relation is checked.  With
 * missingOk, a missing relation gives an invalid relid and the schema in which CREATE would put
 * it.
 */
NamedRelation *
RelationFind(const char *text, LOCKMODE lockmode, bool missingOk)
{
	NamedRelation *relation = palloc0(sizeof(NamedRelation));
	RangeVar *name = makeRangeVarFromNameList(NameParse(text));

	relation->relid = RangeVarGetRelid(name, lockmode, true);
	if (OidIsValid(relation->relid))
		relation->namespace = get_rel_namespace(relation->relid);
	else if (missingOk)
		relation->namespace = RangeVarGetCreationNamespace(name);
	else
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s\" does not exist", text),
				errhint("Check the spelling, the quotes and the search_path."));
	relation->name = name->relname;
	relation->sql = NameQualify(relation->namespace, relation->name);
	return relation;
}

/*
 * Lock a name until the transaction ends, so that two sessions do not both find it free and
 * create it.  The caller must look the name up again, since the previous holder may have
 * created it.  Only our own code takes this lock: a plain CREATE TABLE does not wait for it.
 */
void
RelationLockName(const NamedRelation *relation)
{
	LOCKTAG tag;
	uint32 hash = hash_bytes((unsigned char *) relation->name, (int) strlen(relation->name));

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, relation->namespace, hash, NAME_LOCK_KIND);
	(void) LockAcquire(&tag, ExclusiveLock, false, false);
	AcceptInvalidationMessages();
}

/* Find a relation without locking it.  If it is missing, lock its name; see RelationLockName. */
NamedRelation *
RelationFindOrLockName(const char *text)
{
	NamedRelation *relation = RelationFind(text, NoLock, true);

	if (OidIsValid(relation->relid))
		return relation;
	RelationLockName(relation);
	return RelationFind(text, NoLock, true);
}

/* Raise an error unless the current user has the owner's rights.  InvalidOid passes. */
void
RelationRequireOwner(Oid relid)
{
	if (OidIsValid(relid) && !object_ownercheck(RelationRelationId, relid, GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of relation %s", RelationSql(relid)),
				errhint("Run this as its owner, or as a member of that role."));
}

/*
 * Lock a relation that the user owns or, if it is missing, its name.
 *
 * Ownership is checked before the lock, so that a user cannot block another's table by queueing
 * for it.  It is checked again afterwards, because the name or the owner may have changed
 * during the wait.
 */
NamedRelation *
RelationFindOwned(const char *text, LOCKMODE lockmode)
{
	NamedRelation *relation;
	Oid found;

	/* If the relation is dropped during the wait, start again, to lock its name. */
	do
	{
		found = RelationFindOrLockName(text)->relid;
		RelationRequireOwner(found);
		relation = RelationFind(text, lockmode, true);
	} while (OidIsValid(found) && !OidIsValid(relation->relid));
	RelationRequireOwner(relation->relid);
	return relation;
}

/*
 * The OIDs of the relation and then of its partitions and inheritance children, at every level.
 * Those are locked for reading; the relation itself is not locked here.
 */
List *
RelationFamily(Oid relid)
{
	if (!has_subclass(relid))
		return list_make1_oid(relid);
	return find_all_inheritors(relid, AccessShareLock, NULL);
}

/* Is the column in the partition key of the relation, or of one of its partitions? */
bool
RelationHasInPartitionKey(Oid relid, const char *column)
{
	bool found = false;

	foreach_oid(member, RelationFamily(relid))
	{
		Relation relation;

		if (found || get_rel_relkind(member) != RELKIND_PARTITIONED_TABLE)
			continue;
		relation = relation_open(member, AccessShareLock);
		found = has_partition_attrs(
			relation,
			bms_make_singleton(get_attnum(member, column) - FirstLowInvalidHeapAttributeNumber),
			NULL);
		relation_close(relation, NoLock);
	}
	return found;
}
