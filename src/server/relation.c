/*
 * relation.c
 *		From a relation's name, as written in SQL, to the relation and back.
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

/* The advisory lock functions use 1 and 2 in this field of the lock's tag. */
#define NAME_LOCK_KIND 0x7263

void
NameCheckLength(const char *name)
{
	if (strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("name \"%s\" is longer than %d bytes", name, NAMEDATALEN - 1),
				errhint("Use a shorter name."));
}

/* The server's name parser would cut a long part, and so name another object. */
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

/* The parts of a name that may be quoted and qualified. */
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

char *
NameQualify(Oid namespace, const char *name)
{
	return quote_qualified_identifier(get_namespace_name_or_temp(namespace), name);
}

/* The qualified and quoted name. */
char *
RelationSql(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return NameQualify(get_rel_namespace(relid), name);
}

/* The relation as after FROM, with its partitions but without inheritance children. */
char *
RelationOwnRows(Oid relid)
{
	return psprintf("%s%s", get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
					RelationSql(relid));
}

/* Resolve and lock a relation. */
NamedRelation *
RelationFind(const char *text, LOCKMODE lockmode, bool missingOk)
{
	NamedRelation *relation = palloc(sizeof(NamedRelation));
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
 * Lock a name until the transaction ends, so that two sessions do not both
 * find it free.  The caller must look it up again.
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

/* Find a relation without locking it.  If it is missing, no other caller of this creates it. */
NamedRelation *
RelationFindOrLockName(const char *text)
{
	NamedRelation *relation = RelationFind(text, NoLock, true);

	if (OidIsValid(relation->relid))
		return relation;
	RelationLockName(relation);
	return RelationFind(text, NoLock, true);
}

/* A relation that is missing passes. */
void
RelationRequireOwner(Oid relid)
{
	if (OidIsValid(relid) && !object_ownercheck(RelationRelationId, relid, GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of relation %s", RelationSql(relid)),
				errhint("Run this as its owner, or as a member of that role."));
}

/* Lock a relation that the user owns or, if it is missing, its name. */
NamedRelation *
RelationFindOwned(const char *text, LOCKMODE lockmode)
{
	NamedRelation *relation;

	RelationRequireOwner(RelationFindOrLockName(text)->relid);
	relation = RelationFind(text, lockmode, true);
	RelationRequireOwner(relation->relid);
	return relation;
}

/* The relation, then its partitions and inheritance children, locked for reading. */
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
