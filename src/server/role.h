/*
 * role.h
 *		Running as another role, in restricted mode.
 */
#ifndef RECONCILE_ROLE_H
#define RECONCILE_ROLE_H

/* What RoleRestore goes back to.  After an error, the (sub)transaction's abort restores it. */
typedef struct RoleSwitch
{
	Oid user;
	int securityContext;
	int level;
} RoleSwitch;

extern RoleSwitch RoleBecome(Oid role, const char *searchPath);
extern RoleSwitch RoleBecomeOwner(Oid relid);
extern RoleSwitch RoleLiftForcing(void);
extern void RoleRestore(RoleSwitch saved);
extern bool RoleCanBeAssumed(Oid role);
extern Oid RoleOwning(Oid relid);
extern bool RoleActsFor(Oid member, const char *owner);
extern const char *RoleSql(Oid role);

#endif /* RECONCILE_ROLE_H */
