/*
 * role.c
 *		Running as another role, in restricted mode.
 *
 * In restricted mode the server refuses SET ROLE, and whatever could run later with the
 * session's rights, such as deferred triggers, held cursors and temporary objects.  So code
 * that belongs to the role cannot gain the rights of the session's user.
 *
 * RoleBecome checks no permission: its caller must have decided that the switch is allowed.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/syscache.h"

#include "compat.h"
#include "server/role.h"
#include "server/session.h"

/*
 * Become the role, with this search_path, until RoleRestore.
 *
 * pg_temp is named last because it would otherwise be searched first, and the session's
 * temporary tables and types could stand in for those that the role's code means.
 */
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

/*
 * Become the owner of a table, to run its code.  That finds its names by the session's
 * search_path, as in the server's own commands.
 */
RoleSwitch
RoleBecomeOwner(Oid relid)
{
	return RoleBecome(RoleOwning(relid),
					  namespace_search_path[0] != '\0' ? namespace_search_path : "pg_catalog");
}

/*
 * Let forced row security spare a table's owner, as it does in the server's check of a foreign
 * key.  RoleRestore ends this.
 */
RoleSwitch
RoleLiftForcing(void)
{
	RoleSwitch saved;

	GetUserIdAndSecContext(&saved.user, &saved.securityContext);
	SetUserIdAndSecContext(saved.user, saved.securityContext | SECURITY_NOFORCE_RLS);
	saved.level = NewGUCNestLevel();
	return saved;
}

/* Go back to the previous user.  This also undoes every SET that the role's code has run. */
void
RoleRestore(RoleSwitch saved)
{
	AtEOXact_GUC(false, saved.level);
	SetUserIdAndSecContext(saved.user, saved.securityContext);
}

/* Has the current user the role's privileges, and may it also SET ROLE to it? */
bool
RoleCanBeAssumed(Oid role)
{
	return has_privs_of_role(GetUserId(), role) && member_can_set_role(GetUserId(), role);
}

/* The relation's owner, or InvalidOid if the relation is gone. */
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

/* Does member have the rights of the named role?  If that role is gone, only a superuser does. */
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
