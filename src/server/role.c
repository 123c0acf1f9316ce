/*
 * role.c
 *		Running as another role, in restricted mode.
 *
 * There the server refuses SET ROLE, and all that could run later with the
 * session's rights: deferred triggers, held cursors, prepared statements and
 * temporary objects.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/syscache.h"

#include "compat.h"
#include "server/role.h"
#include "server/session.h"

/* Unless it is named last, the session's temporary schema is searched first. */
RoleSwitch
RoleBecome(Oid role, const char *searchPath)
{
	RoleSwitch saved;

	GetUserIdAndSecContext(&saved.user, &saved.securityContext);
	SetUserIdAndSecContext(role, saved.securityContext | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	saved.level = NewGUCNestLevel();
	SessionSet("search_path", psprintf("%s, pg_temp", searchPath));
	return saved;
}

/* This also undoes every SET that the role's code has run. */
void
RoleRestore(RoleSwitch saved)
{
	AtEOXact_GUC(false, saved.level);
	SetUserIdAndSecContext(saved.user, saved.securityContext);
}

/* InvalidOid if the relation is gone. */
Oid
RoleOwning(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

/* Only a superuser acts for a role that no longer exists. */
bool
RoleActsFor(Oid member, const char *owner)
{
	Oid role = get_role_oid(owner, true);

	return OidIsValid(role) ? has_privs_of_role(member, role) : superuser_arg(member);
}

/* The role as in GRANT, where it may be PUBLIC. */
const char *
RoleSql(Oid role)
{
	return role == ACL_ID_PUBLIC ? "PUBLIC" : quote_identifier(GetUserNameFromId(role, false));
}
