/*
 * register.c
 *		From the arguments of register to a checked contract.
 *
 * The caller's right to register is checked first, without a lock on the relation.  The
 * document is then bound as the contract's owner, under a lock and with the ownership
 * checked again, in a subtransaction that is rolled back.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compare/compare.h"
#include "compat.h"
#include "contract/build_migrate.h"
#include "contract/checks.h"
#include "contract/contract.h"
#include "contract/register.h"
#include "contract/store.h"
#include "contract/watch.h"
#include "merge/merge_types.h"
#include "schema/bind.h"
#include "schema/catalog.h"
#include "schema/catalog_fittings.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "schema/names.h"
#include "schema/schema.h"
#include "server/errors.h"
#include "server/relation.h"
#include "server/role.h"
#include "server/session.h"
#include "server/strings.h"
#include "settings.h"
#include "types/sqltype.h"
#include "write/partition.h"

/* The relation's name for a contract.  A temporary relation is refused. */
static ContractName
LastingName(const NamedRelation *relation)
{
	if (isAnyTempNamespace(relation->namespace))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("a contract cannot name the temporary relation %s", relation->sql),
				errhint("Use a permanent relation: a contract outlives the session."));
	return ContractNameMake(get_namespace_name(relation->namespace), relation->name);
}

/*
 * Return the role's name, or fail unless the caller both has its rights and may SET ROLE to
 * it.  The contract's expressions will run as that role, and inheriting a role's rights
 * does not always allow that.
 */
static char *
RequireRole(Oid role, const NamedRelation *table)
{
	if (!RoleCanBeAssumed(role))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of relation %s", table->sql),
				errhint("Run this as its owner, or as a member of that role."));
	return GetUserNameFromId(role, false);
}

/*
 * The role that the contract will belong to, which is the relation's owner.  If the
 * relation is missing, it is the owner of the existing contract, or else the caller, who
 * then needs CREATE on the schema.
 */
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

/* The relation's relkind.  A missing one counts as the plain table that build would create. */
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

/* Check the name of a build's source. It may be missing, as a target that is yet to be built is. */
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
	const Contract *target;	  /* the build target whose drift is being accepted; or NULL */
	const Contract *previous; /* NULL if there is none, or a document is given */
} Draft;

/*
 * Copy the keys that say how each field is read, and the policies, from a target's previous
 * document to the new one.  Accepting drift changes the table's shape in the contract, but
 * not how its rows are made.
 */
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
		column->rescue = field->rescue;
		if (!SqlTypeIsString(SqlTypeItem(column->type->sql)))
			column->format = field->format;
		if (column->type->sql.oid == JSONBOID && MergeLivesInJson(field->type))
			column->type = field->type;
	}
	now->nullIf = before->nullIf;
	now->policiesJson = before->policiesJson;
	now->caseSensitive |= before->caseSensitive;
}

/*
 * The document of the table as it is, with its row security if it has any.  Whatever else the
 * previous contract managed or asked stays so, since accepting one change must not end other
 * checks.
 */
static Jsonb *
PresentDocument(const NamedRelation *table, const Draft *draft)
{
	Schema *schema = CatalogSchema(table->relid);
	Schema *model =
		draft->previous != NULL ? DocumentRead(draft->previous->requested) : SchemaMake(NIL);
	Fittings security =
		CatalogFittings(table->relid, (bool[NUM_FITTING_KEYS]){[FITTING_ROW_POLICIES] = true});

	if (security.rowSecurity != ROW_SECURITY_OFF || security.attachments != NIL)
		model->fittings.manages[FITTING_ROW_SECURITY] =
			model->fittings.manages[FITTING_ROW_POLICIES] = true;
	CatalogExtend(schema, model);

	/* Another role's checks would come to run as the new owner. */
	if (draft->previous != NULL && strcmp(draft->previous->owner, draft->contract->owner) == 0)
		schema->terms = model->terms;
	else if (model->terms.checks != NIL || model->terms.enforce)
		ereport(
			WARNING,
			errmsg(
				"the contract of %s loses its \"checks\" and \"enforce\", since it has a new owner",
				table->sql),
			errhint("Register it with its document."));
	if (draft->target != NULL)
		KeepReadingKeys(schema, model);
	return DocumentWrite(schema);
}

typedef struct Alone
{
	const NamedRelation *table;
	Schema *requested;
	MigrationPolicy policy;
	bool fits; /* the result: the table needs no migration */
} Alone;

static bool
CompareAlone(void *arg)
{
	Alone *alone = arg;

	alone->fits = !CompareTable(alone->table, alone->requested, alone->policy)->required;
	return false;
}

/*
 * Fill in the contract's document and policies, and check them.  The table may differ from
 * the document, but the document must bind and must make sense for the table.
 *
 * This runs under ContractRun, which puts lock_timeout back.  It returns false, so that the
 * rollback releases the lock on the table.
 */
static bool
CompleteDraft(void *arg)
{
	const Draft *draft = arg;
	const Registration *registration = draft->registration;
	Contract *contract = draft->contract;
	const Contract *target = draft->target;
	NamedRelation *table;
	Schema *requested;
	Policies policies;
	Alone alone;
	ErrorData *error;

	SessionPinLockTimeout(SettingResolve(SETTING_LOCK_TIMEOUT, NULL, NULL));
	table = ContractRelation(contract, AccessShareLock);
	if (registration->requested == NULL && !OidIsValid(table->relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s\" does not exist", registration->relation),
				errhint("To register a table that is yet to be created, pass its document."));

	contract->requested =
		registration->requested != NULL ? registration->requested : PresentDocument(table, draft);
	requested = BindDocument(contract->requested);

	/*
	 * A document cannot describe a view's query or a foreign server, and need not name a parent
	 * table.
	 */
	contract->creatable = IsLocalTable(KindOf(table)) &&
						  (!has_superclass(table->relid) || requested->fittings.parents != NIL);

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

	/* This is called only for its errors. */
	WritePartition(requested, contract->partition,
				   SettingResolve(SETTING_DATE_ORDER, NULL, &policies));

	/* The document may name a table, a column or a key that another contract is yet to provide. */
	alone = (Alone){table, requested, SettingResolve(SETTING_MIGRATION_POLICY, NULL, &policies)};
	error = ErrorCatchInput(CompareAlone, &alone);
	if (error != NULL &&
		(SettingResolve(SETTING_MIGRATION_STRATEGY, NULL, &policies) < STRATEGY_ALTER ||
		 !BuildCanPlan(contract)))
		ReThrowError(error);
	ChecksValidate(alone.fits ? table : NULL, requested->terms.checks);
	if (requested->terms.enforce)
		WatchWarnIfOff(contract);
	return false;
}

/*
 * When a build target is registered again without a document, it stays a target: it keeps
 * its search_path, and its source and partition unless the call gives others.  "target" is the
 * previous contract, if any.  Return it, or NULL if there is nothing to inherit.
 */
static const Contract *
InheritTarget(Registration *registration, Contract *contract, const Contract *target)
{
	if (target == NULL || target->source.sql == NULL)
		return NULL;

	/* Inherit nothing from another role: its expressions would come to run as the new owner. */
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

/*
 * Check and store a contract, and return its version.  No lock on the relation is kept, so
 * one transaction can register any number of tables without filling the lock table.
 */
int
ContractRegister(const Registration *given)
{
	Registration registration = *given;
	NamedRelation *table = RelationFind(given->relation, NoLock, true);
	Contract contract = {.name = LastingName(table), .partition = given->partition};
	Draft draft = {&registration, &contract, NULL};

	contract.owner = ChooseOwner(table, &contract.name);
	contract.searchPath = ContractFreezeSearchPath();
	draft.previous = given->requested == NULL ? StoreFindByName(&contract.name) : NULL;
	draft.target = InheritTarget(&registration, &contract, draft.previous);
	SetSource(&contract, &registration, table);
	ContractRunOrFail(&contract, CompleteDraft, &draft);
	return StoreSave(&contract, OidIsValid(table->relid));
}
