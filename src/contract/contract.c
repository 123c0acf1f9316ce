/*
 * contract.c
 *		Running a contract as its owner, under what it froze.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "compat.h"
#include "contract/contract.h"
#include "schema/document_read.h"
#include "server/json.h"
#include "server/role.h"

/* The other settings say how a call runs, not what a contract means. */
static const Setting frozenSettings[] = {
	SETTING_MIGRATION_POLICY,	SETTING_MIGRATION_STRATEGY, SETTING_OUTPUT_COLUMN_POLICY,
	SETTING_OUTPUT_TYPE_POLICY, SETTING_OUTPUT_CHAR_POLICY, SETTING_OUTPUT_MODE,
	SETTING_VERIFY_POLICY,		SETTING_BUILD_POLICY,		SETTING_DATE_ORDER};

ContractName
ContractNameMake(const char *schema, const char *table)
{
	return (ContractName){pstrdup(schema), pstrdup(table),
						  quote_qualified_identifier(schema, table)};
}

/* These policies, completed from the session's settings. */
Jsonb *
ContractFreezePolicies(const Policies *policies)
{
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	for (size_t i = 0; i < lengthof(frozenSettings); i++)
	{
		Setting setting = frozenSettings[i];
		int value = SettingResolve(setting, NULL, policies);

		/* Contracts that are older than this policy lack it, and must not get a new version for that. */
		if (setting != SETTING_DATE_ORDER || value != DATES_SESSION)
			JsonAddString(&json, SettingDocumentKey(setting), SettingValueName(setting, value));
	}
	JsonEndObject(&json);
	return JsonFinish(&json);
}

/*
 * The document, not yet bound, with the frozen policies.  It gives a verify
 * policy only where emptiness counts.
 */
Schema *
ContractSchema(const Contract *contract)
{
	Schema *schema = DocumentRead(contract->requested);
	JsonbValue *frozen = JsonRoot(contract->policies);

	for (size_t i = 0; i < lengthof(frozenSettings); i++)
	{
		Setting setting = frozenSettings[i];
		const char *key = SettingDocumentKey(setting);
		JsonbValue *value = JsonGet(frozen, key);

		if (value == NULL || (setting == SETTING_VERIFY_POLICY && contract->source.sql == NULL))
			continue;
		schema->policies.given[setting] = true;
		schema->policies.values[setting] = SettingParse(setting, JsonText(value), key);
	}
	SettingsAssumeDefault(&schema->policies, SETTING_DATE_ORDER);
	return schema;
}

typedef struct OwnerCall
{
	const Contract *contract;
	ErrorsCallback callback;
	void *arg;
} OwnerCall;

static void
NameContract(void *arg)
{
	const Contract *contract = ((OwnerCall *) arg)->contract;

	errcontext("contract of %s, run as role \"%s\"", contract->name.sql, contract->owner);
}

static bool
CallAsOwner(void *arg)
{
	OwnerCall *call = arg;
	const Contract *contract = call->contract;
	ErrorContextCallback context = {error_context_stack, NameContract, call};
	Oid owner = get_role_oid(contract->owner, true);
	RoleSwitch saved;
	bool keep;

	if (!OidIsValid(owner))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the contract of %s belongs to role \"%s\", which does not exist",
					   contract->name.sql, contract->owner),
				errhint("Register it again, or unregister it."));
	error_context_stack = &context;
	saved = RoleBecome(owner, contract->searchPath);
	keep = call->callback(call->arg);
	RoleRestore(saved);
	error_context_stack = context.previous;
	return keep;
}

/* ErrorCatch, as the contract's owner.  Nothing binds or runs a contract but through this. */
ErrorData *
ContractRun(const Contract *contract, ErrorsCallback callback, void *arg)
{
	return ErrorCatch(CallAsOwner, &(OwnerCall){contract, callback, arg});
}

void
ContractRunOrFail(const Contract *contract, ErrorsCallback callback, void *arg)
{
	ErrorData *error = ContractRun(contract, callback, arg);

	if (error != NULL)
		ReThrowError(error);
}

/* Having the rights of the table's owner is not enough: its code would run with greater ones. */
static void
RequireSameOwner(const RangeVar *name, Oid relid, Oid oldRelid, void *arg)
{
	const Contract *contract = arg;
	Oid owner = RoleOwning(relid);

	if (OidIsValid(owner) && owner != GetUserId())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("%s is owned by role \"%s\", but its contract by role \"%s\"",
					   contract->name.sql, GetUserNameFromId(owner, false), contract->owner),
				errhint("Register it again, or give the relation back to the contract's owner."));
}

/* Under ContractRun, find and lock the relation.  It may be missing, and its schema too. */
NamedRelation *
ContractRelation(const Contract *contract, LOCKMODE lockmode)
{
	const ContractName *name = &contract->name;
	NamedRelation *relation = palloc(sizeof(NamedRelation));

	relation->relid = RangeVarGetRelidExtended(makeRangeVar(name->schema, name->table, -1),
											   lockmode, RVR_MISSING_OK, RequireSameOwner,
											   unconstify(Contract *, contract));
	relation->namespace = get_namespace_oid(name->schema, true);
	relation->name = name->table;
	relation->sql = name->sql;
	return relation;
}
