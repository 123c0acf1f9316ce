/*
 * lookup.c
 *		Looking names up with another role's rights, without running anything as that role.
 *
 * The parser checks the current role's rights on schemas, so the request of a view must be
 * analyzed as the view's owner.  But analyzing can fold constants, and a plain view never runs a
 * function as its owner.  So our own code folds nothing meanwhile, and a hook stops whatever else
 * would run.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "server/lookup.h"
#include "server/role.h"

static object_access_hook_type previousObjectAccess = NULL;
static bool lookingUp = false;

static void
OnObjectAccess(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	if (lookingUp && access == OAT_FUNCTION_EXECUTE &&
		(objectId >= FirstNormalObjectId || func_volatile(objectId) != PROVOLATILE_IMMUTABLE))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("function %s would run with the rights of a view's owner",
				   format_procedure(objectId)),
			errhint(
				"A domain's check calls it while the view's request is read. Use that domain's base type there."));
	if (previousObjectAccess != NULL)
		previousObjectAccess(access, classId, objectId, subId, arg);
}

void
LookupInit(void)
{
	previousObjectAccess = object_access_hook;
	object_access_hook = OnObjectAccess;
}

/* Is this inside LookupAs?  Then no expression may be planned. */
bool
LookupIsRunning(void)
{
	return lookingUp;
}

/* Run the callback as the role, with only pg_catalog in the search_path. */
void
LookupAs(Oid role, void (*callback)(void *arg), void *arg)
{
	RoleSwitch saved = RoleBecome(role, "pg_catalog");
	bool outer = lookingUp;

	PG_TRY();
	{
		lookingUp = true;
		callback(arg);
	}
	PG_FINALLY();
	{
		lookingUp = outer;
	}
	PG_END_TRY();
	RoleRestore(saved);
}
