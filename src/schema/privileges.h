/*
 * privileges.h
 *		Privileges as a document names them, and as the catalog stores them.
 */
#ifndef RECONCILE_PRIVILEGES_H
#define RECONCILE_PRIVILEGES_H

#include "utils/acl.h"

#include "schema/names.h"

/* What one role holds on an object, or on one of its columns. */
typedef struct Holding
{
	Oid grantee;
	Oid grantor;		 /* InvalidOid for the owner */
	const Field *column; /* NULL for the whole object */
	AclMode rights;
	AclMode options; /* those of the rights that it may pass on */
} Holding;

/* An object that has an owner, grants and a description, but no columns. */
typedef struct Owned
{
	Oid classId;
	Oid oid;		 /* InvalidOid if it is yet to be created */
	ObjectType type; /* OBJECT_SCHEMA, OBJECT_TYPE, OBJECT_SEQUENCE or OBJECT_FUNCTION */
	Oid namespace;
	const char *word; /* these two name it in a Difference */
	const char *sql;
} Owned;

extern const char *PrivilegeName(char letter);
extern List *PrivilegeNames(AclMode rights);
extern Holding PrivilegesHeld(List *holdings, Oid grantee, const Field *column);
extern List *PrivilegesAdd(List *holdings, Holding more);
extern List *PrivilegesRequested(List *grants, Oid owner, AclMode possible, FieldIndex *columns);
extern List *PrivilegesOfAcl(List *holdings, const Acl *acl, Oid owner, const Field *column);
extern List *PrivilegesOfRelation(Oid relid, List *fields);
extern List *PrivilegesAsGrants(const Holding *holding);
extern AclMode PrivilegesPossible(ObjectType type);
extern List *PrivilegesOfObject(const Owned *object, Oid owner);
extern List *PrivilegesAsSortedGrants(List *holdings);

#endif /* RECONCILE_PRIVILEGES_H */
