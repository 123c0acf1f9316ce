/*
 * relation.h
 *		From a relation's name, as written in SQL, to the relation and back.
 */
#ifndef RECONCILE_RELATION_H
#define RECONCILE_RELATION_H

#include "nodes/primnodes.h"
#include "storage/lockdefs.h"

/* A relation that need not exist. */
typedef struct NamedRelation
{
	Oid relid;	   /* InvalidOid if it is missing */
	Oid namespace; /* where it is, or would be created */
	char *name;
	char *sql;						   /* qualified and quoted */
	const struct Neighbors *neighbors; /* the tables that are planned together with it, or NULL */
} NamedRelation;

extern void NameCheckLength(const char *name);
extern List *NameParse(const char *text);
extern char *NameQualify(Oid namespace, const char *name);

extern char *RelationSql(Oid relid);
extern char *RelationOwnRows(Oid relid);
extern NamedRelation *RelationFind(const char *text, LOCKMODE lockmode, bool missingOk);
extern void RelationLockName(const NamedRelation *relation);
extern NamedRelation *RelationFindOrLockName(const char *text);
extern void RelationRequireOwner(Oid relid);
extern NamedRelation *RelationFindOwned(const char *text, LOCKMODE lockmode);
extern List *RelationFamily(Oid relid);
extern bool RelationHasInPartitionKey(Oid relid, const char *column);

#endif /* RECONCILE_RELATION_H */
