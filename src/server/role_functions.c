/*
 * role_functions.c
 *		acts_for, by which the extension's views show a role only its own rows.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/acl.h"

#include "server/role.h"

PG_FUNCTION_INFO_V1(reconcile_acts_for);

/* Has the first role the rights of the second?  This decides whose contracts a role sees. */
Datum
reconcile_acts_for(PG_FUNCTION_ARGS)
{
	Oid member = get_role_oid(NameStr(*PG_GETARG_NAME(0)), false);

	PG_RETURN_BOOL(RoleActsFor(member, NameStr(*PG_GETARG_NAME(1))));
}
