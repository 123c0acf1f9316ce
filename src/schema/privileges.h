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

extern const char *PrivilegeName(char letter);
extern List *PrivilegeNames(AclMode rights);
extern Holding PrivilegesHeld(List *holdings, Oid grantee, const Field *column);
extern List *PrivilegesAdd(List *holdings, Holding more);
extern List *PrivilegesRequested(List *grants, Oid owner, AclMode possible, FieldIndex *columns);
extern List *PrivilegesOfAcl(List *holdings, const Acl *acl, Oid owner, const Field *column);
extern List *PrivilegesOfRelation(Oid relid, List *fields);
extern List *PrivilegesAsGrants(const Holding *holding);

#endif /* RECONCILE_PRIVILEGES_H */
