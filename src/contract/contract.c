/*
 * contract.c
 *		Running a contract as its owner, under the search_path and policies that it froze.
 *
 * A contract's document holds SQL expressions, and its table may have triggers.  Whoever
 * checks or builds it, perhaps a superuser, must not lend their rights to that code.  So
 * the code runs as the contract's owner, in the restricted mode of server/role.c.  The
 * caller must have the owner's rights, which store.c and register.c check.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "contract/contract.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "server/json.h"
#include "server/role.h"
#include "server/strings.h"

/* The settings that a contract stores.  The others say how a call runs, not what it means. */
static const Setting frozenSettings[] = {
	SETTING_MIGRATION_POLICY,	SETTING_MIGRATION_STRATEGY, SETTING_OUTPUT_COLUMN_POLICY,
	SETTING_OUTPUT_TYPE_POLICY, SETTING_OUTPUT_CHAR_POLICY, SETTING_OUTPUT_MODE,
	SETTING_VERIFY_POLICY,		SETTING_BUILD_POLICY,		SETTING_DATE_ORDER,
	SETTING_LOSSY_VALUES,		SETTING_NAME_MATCHING,		SETTING_DECIMAL_MARK};

ContractName
ContractNameMake(const char *schema, const char *table)
{
	return (ContractName){pstrdup(schema), pstrdup(table),
						  schema[0] != '\0' ? quote_qualified_identifier(schema, table)
											: pstrdup(table)};
}

/* A blueprint's contract has a short name without a dot, so that it is not taken for a table's. */
bool
ContractNameFitsBlueprint(const char *name)
{
	return strlen(name) < NAMEDATALEN && strchr(name, '.') == NULL;
}

/* These two pass a name to a worker, under a key of its request. */
void
ContractNameWrite(JsonBuilder *json, const char *key, const ContractName *name)
{
	JsonAddStrings(json, key, list_make2(name->schema, name->table));
}

ContractName
ContractNameRead(Jsonb *request, const char *key)
{
	List *parts = JsonStrings(JsonGet(JsonRoot(request), key));

	return ContractNameMake(linitial(parts), lsecond(parts));
}

bool
ContractIsBlueprint(const Contract *contract)
{
	return contract->name.schema[0] == '\0';
}

/* The session's search_path with the schemas spelled out, so that "$user" keeps its meaning. */
char *
ContractFreezeSearchPath(void)
{
	List *names = NIL;

	foreach_oid(namespace, fetch_search_path(false))
		if (!isAnyTempNamespace(namespace) && get_namespace_name(namespace) != NULL)
			names = lappend(names, get_namespace_name(namespace));
	return names != NIL ? StringsQuoteNames(names) : pstrdup("pg_catalog");
}

/* The frozen settings as a JSON object: each from these policies, or else from the session. */
Jsonb *
ContractFreezePolicies(const Policies *policies)
{
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	for (size_t i = 0; i < lengthof(frozenSettings); i++)
	{
		Setting setting = frozenSettings[i];
		int value = SettingResolve(setting, NULL, policies);

		if (SettingIsWorthStoring(setting, value))
			DocumentWritePolicy(&json, setting, value);
	}
	JsonEndObject(&json);
	return JsonFinish(&json);
}

static void
ApplyFrozen(const Contract *contract, Schema *schema)
{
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
	SettingsAssumeReadingDefaults(&schema->policies);
}

/*
 * The contract's document, read but not bound, with the frozen policies in force.  The
 * frozen verify policy is applied only to a build target.  So the result has a verify
 * policy only if emptiness counts: for a target, or where the document itself names one.
 */
Schema *
ContractSchema(const Contract *contract)
{
	Schema *schema = DocumentRead(contract->requested);

	ApplyFrozen(contract, schema);
	return schema;
}

/* The contract's blueprint, with the frozen policies in force.  BlueprintRead explains "outline". */
Blueprint *
ContractBlueprint(const Contract *contract, bool outline)
{
	Blueprint *blueprint = BlueprintRead(contract->requested, outline);

	ApplyFrozen(contract, blueprint->shared);
	return blueprint;
}

/* A key at the top of the document, or NULL.  This reads no more of it, and so cannot fail. */
JsonbValue *
ContractKey(const Contract *contract, const char *key)
{
	JsonbValue *root = JsonRoot(contract->requested);

	return JsonIsObject(root) ? JsonGet(root, key) : NULL;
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

/*
 * Run the callback as the contract's owner.  No PG_TRY is needed: this runs under
 * ErrorCatch, which after an error restores the error context stack, and whose rollback
 * restores the role and the settings.
 */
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

/*
 * Run the callback as the contract's owner, in a subtransaction, and return its error or
 * NULL.  If the callback returns false, the subtransaction is rolled back, which releases
 * its locks.  What it allocates stays, and the settings that it changes are put back.
 *
 * All code that binds a contract's document or reads its table must go through this.
 */
ErrorData *
ContractRun(const Contract *contract, ErrorsCallback callback, void *arg)
{
	return ErrorCatch(CallAsOwner, &(OwnerCall){contract, callback, arg});
}

/* ContractRun, but throw the callback's error again. */
void
ContractRunOrFail(const Contract *contract, ErrorsCallback callback, void *arg)
{
	ErrorData *error = ContractRun(contract, callback, arg);

	if (error != NULL)
		ReThrowError(error);
}

/*
 * Fail unless the current role, which is the contract's owner, is the relation's very
 * owner.  Having the rights of that role is not enough, because the table's triggers and
 * expressions would then run with more rights than their owner has.  The server calls this
 * before it locks the relation, and again if the catalogs changed while it waited.
 */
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

/*
 * Find and lock the contract's relation, and check its owner.  Call this only under
 * ContractRun.  The relation may be missing, and so may its schema; their OIDs are then
 * invalid.
 */
NamedRelation *
ContractRelation(const Contract *contract, LOCKMODE lockmode)
{
	const ContractName *name = &contract->name;
	NamedRelation *relation = palloc0(sizeof(NamedRelation));

	Assert(InSecurityRestrictedOperation());
	relation->relid = RangeVarGetRelidExtended(makeRangeVar(name->schema, name->table, -1),
											   lockmode, RVR_MISSING_OK, RequireSameOwner,
											   unconstify(Contract *, contract));
	relation->namespace = get_namespace_oid(name->schema, true);
	relation->name = name->table;
	relation->sql = name->sql;
	return relation;
}
