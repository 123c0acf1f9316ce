/*
 * privileges.c
 *		Privileges as a document names them, and as the catalog stores them.
 *
 * The owner's own privileges are left out on both sides: they come with the object, and the owner
 * can always take them back.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "schema/privileges.h"
#include "server/catalogs.h"

/* The letters by which an aclitem shows the privileges, and their names. */
static const char letters[] = "arwdDxtXUCm";
static const char *const names[] = {"INSERT",	"SELECT",	  "UPDATE",	 "DELETE",
									"TRUNCATE", "REFERENCES", "TRIGGER", "EXECUTE",
									"USAGE",	"CREATE",	  "MAINTAIN"};

const char *
PrivilegeName(char letter)
{
	const char *found = strchr(letters, letter);

	if (found == NULL)
		elog(ERROR, "unexpected privilege \"%c\"", letter);
	return names[found - letters];
}

List *
PrivilegeNames(AclMode rights)
{
	List *list = NIL;

	for (int bit = 0; bit < N_ACL_RIGHTS; bit++)
		if (rights & ((AclMode) 1 << bit))
			list = lappend(list, pstrdup(PrivilegeName(ACL_ALL_RIGHTS_STR[bit])));
	return list;
}

/* The rights that a name means, among those that the object has. */
static AclMode
ParsePrivilege(const Grant *grant, const char *name, AclMode possible)
{
	if (pg_strcasecmp(name, "ALL") == 0 || pg_strcasecmp(name, "ALL PRIVILEGES") == 0)
		return possible;
	for (int bit = 0; bit < N_ACL_RIGHTS; bit++)
		if ((possible & ((AclMode) 1 << bit)) &&
			pg_strcasecmp(name, PrivilegeName(ACL_ALL_RIGHTS_STR[bit])) == 0)
			return (AclMode) 1 << bit;
	ereport(ERROR, errcode(ERRCODE_INVALID_GRANT_OPERATION),
			errmsg("invalid privilege \"%s\" in the grant to \"%s\"", name, grant->role),
			errhint("List any of %s, or ALL.", StringsJoin(PrivilegeNames(possible), ", ")));
}

/* The grantee's Holding on the column, with those of all grantors added up. */
Holding
PrivilegesHeld(List *holdings, Oid grantee, const Field *column)
{
	Holding sum = {.grantee = grantee, .column = column};

	foreach_ptr(Holding, holding, holdings)
	{
		if (holding->grantee != grantee || holding->column != column)
			continue;
		sum.rights |= holding->rights;
		sum.options |= holding->options;
	}
	return sum;
}

/* Add to a list that has one Holding for each grantor, grantee and column. */
List *
PrivilegesAdd(List *holdings, Holding more)
{
	Holding *copy;

	if (more.rights == ACL_NO_RIGHTS && more.options == ACL_NO_RIGHTS)
		return holdings;
	foreach_ptr(Holding, holding, holdings)
	{
		if (holding->grantee != more.grantee || holding->grantor != more.grantor ||
			holding->column != more.column)
			continue;
		holding->rights |= more.rights;
		holding->options |= more.options;
		return holdings;
	}
	copy = palloc(sizeof(Holding));
	*copy = more;
	return lappend(holdings, copy);
}

static Oid
Grantee(const Grant *grant)
{
	Oid role = get_role_oid(grant->role, true);

	if (!OidIsValid(role) && pg_strcasecmp(grant->role, "public") != 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("role \"%s\" of a grant does not exist", grant->role),
			errhint("Create the role first. Its name is written as it is, without double quotes."));
	return role;
}

/*
 * The Holdings that a document's Grants ask for, on an object that has the possible rights.
 * Its columns are NULL unless it is a relation.
 */
List *
PrivilegesRequested(List *grants, Oid owner, AclMode possible, FieldIndex *columns)
{
	List *holdings = NIL;

	foreach_ptr(Grant, grant, grants)
	{
		Holding holding = {.grantee = Grantee(grant)};

		CHECK_FOR_INTERRUPTS();
		foreach_ptr(char, name, grant->privileges)
			holding.rights |= ParsePrivilege(
				grant, name, grant->columns != NIL ? ACL_ALL_RIGHTS_COLUMN : possible);
		if (grant->grantable && holding.grantee == ACL_ID_PUBLIC)
			ereport(ERROR, errcode(ERRCODE_INVALID_GRANT_OPERATION),
					errmsg("a grant to public cannot be grantable"),
					errhint("Name the roles that may pass it on."));
		holding.options = grant->grantable ? holding.rights : ACL_NO_RIGHTS;
		foreach_ptr(char, name, grant->columns != NIL ? grant->columns : list_make1(NULL))
		{
			holding.column = name != NULL && columns != NULL ? FieldIndexFind(columns, name) : NULL;
			if (name != NULL && holding.column == NULL)
				ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("column \"%s\" of the grant to \"%s\" does not exist", name,
							   grant->role),
						errhint("Name the columns as the document's fields do."));
			if (holding.grantee != owner)
				holdings = PrivilegesAdd(holdings, holding);
		}
	}
	return holdings;
}

/* Append the Holdings of an ACL, which may be NULL, in its order. */
List *
PrivilegesOfAcl(List *holdings, const Acl *acl, Oid owner, const Field *column)
{
	for (int i = 0; acl != NULL && i < ACL_NUM(acl); i++)
	{
		AclItem item = ACL_DAT(acl)[i];

		if (item.ai_grantee != owner)
			holdings = PrivilegesAdd(
				holdings,
				(Holding){item.ai_grantee, item.ai_grantor != owner ? item.ai_grantor : InvalidOid,
						  column, ACLITEM_GET_PRIVS(item), ACLITEM_GET_GOPTIONS(item)});
	}
	return holdings;
}

/* The Holdings on a relation, and then on those of the fields that are columns of it already. */
List *
PrivilegesOfRelation(Oid relid, List *fields)
{
	HeapTuple tuple = CatalogsClassRow(relid);
	Oid owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	bool isnull;
	Datum acl = CatalogsAttribute(RelationRelationId, tuple, Anum_pg_class_relacl, &isnull);
	List *holdings = isnull ? NIL : PrivilegesOfAcl(NIL, DatumGetAclP(acl), owner, NULL);

	/* One scan is faster than a cache miss for each column, and few columns have grants. */
	foreach_ptr(HeapTupleData, column,
				CatalogsScan(AttributeRelationId, AttributeRelidNumIndexId,
							 Anum_pg_attribute_attrelid, relid))
	{
		if (heap_attisnull(column, Anum_pg_attribute_attacl, NULL))
			continue;
		acl = CatalogsAttribute(AttributeRelationId, column, Anum_pg_attribute_attacl, &isnull);
		foreach_ptr(Field, field, fields)
			if (field->stored != NULL &&
				strcmp(field->stored->name,
					   NameStr(((Form_pg_attribute) GETSTRUCT(column))->attname)) == 0)
				holdings = PrivilegesOfAcl(holdings, DatumGetAclP(acl), owner, field);
	}
	return holdings;
}

static List *
AppendGrant(List *grants, const Holding *holding, AclMode rights, bool grantable)
{
	Grant *grant = palloc(sizeof(Grant));

	*grant = (Grant){holding->grantee == ACL_ID_PUBLIC ? "public"
													   : GetUserNameFromId(holding->grantee, false),
					 PrivilegeNames(rights),
					 holding->column != NULL ? list_make1(holding->column->name) : NIL, grantable};
	return rights != ACL_NO_RIGHTS ? lappend(grants, grant) : grants;
}

/* A Holding as a document would state it: in one Grant, or in two if only a part is grantable. */
List *
PrivilegesAsGrants(const Holding *holding)
{
	return AppendGrant(AppendGrant(NIL, holding, holding->rights & ~holding->options, false),
					   holding, holding->options, true);
}

/* The rights that an Owned of this type has. */
AclMode
PrivilegesPossible(ObjectType type)
{
	return type == OBJECT_SCHEMA	 ? ACL_ALL_RIGHTS_SCHEMA
		   : type == OBJECT_SEQUENCE ? ACL_ALL_RIGHTS_SEQUENCE
		   : type == OBJECT_FUNCTION ? ACL_ALL_RIGHTS_FUNCTION
									 : ACL_ALL_RIGHTS_TYPE;
}

/*
 * The Holdings on an object.  One that is yet to be created gets the caller's default privileges.
 */
List *
PrivilegesOfObject(const Owned *object, Oid owner)
{
	Acl *acl;

	if (OidIsValid(object->oid))
	{
		bool isnull;
		Datum stored = CatalogsAttribute(object->classId, CatalogsRow(object->classId, object->oid),
										 get_object_attnum_acl(object->classId), &isnull);

		acl = isnull ? NULL : DatumGetAclP(stored);
	}
	else
	{
		owner = GetUserId();
		acl = get_user_default_acl(object->type, owner, object->namespace);
	}
	return PrivilegesOfAcl(NIL, acl != NULL ? acl : acldefault(object->type, owner), owner, NULL);
}

static int
CompareGrantsByRole(const ListCell *a, const ListCell *b)
{
	const Grant *first = lfirst(a);
	const Grant *second = lfirst(b);
	int order = strcmp(first->role, second->role);

	if (order == 0)
		order = strcmp(StringsJoin(first->columns, ","), StringsJoin(second->columns, ","));
	return order != 0 ? order : (int) first->grantable - (int) second->grantable;
}

/* The Holdings as Grants, whoever made them, in an order that does not depend on their history. */
List *
PrivilegesAsSortedGrants(List *holdings)
{
	List *sums = NIL;
	List *grants = NIL;

	foreach_ptr(Holding, holding, holdings)
		sums = PrivilegesAdd(sums, (Holding){holding->grantee, InvalidOid, holding->column,
											 holding->rights, holding->options});
	foreach_ptr(Holding, sum, sums)
		grants = list_concat(grants, PrivilegesAsGrants(sum));
	list_sort(grants, CompareGrantsByRole);
	return grants;
}
