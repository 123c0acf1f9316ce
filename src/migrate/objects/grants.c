/*
 * grants.c
 *		The steps that change grants, or give them to a relation that is created again.
 *
 * The old relation still exists while its successor is planned, so the GrantsKeep functions
 * take the old one's OID.  Their steps go by its name, and so must be in a section that runs
 * after the successor has that name.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/syscache.h"

#include "compat.h"
#include "migrate/objects/grants.h"
#include "schema/privileges.h"
#include "server/catalogs.h"
#include "server/role.h"

void
GrantsKeepOwner(Section section, Oid relid)
{
	Target target = TargetOf(relid);

	PlanAlter(section, target, psprintf("keep the owner of %s", target.sql),
			  CommandMake(COMMAND_OWNER_TO, NULL, RoleSql(RoleOwning(relid))));
}

/*
 * Grant the item's privileges that have the grant option, or those that lack it.  A grant
 * by another role than the owner is made as that role, so that the role can still revoke
 * it.
 */
static void
PlanGrant(Section section, Target target, const AclItem *item, bool withOption)
{
	AclMode options = ACLITEM_GET_GOPTIONS(*item);
	AclMode rights = withOption ? options : ACLITEM_GET_PRIVS(*item) & ~options;
	Step *step;

	if (rights == ACL_NO_RIGHTS)
		return;
	step = PlanAdd(section, STEP_GRANT, target, psprintf("keep the grants on %s", target.sql),
				   RoleSql(item->ai_grantee));
	step->privileges = PrivilegeNames(rights);
	step->grantOption = withOption;
	if (item->ai_grantor != RoleOwning(target.relid))
		step->grantor = item->ai_grantor;
}

/*
 * Grant the ACL's items from the given one on.  They stay in order, so that a grantor has
 * its privilege before it passes it on.
 */
static void
PlanAcl(Section section, Target target, const Acl *acl, int first)
{
	for (int i = first; i < ACL_NUM(acl); i++)
	{
		PlanGrant(section, target, &ACL_DAT(acl)[i], true);
		PlanGrant(section, target, &ACL_DAT(acl)[i], false);
	}
}

/*
 * Give the successor exactly the old relation's grants.  A new relation starts with its
 * owner's usual privileges and its creator's default ones.  If the old one may differ from
 * that, those are revoked first.
 */
void
GrantsKeep(Section section, Oid relid)
{
	HeapTuple tuple = CatalogsRow(RelationRelationId, relid);
	Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);
	ObjectType type = form->relkind == RELKIND_SEQUENCE ? OBJECT_SEQUENCE : OBJECT_TABLE;
	Acl *usual = acldefault(type, form->relowner);
	Acl *defaults = get_user_default_acl(type, GetUserId(), form->relnamespace);
	bool isnull;
	Datum stored = CatalogsAttribute(RelationRelationId, tuple, Anum_pg_class_relacl, &isnull);
	Acl *acl = isnull ? usual : DatumGetAclP(stored);
	bool ownerAsUsual = defaults == NULL && ACL_NUM(acl) > 0 &&
						memcmp(ACL_DAT(acl), ACL_DAT(usual), sizeof(AclItem)) == 0;
	List *holders = list_make1(pstrdup(RoleSql(form->relowner)));
	Target target = TargetOf(relid);

	for (int i = 0; defaults != NULL && i < ACL_NUM(defaults); i++)
		if (ACL_DAT(defaults)[i].ai_grantee != form->relowner)
			holders = lappend(holders, pstrdup(RoleSql(ACL_DAT(defaults)[i].ai_grantee)));
	if (!ownerAsUsual)
		PlanAdd(section, STEP_REVOKE_ALL, target, psprintf("keep the grants on %s", target.sql),
				StringsJoin(holders, ", "));
	PlanAcl(section, target, acl, ownerAsUsual ? 1 : 0);
}

void
GrantsKeepOnColumn(Section section, Oid relid, const StoredColumn *column)
{
	bool isnull;
	Datum acl = SysCacheGetAttr(ATTNUM, CatalogsColumn(relid, column->attnum),
								Anum_pg_attribute_attacl, &isnull);

	if (!isnull)
		PlanAcl(section, TargetPart(TargetOf(relid), OBJECT_COLUMN, column->name),
				DatumGetAclP(acl), 0);
}

/* Add a GRANT or REVOKE of these rights, unless there are none. */
static void
PlanHolding(Section section, Target target, StepKind kind, const Holding *holding, AclMode rights,
			bool option)
{
	const char *role = RoleSql(holding->grantee);
	Step *step;

	if (rights == ACL_NO_RIGHTS)
		return;
	if (holding->column != NULL)
		target = TargetPart(target, OBJECT_COLUMN, holding->column->name);
	step = PlanAdd(
		section, kind, target,
		psprintf(kind == STEP_GRANT ? "grant privileges to %s" : "revoke privileges from %s", role),
		role);
	step->privileges = PrivilegeNames(rights);
	step->grantOption = option;

	/* Only its grantor can revoke a grant. */
	step->grantor = holding->grantor;
}

/* Add the steps that give an object the requested grants.  Its columns have their final names. */
void
GrantsPlan(Section section, Target target, const GrantChanges *changes)
{
	foreach_ptr(Holding, holding, changes->revoked)
	{
		PlanHolding(section, target, STEP_REVOKE, holding, holding->rights, false);
		PlanHolding(section, target, STEP_REVOKE, holding, holding->options, true);
	}
	foreach_ptr(Holding, holding, changes->granted)
	{
		PlanHolding(section, target, STEP_GRANT, holding, holding->rights & ~holding->options,
					false);
		PlanHolding(section, target, STEP_GRANT, holding, holding->options, true);
	}
}

/* Add the steps that give an object its requested description and grants. */
void
AccessPlan(Section section, Target target, const AccessChanges *changes)
{
	if (changes->redescribed)
		PlanComment(section, target, changes->description);
	GrantsPlan(section, target, &changes->grants);
}
