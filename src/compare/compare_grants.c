/*
 * compare_grants.c
 *		A migration policy applied to grants.
 *
 * A role has a privilege if any grantor has given it.  RELAXED revokes nothing.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compare/compare_grants.h"
#include "compat.h"
#include "schema/fittings_document.h"
#include "schema/privileges.h"
#include "server/json.h"

static Jsonb *
HoldingValue(const Holding *holding)
{
	JsonBuilder json = {0};

	if (holding->rights == ACL_NO_RIGHTS)
		return NULL;
	FittingsWriteGrants(&json, NULL, PrivilegesAsGrants(holding));
	return JsonFinish(&json);
}

/* Report how one role's privileges on the object, or on one column, differ. */
static void
Report(Comparison *comparison, const Holding *has, const Holding *wants)
{
	const char *role =
		has->grantee == ACL_ID_PUBLIC ? "public" : GetUserNameFromId(has->grantee, false);
	bool lacks = (wants->rights & ~has->rights) != 0 || (wants->options & ~has->options) != 0;

	if (has->rights == wants->rights && has->options == wants->options)
		return;
	CompareReport(
		comparison,
		(Difference){"grant",
					 has->column != NULL ? psprintf("%s (%s)", role, has->column->name) : role,
					 has->rights == ACL_NO_RIGHTS	  ? "missing"
					 : wants->rights == ACL_NO_RIGHTS ? "extra"
													  : "privileges",
					 HoldingValue(has), HoldingValue(wants), lacks || comparison->strict});
}

/* Does a role lose the right to pass a privilege on? */
static bool
LosesOption(List *actual, List *requested)
{
	foreach_ptr(Holding, holding, actual)
		if (holding->options &
			~PrivilegesHeld(requested, holding->grantee, holding->column).options)
			return true;
	return false;
}

/*
 * Decide what to revoke, from the last grant to the first, so that nothing depends on what is
 * revoked.  Return the Holdings that remain.
 *
 * A grant that was passed on cannot outlive its grantor's option.  So if any option goes, all such
 * grants go too, and the owner makes again those that are requested.
 */
static List *
DecideRevokes(GrantChanges *changes, List *actual, List *requested)
{
	bool unwinds = LosesOption(actual, requested);
	List *remaining = NIL;

	for (int i = list_length(actual) - 1; i >= 0; i--)
	{
		Holding extra = *(Holding *) list_nth(actual, i);
		Holding wants = PrivilegesHeld(unwinds && OidIsValid(extra.grantor) ? NIL : requested,
									   extra.grantee, extra.column);
		Holding kept = extra;

		kept.rights &= wants.rights;
		kept.options &= wants.options;
		remaining = PrivilegesAdd(remaining, kept);
		extra.options &= wants.rights & ~wants.options;
		extra.rights &= ~wants.rights;
		changes->revoked = PrivilegesAdd(changes->revoked, extra);
	}
	return remaining;
}

/* Compare two lists of Holdings, whose columns are the same Fields. */
GrantChanges
CompareGrants(Comparison *comparison, List *actual, List *requested)
{
	GrantChanges changes = {NIL, NIL};
	List *seen = NIL;

	foreach_ptr(Holding, holding, list_concat_copy(requested, actual))
	{
		Holding has = PrivilegesHeld(actual, holding->grantee, holding->column);
		Holding wants = PrivilegesHeld(requested, holding->grantee, holding->column);

		CHECK_FOR_INTERRUPTS();
		if (PrivilegesHeld(seen, holding->grantee, holding->column).rights == ACL_NO_RIGHTS)
			Report(comparison, &has, &wants);
		seen = lappend(seen, holding);
	}

	if (comparison->strict)
		actual = DecideRevokes(&changes, actual, requested);

	foreach_ptr(Holding, wants, requested)
	{
		Holding has = PrivilegesHeld(actual, wants->grantee, wants->column);
		Holding lacks = *wants;

		/* A REVOKE on the table reaches its columns too, so those are granted again. */
		if (wants->column != NULL)
		{
			Holding lost = PrivilegesHeld(changes.revoked, wants->grantee, NULL);

			has.rights &= ~lost.rights;
			has.options &= ~(lost.rights | lost.options);
		}
		lacks.options &= ~has.options;
		lacks.rights = (lacks.rights & ~has.rights) | lacks.options;
		changes.granted = PrivilegesAdd(changes.granted, lacks);
	}
	return changes;
}
