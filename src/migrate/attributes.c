/*
 * attributes.c
 *		Giving a relation or column that is created again what it had beside its
 *		definition: owner, grants, storage and options.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "access/toast_compression.h"
#include "catalog/pg_attribute.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "server/catalogs.h"

const char *
AttributesRoleSql(Oid role)
{
	return role == ACL_ID_PUBLIC ? "PUBLIC" : quote_identifier(GetUserNameFromId(role, false));
}

/* The privilege that an aclitem shows as this letter. */
const char *
AttributesPrivilegeName(char letter)
{
	static const char letters[] = "arwdDxtUm";
	static const char *const names[] = {"INSERT",	  "SELECT",	 "UPDATE", "DELETE",  "TRUNCATE",
										"REFERENCES", "TRIGGER", "USAGE",  "MAINTAIN"};
	const char *found = strchr(letters, letter);

	if (found == NULL)
		elog(ERROR, "unexpected privilege \"%c\"", letter);
	return names[found - letters];
}

/* The DefElems of a relation's WITH. */
List *
AttributesOptions(Oid relid)
{
	HeapTuple tuple = CatalogsRow(RelationRelationId, relid);
	bool isnull;
	Datum options = CatalogsAttribute(RelationRelationId, tuple, Anum_pg_class_reloptions, &isnull);

	return isnull ? NIL : untransformRelOptions(options);
}

/* " WITH (...)" with the options of a relation and of its TOAST table, or nothing. */
char *
AttributesWithClause(Oid relid)
{
	Oid toast = CatalogsClass(relid)->reltoastrelid;
	List *options = AttributesOptions(relid);

	foreach_node(DefElem, option, OidIsValid(toast) ? AttributesOptions(toast) : NIL)
	{
		option->defnamespace = "toast";
		options = lappend(options, option);
	}
	return options != NIL ? psprintf(" WITH %s", PrintOptions(options)) : "";
}

static Oid
OwnerOf(Oid relid)
{
	return CatalogsClass(relid)->relowner;
}

void
AttributesPlanOwner(MigrationPlan *plan, Oid relid, const char *keyword)
{
	char *name = RelationSql(relid);

	PlanAddOther(
		plan, psprintf("keep the owner of %s", name),
		psprintf("ALTER %s %s OWNER TO %s", keyword, name, AttributesRoleSql(OwnerOf(relid))));
}

/* The column may be NULL.  A grant by another role than the owner is made as that role. */
static void
PlanGrant(MigrationPlan *plan, Oid relid, const char *column, const AclItem *item, bool withOption)
{
	AclMode options = ACLITEM_GET_GOPTIONS(*item);
	AclMode rights = withOption ? options : ACLITEM_GET_PRIVS(*item) & ~options;
	char *name = RelationSql(relid);
	List *privileges = NIL;
	char *sql;
	Step *step;

	for (int bit = 0; bit < N_ACL_RIGHTS; bit++)
		if (rights & ((AclMode) 1 << bit))
			privileges = lappend(
				privileges,
				psprintf("%s%s", AttributesPrivilegeName(ACL_ALL_RIGHTS_STR[bit]),
						 column != NULL ? psprintf(" (%s)", quote_identifier(column)) : ""));
	if (privileges == NIL)
		return;

	sql = psprintf("GRANT %s ON %s TO %s%s", StringsJoin(privileges, ", "), name,
				   AttributesRoleSql(item->ai_grantee), withOption ? " WITH GRANT OPTION" : "");
	step = PlanAddOther(plan, psprintf("keep the grants on %s", name), sql);
	if (item->ai_grantor == OwnerOf(relid))
		return;
	step->grantor = item->ai_grantor;
	step->grant = sql;
	step->compound = true;
	step->sql =
		psprintf("SET LOCAL ROLE %s;\n%s;\nSET LOCAL ROLE %s", AttributesRoleSql(item->ai_grantor),
				 sql, quote_literal_cstr(GetConfigOption("role", false, false)));
}

static void
PlanAcl(MigrationPlan *plan, Oid relid, const char *column, const Acl *acl, int skip)
{
	for (int i = 0; i < ACL_NUM(acl); i++)
	{
		if (i == skip)
			continue;
		PlanGrant(plan, relid, column, &ACL_DAT(acl)[i], true);
		PlanGrant(plan, relid, column, &ACL_DAT(acl)[i], false);
	}
}

/* A new relation starts with its creator's default privileges, which the old one may lack. */
void
AttributesPlanGrants(MigrationPlan *plan, Oid relid)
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
	List *holders = list_make1(pstrdup(AttributesRoleSql(form->relowner)));

	for (int i = 0; defaults != NULL && i < ACL_NUM(defaults); i++)
		if (ACL_DAT(defaults)[i].ai_grantee != form->relowner)
			holders = lappend(holders, pstrdup(AttributesRoleSql(ACL_DAT(defaults)[i].ai_grantee)));
	if (!ownerAsUsual)
		PlanAddOther(
			plan, psprintf("keep the grants on %s", RelationSql(relid)),
			psprintf("REVOKE ALL ON %s FROM %s", RelationSql(relid), StringsJoin(holders, ", ")));
	PlanAcl(plan, relid, NULL, acl, ownerAsUsual ? 0 : -1);
}

static HeapTuple
AttributeRow(Oid relid, AttrNumber attnum)
{
	HeapTuple tuple = SearchSysCacheCopyAttNum(relid, attnum);

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for attribute %d of relation %u", attnum, relid);
	return tuple;
}

bool
AttributesSameStorage(Oid relid, AttrNumber attnum, Oid other, AttrNumber otherAttnum)
{
	Form_pg_attribute a = (Form_pg_attribute) GETSTRUCT(AttributeRow(relid, attnum));
	Form_pg_attribute b = (Form_pg_attribute) GETSTRUCT(AttributeRow(other, otherAttnum));

	return a->attstorage == b->attstorage && a->attcompression == b->attcompression;
}

/*
 * The ALTER TABLE commands that keep a column's storage and compression, if its
 * new type can.  With all, they also state what is the default.
 */
List *
AttributesStorageCommands(Oid relid, AttrNumber attnum, const char *name, Oid newType, bool all)
{
	Form_pg_attribute form = (Form_pg_attribute) GETSTRUCT(AttributeRow(relid, attnum));
	bool ownStorage = form->attstorage != get_typstorage(form->atttypid);
	bool ownCompression = CompressionMethodIsValid(form->attcompression);
	char storage = ownStorage ? form->attstorage : get_typstorage(newType);
	List *commands = NIL;

	if (!TypeIsToastable(newType))
		return NIL;
	if (ownStorage || all)
		commands =
			lappend(commands, psprintf("ALTER COLUMN %s SET STORAGE %s", quote_identifier(name),
									   storage == TYPSTORAGE_PLAIN		? "PLAIN"
									   : storage == TYPSTORAGE_EXTERNAL ? "EXTERNAL"
									   : storage == TYPSTORAGE_MAIN		? "MAIN"
																		: "EXTENDED"));
	if (ownCompression || all)
		commands = lappend(
			commands,
			psprintf("ALTER COLUMN %s SET COMPRESSION %s", quote_identifier(name),
					 ownCompression ? GetCompressionMethodName(form->attcompression) : "DEFAULT"));
	return commands;
}

/* Give the column of this name, of the given new type, what the numbered one has now. */
void
AttributesPlanColumn(MigrationPlan *plan, Oid relid, AttrNumber attnum, const char *name,
					 Oid newType)
{
	HeapTuple tuple = AttributeRow(relid, attnum);
	List *commands = AttributesStorageCommands(relid, attnum, name, newType, false);
	bool isnull;
	Datum value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull);

	if (!isnull && DatumGetInt16(value) >= 0)
		commands = lappend(commands, psprintf("ALTER COLUMN %s SET STATISTICS %d",
											  quote_identifier(name), DatumGetInt16(value)));
	value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attoptions, &isnull);
	foreach_node(DefElem, option, isnull ? NIL : untransformRelOptions(value))
		if (strcmp(option->defname, ATTRIBUTE_VERSION_OPTION) != 0)
			commands = lappend(commands, psprintf("ALTER COLUMN %s SET %s", quote_identifier(name),
												  PrintOptions(list_make1(option))));
	if (commands != NIL)
		PlanAddOther(
			plan, psprintf("keep the options of column %s", name),
			psprintf("ALTER TABLE ONLY %s %s", RelationSql(relid), StringsJoin(commands, ", ")));

	value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attacl, &isnull);
	if (!isnull)
		PlanAcl(plan, relid, name, DatumGetAclP(value), -1);
}
