/*
 * register.c
 *		From the arguments of register to a checked contract.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compare/compare.h"
#include "compat.h"
#include "contract/contract.h"
#include "contract/register.h"
#include "contract/store.h"
#include "merge/merge_types.h"
#include "schema/bind.h"
#include "schema/catalog.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "schema/names.h"
#include "schema/schema.h"
#include "server/relation.h"
#include "server/role.h"
#include "server/session.h"
#include "server/strings.h"
#include "settings.h"
#include "types/sqltype.h"
#include "write/partition.h"

static ContractName
LastingName(const NamedRelation *relation)
{
	if (isAnyTempNamespace(relation->namespace))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("a contract cannot name the temporary relation %s", relation->sql),
				errhint("Use a permanent relation: a contract outlives the session."));
	return ContractNameMake(get_namespace_name(relation->namespace), relation->name);
}

/* Inheriting a role's privileges does not always allow running code as that role. */
static char *
RequireRole(Oid role, const NamedRelation *table)
{
	if (!has_privs_of_role(GetUserId(), role) || !member_can_set_role(GetUserId(), role))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of relation %s", table->sql),
				errhint("Run this as its owner, or as a member of that role."));
	return GetUserNameFromId(role, false);
}

/* The relation's owner.  While it is missing, its contract stays with the role that has it. */
static char *
ChooseOwner(const NamedRelation *table, const ContractName *name)
{
	char *holder;
	AclResult access;

	if (OidIsValid(table->relid))
		return RequireRole(RoleOwning(table->relid), table);
	holder = StoreOwner(name);
	if (holder != NULL && OidIsValid(get_role_oid(holder, true)))
		return RequireRole(get_role_oid(holder, false), table);
	access = object_aclcheck(NamespaceRelationId, table->namespace, GetUserId(), ACL_CREATE);
	if (access != ACLCHECK_OK)
		aclcheck_error(access, OBJECT_SCHEMA, name->schema);
	return GetUserNameFromId(GetUserId(), false);
}

/* The schemas that the session searches now, so that "$user" does not change its meaning. */
static char *
FreezeSearchPath(void)
{
	List *names = NIL;

	foreach_oid(namespace, fetch_search_path(false))
		if (!isAnyTempNamespace(namespace) && get_namespace_name(namespace) != NULL)
			names = lappend(names, get_namespace_name(namespace));
	return names != NIL ? StringsQuoteNames(names) : pstrdup("pg_catalog");
}

/* A missing relation counts as the table that it will be. */
static char
KindOf(const NamedRelation *relation)
{
	return OidIsValid(relation->relid) ? get_rel_relkind(relation->relid) : RELKIND_RELATION;
}

static bool
IsLocalTable(char relkind)
{
	return relkind == RELKIND_RELATION || relkind == RELKIND_PARTITIONED_TABLE;
}

static bool
IsTable(char relkind)
{
	return IsLocalTable(relkind) || relkind == RELKIND_FOREIGN_TABLE;
}

/* The source may be missing too: it can be a target that has not been built yet. */
static ContractName
SourceName(const char *name)
{
	NamedRelation *source = RelationFind(name, NoLock, true);
	char relkind = KindOf(source);

	if (!IsTable(relkind) && relkind != RELKIND_VIEW && relkind != RELKIND_MATVIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s cannot be the source of a build", source->sql),
				errhint("Name a table or a view."));
	return LastingName(source);
}

static void
SetSource(Contract *contract, const Registration *registration, const NamedRelation *table)
{
	if (registration->source == NULL)
	{
		if (registration->mode != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("the contract of %s has a mode but no source", table->sql),
					errhint("Name the relation that it is built from, or leave out \"mode\"."));
		return;
	}
	if (!IsTable(KindOf(table)))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a table, so it cannot be a build target", table->sql),
				errhint("Leave out \"source\" to have it verified only."));
	contract->source = SourceName(registration->source);
	if (strcmp(contract->source.sql, contract->name.sql) == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("dependency cycle: %s -> %s", table->sql, table->sql),
				errhint("Build it from another relation."));
}

typedef struct Draft
{
	const Registration *registration;
	Contract *contract;
	const Contract *target; /* the build target whose drift is being accepted; or NULL */
} Draft;

/* Accepting drift changes the table's shape in the contract, and not how its rows are made. */
static void
KeepReadingKeys(Schema *now, const Schema *before)
{
	FieldIndex *columns = FieldIndexCreate(now->fields, before->caseSensitive);

	foreach_ptr(Field, field, before->fields)
	{
		Field *column = FieldIndexFind(columns, field->name);

		if (column == NULL || column->generatedSql != NULL)
			continue;
		column->renamedFrom = field->renamedFrom;
		column->usingSql = field->usingSql;
		column->computeSql = field->computeSql;
		column->from = field->from;
		column->nullIf = field->nullIf;
		if (!SqlTypeIsString(SqlTypeItem(column->type->sql)))
			column->format = field->format;
		if (column->type->sql.oid == JSONBOID && MergeLivesInJson(field->type))
			column->type = field->type;
	}
	now->policiesJson = before->policiesJson;
	now->caseSensitive |= before->caseSensitive;
}

/* The document of the table as it is. */
static Jsonb *
PresentDocument(const NamedRelation *table, const Contract *target)
{
	Schema *schema = CatalogSchema(table->relid);

	if (target != NULL)
		KeepReadingKeys(schema, DocumentRead(target->requested));
	return DocumentWrite(schema);
}

/* The table may differ from the document, but the document must make sense for it. */
static bool
CompleteDraft(void *arg)
{
	const Registration *registration = ((Draft *) arg)->registration;
	Contract *contract = ((Draft *) arg)->contract;
	const Contract *target = ((Draft *) arg)->target;
	NamedRelation *table;
	Schema *requested;
	Policies policies;

	SessionPinLockTimeout(SettingResolve(SETTING_LOCK_TIMEOUT, NULL, NULL));
	table = ContractRelation(contract, AccessShareLock);
	if (registration->requested == NULL && !OidIsValid(table->relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s\" does not exist", registration->relation),
				errhint("To register a table that is yet to be created, pass its document."));

	/* A document has no word for a view's query, a foreign server or a parent. */
	contract->creatable = IsLocalTable(KindOf(table)) && !has_superclass(table->relid);
	contract->requested =
		registration->requested != NULL ? registration->requested : PresentDocument(table, target);
	requested = BindDocument(contract->requested);

	policies = (target != NULL ? ContractSchema(target) : requested)->policies;
	if (registration->requested == NULL)
	{
		policies.given[SETTING_MIGRATION_POLICY] = true;
		policies.values[SETTING_MIGRATION_POLICY] = MIGRATION_STRICT;
	}
	policies.values[SETTING_OUTPUT_MODE] =
		SettingResolve(SETTING_OUTPUT_MODE, registration->mode, &policies);
	policies.given[SETTING_OUTPUT_MODE] = true;
	contract->policies = ContractFreezePolicies(&policies);

	WritePartition(requested, contract->partition,
				   SettingResolve(SETTING_DATE_ORDER, NULL, &policies));
	CompareTable(table, requested, SettingResolve(SETTING_MIGRATION_POLICY, NULL, &policies));
	return false;
}

/* With no document, a build target stays one, and keeps all that the call does not give anew. */
static const Contract *
InheritTarget(Registration *registration, Contract *contract)
{
	const Contract *target =
		registration->requested == NULL ? StoreFindByName(&contract->name) : NULL;

	if (target == NULL || target->source.sql == NULL)
		return NULL;

	/* Another role's expressions must not come to run as the new owner unseen. */
	if (strcmp(target->owner, contract->owner) != 0)
	{
		if (registration->source == NULL)
			ereport(WARNING, errcode(ERRCODE_WARNING),
					errmsg("%s is no longer a build target: its contract belonged to role \"%s\"",
						   contract->name.sql, target->owner),
					errhint("Register it with its document and its source."));
		return NULL;
	}
	if (registration->source == NULL)
		registration->source = target->source.sql;
	if (contract->partition == NULL && StringsSame(registration->source, target->source.sql))
		contract->partition = target->partition;
	contract->searchPath = target->searchPath;
	return target;
}

/* No lock is kept, so one transaction can register any number of tables. */
int
ContractRegister(const Registration *given)
{
	Registration registration = *given;
	NamedRelation *table = RelationFind(given->relation, NoLock, true);
	Contract contract = {.name = LastingName(table), .partition = given->partition};
	Draft draft = {&registration, &contract, NULL};

	contract.owner = ChooseOwner(table, &contract.name);
	contract.searchPath = FreezeSearchPath();
	draft.target = InheritTarget(&registration, &contract);
	SetSource(&contract, &registration, table);
	ContractRunOrFail(&contract, CompleteDraft, &draft);
	return StoreSave(&contract, OidIsValid(table->relid));
}
