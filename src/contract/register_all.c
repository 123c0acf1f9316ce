/*
 * register_all.c
 *		From the arguments of register_all to a checked contract.
 *
 * A blueprint's contract belongs to the role that first registers its name.  It is read and
 * compared as that role, in a subtransaction that is rolled back.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "contract/checks.h"
#include "contract/coverage.h"
#include "contract/register_all.h"
#include "contract/store.h"
#include "contract/watch.h"
#include "migrate/options.h"
#include "release/release.h"
#include "release/resolve.h"
#include "schema/blueprint_of.h"
#include "schema/blueprint_write.h"
#include "server/role.h"
#include "server/session.h"

typedef struct Draft
{
	Contract contract;
	List *schemas;
	const Contract *previous; /* NULL if there is none, or a blueprint is given */
	Jsonb *coverage;
} Draft;

/* The contract's blueprint, with its entries' names looked up. */
static Release *
Resolved(const Contract *contract)
{
	Blueprint *blueprint = ContractBlueprint(contract, false);
	Release *release =
		ReleaseCreate(blueprint, MigrationOptionsResolve(blueprint->shared, NULL, NULL));

	ResolveSchemas(release);
	ResolveRelationsAndTypes(release);
	return release;
}

/* Give each table of the new blueprint the checks that it had. */
static void
KeepChecks(Blueprint *blueprint, const Release *before)
{
	foreach_ptr(ReleaseItem, item, before->items)
	{
		List *checks = item->entry != NULL ? item->entry->parts->terms.checks : NIL;
		bool kept = checks == NIL;

		foreach_ptr(Entry, entry, kept ? NIL : blueprint->entries)
			if (entry->kind == ENTRY_TABLE && strcmp(entry->name, item->sql) == 0)
			{
				entry->parts->terms.checks = checks;
				kept = true;
			}
		if (!kept)
			ereport(WARNING, errmsg("the contract loses the checks of %s, which it no longer has",
									item->sql));
	}
}

/*
 * The blueprint of the schemas as they are.  Accepting a change keeps the previous contract's
 * schemas, its keys at the top, and its checks.
 */
static Jsonb *
PresentBlueprint(const Draft *draft)
{
	const Release *before = draft->previous != NULL ? Resolved(draft->previous) : NULL;
	List *schemas = draft->schemas;
	Blueprint *blueprint;

	foreach_ptr(char, schema, before != NULL && draft->schemas == NIL ? before->schemas : NIL)
		if (OidIsValid(get_namespace_oid(schema, true)))
			schemas = lappend(schemas, schema);
	if (before != NULL && schemas == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("contract \"%s\" manages no schema that exists", draft->contract.name.sql),
				errhint("Pass \"schemas\" or a blueprint."));
	blueprint = BlueprintOf(schemas, schemas == NIL, false);
	if (before != NULL)
	{
		blueprint->shared = before->blueprint->shared;
		blueprint->ignored = before->blueprint->ignored;
		KeepChecks(blueprint, before);
	}
	return BlueprintWrite(blueprint);
}

/*
 * Fill in the contract's blueprint and policies, and check them.  The database may differ from it.
 */
static bool
CompleteDraft(void *arg)
{
	Draft *draft = arg;
	Contract *contract = &draft->contract;
	bool given = contract->requested != NULL;
	Blueprint *blueprint;
	Policies policies;
	Release *release;

	SessionPinLockTimeout(SettingResolve(SETTING_LOCK_TIMEOUT, NULL, NULL));
	if (!given)
		contract->requested = PresentBlueprint(draft);
	blueprint = BlueprintRead(contract->requested, false);
	policies = blueprint->shared->policies;
	if (!given && !policies.given[SETTING_MIGRATION_POLICY])
	{
		policies.given[SETTING_MIGRATION_POLICY] = true;
		policies.values[SETTING_MIGRATION_POLICY] = MIGRATION_STRICT;
	}
	contract->policies = ContractFreezePolicies(&policies);
	release = ReleaseCreate(blueprint, MigrationOptionsResolve(blueprint->shared, NULL, NULL));
	ReleaseCompare(release);
	foreach_ptr(ReleaseItem, item, release->items)
		if (item->entry != NULL && item->entry->parts->terms.checks != NIL)
			ChecksValidate(
				item->comparison->required ? NULL : RelationFind(item->sql, AccessShareLock, false),
				item->entry->parts->terms.checks);
	if (blueprint->shared->terms.enforce)
		WatchWarnIfOff(contract);
	draft->coverage = CoverageOf(release);
	return false;
}

static char *
ChooseOwner(const ContractName *name)
{
	char *holder = StoreOwner(name);
	Oid role = holder != NULL ? get_role_oid(holder, true) : InvalidOid;

	if (!OidIsValid(role))
		return GetUserNameFromId(GetUserId(), false);
	if (!RoleCanBeAssumed(role))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("contract \"%s\" belongs to another role", name->sql),
				errhint("Use another name."));
	return holder;
}

/*
 * Check and store a blueprint's contract, and return its version.  With no blueprint, take these
 * schemas or, for NIL, all.
 */
int
RegisterAll(const char *name, Jsonb *blueprint, List *schemas)
{
	Draft draft = {{ContractNameMake("", name), .requested = blueprint, .creatable = true},
				   schemas};
	Contract *contract = &draft.contract;
	int version;

	if (name[0] == '\0' || !ContractNameFitsBlueprint(name))
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("\"%s\" cannot be the name of a contract", name),
				errhint("Use 1 to %d bytes and no dot, so that it is not taken for a table's name.",
						NAMEDATALEN - 1));
	if (blueprint != NULL && schemas != NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("register_all takes a blueprint or \"schemas\", but not both"),
				errhint("A blueprint lists its schemas under its key \"schemas\"."));
	contract->owner = ChooseOwner(&contract->name);
	StoreLock(&contract->name);
	draft.previous = blueprint == NULL ? StoreFindByName(&contract->name) : NULL;
	if (draft.previous != NULL && strcmp(draft.previous->owner, contract->owner) != 0)
		draft.previous = NULL;
	contract->searchPath =
		draft.previous != NULL ? draft.previous->searchPath : ContractFreezeSearchPath();
	ContractRunOrFail(contract, CompleteDraft, &draft);
	version = StoreSave(contract, false);
	StoreSaveScope(&contract->name, draft.coverage);
	return version;
}
