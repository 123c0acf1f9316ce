/*
 * store.c
 *		Loading, saving and removing contracts.
 *
 * To a caller, another role's contract is the same as none.
 *
 * The statements run through registry.c, with more rights than the caller has.  So those that load
 * or remove contracts filter by CALLERS_ROW.  StoreOwner and StoreFindAnyones do not, and StoreSave
 * relies on register.c having checked the caller.  No relation of a contract is locked here.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/varlena.h"

#include "compat.h"
#include "contract/store.h"
#include "run/registry.h"
#include "server/call.h"
#include "server/json.h"
#include "server/strings.h"

#define SAME_NAME "schema_name = $2::name AND table_name = $3::name"

/* The current contracts, from the states that satisfy a clause. */
#define SELECT_CONTRACTS(clause)                                                                    \
	"SELECT s.schema_name::text, s.table_name::text, owner::text, s.version, requested, policies, " \
	"search_path, source_schema::text, source_name::text, partition, creatable "                    \
	"FROM (SELECT schema_name, table_name, version FROM reconcile.contract_states s "               \
	"WHERE " clause ") s, "                                                                         \
	"LATERAL (SELECT * FROM reconcile.contract_versions "                                           \
	"WHERE (schema_name, table_name, version) = (s.schema_name, s.table_name, s.version) "          \
	"LIMIT 1) v ORDER BY s.schema_name, s.table_name"

/*
 * Is the state's relation in one of the schemas of the JSON array $2, or has its blueprint a part
 * there?  NULL stands for all.  Release 0.1.0 has no column "scope", so it is reached through JSON.
 */
#define IN_SCHEMAS                                                                \
	"($2::text IS NULL OR $2::jsonb ? schema_name::text OR schema_name = '' AND " \
	"to_jsonb(s.*) #> '{scope, schemas}' ?| ARRAY(SELECT jsonb_array_elements_text($2::jsonb)))"

/* How many contracts StoreVisit holds at a time. */
#define BATCH_SIZE 200

static List *
ContractsOf(List *rows)
{
	List *contracts = NIL;

	foreach_ptr(ResultRow, row, rows)
	{
		Contract *contract = palloc0(sizeof(Contract));

		contract->name = ContractNameMake(RegistryText(row, 0), RegistryText(row, 1));
		contract->owner = RegistryText(row, 2);
		contract->version = DatumGetInt32(row->values[3]);
		contract->requested = RegistryJsonb(row, 4);
		contract->policies = RegistryJsonb(row, 5);
		contract->searchPath = RegistryText(row, 6);
		if (!row->nulls[8])
			contract->source = ContractNameMake(RegistryText(row, 7), RegistryText(row, 8));
		contract->partition = RegistryJsonb(row, 9);
		contract->creatable = DatumGetBool(row->values[10]);
		contracts = lappend(contracts, contract);
	}
	return contracts;
}

NORETURN static void
NoContract(const char *relation)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("relation \"%s\" has no contract that belongs to you", relation),
			errhint("The view reconcile.contracts lists yours, and reconcile.register adds one."));
}

static bool
HasVersion(const char *schema, const char *table)
{
	return RegistryRun("SELECT FROM reconcile.contract_versions WHERE " SAME_NAME
					   " AND " CALLERS_ROW " LIMIT 1",
					   REGISTRY_ARGUMENTS(schema, table)) != NIL;
}

/*
 * The first schema in the search_path that has a relation of this name, or a contract of the
 * caller's for one; or NULL.
 */
static char *
FirstSchemaWith(const char *table)
{
	foreach_oid(namespace, fetch_search_path(true))
	{
		char *schema = get_namespace_name(namespace);

		if (schema != NULL &&
			(OidIsValid(get_relname_relid(table, namespace)) || HasVersion(schema, table)))
			return schema;
	}
	return NULL;
}

/*
 * The name under which to look for a contract.  A blueprint's name is taken as it is written.  If a
 * relation's contract has that name too, the blueprint wins only if it is the caller's very own.
 * Otherwise any role could redirect an administrator's calls.
 */
static ContractName
Resolve(const char *relation)
{
	ContractName name = ContractNameMake("", relation);
	const Contract *blueprint = ContractNameFitsBlueprint(relation) ? StoreFindByName(&name) : NULL;
	char *schema;
	char *table;

	if (blueprint != NULL &&
		(strcmp(blueprint->owner, GetUserNameFromId(GetUserId(), false)) == 0 ||
		 !SplitIdentifierString(pstrdup(relation), '.', &(List *){NIL})))
		return name;
	DeconstructQualifiedName(NameParse(relation), &schema, &table);
	schema = schema != NULL ? schema : FirstSchemaWith(table);
	if (blueprint != NULL && (schema == NULL || !HasVersion(schema, table)))
		return name;
	if (schema == NULL)
		NoContract(relation);
	return ContractNameMake(schema, table);
}

/* NULL if the caller has no contract of that name. */
Contract *
StoreFindByName(const ContractName *name)
{
	List *rows = RegistryRun(SELECT_CONTRACTS(CALLERS_ROW " AND " SAME_NAME),
							 REGISTRY_ARGUMENTS(name->schema, name->table));

	return rows != NIL ? linitial(ContractsOf(rows)) : NULL;
}

/*
 * The contract of that name, whoever owns it, since "enforce" binds every role.  It is found even
 * if it was registered after the transaction's snapshot.
 */
Contract *
StoreFindAnyones(const ContractName *name)
{
	List *rows = RegistryRunFresh(SELECT_CONTRACTS(SAME_NAME),
								  REGISTRY_ARGUMENTS(name->schema, name->table));

	return rows != NIL ? linitial(ContractsOf(rows)) : NULL;
}

/* The caller's contract for a relation whose name is written as in SQL.  Fail if there is none. */
Contract *
StoreFind(const char *relation)
{
	ContractName name = Resolve(relation);
	Contract *contract = StoreFindByName(&name);

	if (contract == NULL)
		NoContract(relation);
	return contract;
}

/* All the caller's contracts, sorted by name. */
List *
StoreList(void)
{
	return ContractsOf(RegistryRun(SELECT_CONTRACTS(CALLERS_ROW), NULL, 0));
}

/* The caller's next contracts in the range, after the given name. */
static List *
NextBatch(const ContractRange *range, const char *schema, const char *table)
{
	return ContractsOf(RegistryRun(
		SELECT_CONTRACTS(
			CALLERS_ROW
			" AND " IN_SCHEMAS " AND (schema_name, table_name) > ($3::name, $4::name) "
			"AND ($5::text IS NULL OR (schema_name, table_name) <= ($5::name, $6::name)) "
			"ORDER BY schema_name, table_name LIMIT " CppAsString2(BATCH_SIZE)),
		REGISTRY_ARGUMENTS(RegistryJson(range->schemas), schema, table, range->last.schema,
						   range->last.table)));
}

/*
 * The ContractNames of the caller's contracts in these schemas, in order.  "parallelism" gets the
 * greatest that the session or one of them asks for.
 */
List *
StoreNames(Jsonb *schemas, int *parallelism)
{
	List *names = NIL;

	*parallelism = SettingResolve(SETTING_PARALLELISM, NULL, NULL);
	foreach_ptr(
		ResultRow, row,
		RegistryRun(
			"SELECT schema_name::text, table_name::text, (SELECT requested #>> '{policies, parallelism}' "
			"FROM reconcile.contract_versions v WHERE (v.schema_name, v.table_name, v.version) = "
			"(s.schema_name, s.table_name, s.version)) FROM reconcile.contract_states s "
			"WHERE " CALLERS_ROW " AND " IN_SCHEMAS " ORDER BY s.schema_name, s.table_name",
			REGISTRY_ARGUMENTS(RegistryJson(schemas))))
	{
		ContractName *name = palloc(sizeof(ContractName));

		*name = ContractNameMake(RegistryText(row, 0), RegistryText(row, 1));
		names = lappend(names, name);
		if (!row->nulls[2])
			*parallelism =
				Max(*parallelism, SettingResolve(SETTING_PARALLELISM, RegistryText(row, 2), NULL));
	}
	return names;
}

/*
 * Visit the caller's contracts in the range, in the order of their names.  They are loaded in
 * batches, so that memory does not grow with their number and no cursor is open while a contract's
 * code runs.
 *
 * The visitor must copy what it wants to keep: its memory context is reset after each call,
 * and the contract is freed with its batch.  After an error, both go with the caller's
 * context.
 */
void
StoreVisit(const ContractRange *range, ContractVisitor visitor, void *arg)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext batch = AllocSetContextCreate(caller, "contracts", ALLOCSET_DEFAULT_SIZES);
	MemoryContext visit = AllocSetContextCreate(caller, "contract", 128 * 1024L, 128 * 1024L,
												ALLOCSET_DEFAULT_MAXSIZE);
	NameData schema = {{0}};
	NameData table = {{0}};
	int count;

	if (range->after.schema != NULL)
	{
		namestrcpy(&schema, range->after.schema);
		namestrcpy(&table, range->after.table);
	}
	do
	{
		List *contracts;

		MemoryContextSwitchTo(batch);
		contracts = NextBatch(range, NameStr(schema), NameStr(table));
		count = list_length(contracts);
		MemoryContextSwitchTo(visit);
		foreach_ptr(Contract, contract, contracts)
		{
			CHECK_FOR_INTERRUPTS();
			visitor(contract, arg);
			MemoryContextReset(visit);
			strlcpy(NameStr(schema), contract->name.schema, NAMEDATALEN);
			strlcpy(NameStr(table), contract->name.table, NAMEDATALEN);
		}
		MemoryContextReset(batch);
	} while (count == BATCH_SIZE);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(visit);
	MemoryContextDelete(batch);
}

/* The document of one version of the caller's contract.  Fail if there is no such version. */
Jsonb *
StoreDocument(const char *relation, int version)
{
	ContractName name = Resolve(relation);
	List *rows = RegistryRun("SELECT requested FROM reconcile.contract_versions "
							 "WHERE " SAME_NAME " AND version = $4::integer AND " CALLERS_ROW,
							 REGISTRY_ARGUMENTS(name.schema, name.table, psprintf("%d", version)));

	if (rows == NIL)
	{
		int current = StoreFind(relation)->version;

		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the contract of %s has no version %d", name.sql, version),
				errhint("Its current version is %d.", current));
	}
	return RegistryJsonb(linitial(rows), 0);
}

/* The name of the contract's owner, even if the caller may not see it; NULL if there is none. */
char *
StoreOwner(const ContractName *name)
{
	List *rows = RegistryRun("SELECT owner::text FROM reconcile.contract_states WHERE " SAME_NAME,
							 REGISTRY_ARGUMENTS(name->schema, name->table));

	return rows != NIL ? RegistryText(linitial(rows), 0) : NULL;
}

/* Wait for another registration of this contract, so that what it has committed is seen. */
void
StoreLock(const ContractName *name)
{
	RegistryRun("SELECT FROM reconcile.contract_states WHERE " SAME_NAME " FOR NO KEY UPDATE",
				REGISTRY_ARGUMENTS(name->schema, name->table));
}

/* The partition of this version's last build, or else the registered one; NULL for none. */
Jsonb *
StoreLastPartition(const Contract *contract)
{
	List *rows =
		contract->source.sql == NULL || !RegistryIsCurrent()
			? NIL
			: RegistryRun(
				  "SELECT r.partition FROM reconcile.contract_runs r JOIN reconcile.contract_versions "
				  "USING (schema_name, table_name, owner) WHERE " SAME_NAME
				  " AND version = $4::integer "
				  "AND finished_at > registered_at AND action <> 'failed' ORDER BY started_at DESC LIMIT 1",
				  REGISTRY_ARGUMENTS(contract->name.schema, contract->name.table,
									 psprintf("%d", contract->version)));
	Jsonb *last = rows != NIL ? RegistryJsonb(linitial(rows), 0) : NULL;

	return last != NULL ? last : contract->partition;
}

/*
 * Create or lock the contract's row in contract_states, so that registrations of one name
 * take turns.  ON CONFLICT locks the row even if it does not update it, and a row lock
 * needs no room in the server's lock table.
 *
 * A row of another role is taken over, with its status cleared, if the new owner owns the
 * table or the other role no longer exists.  Otherwise this fails.
 */
static void
ClaimState(const Contract *contract, bool ownsTable)
{
	const ContractName *name = &contract->name;

	RegistryRun("INSERT INTO reconcile.contract_states AS s VALUES ($2, $3, $4, 0) "
				"ON CONFLICT (schema_name, table_name) DO UPDATE "
				"SET owner = excluded.owner, version = 0, "
				"status = NULL, since = NULL, checked_at = NULL, differences = NULL "
				"WHERE s.owner <> excluded.owner "
				"AND ($5::boolean OR to_regrole(quote_ident(s.owner)) IS NULL)",
				REGISTRY_ARGUMENTS(name->schema, name->table, contract->owner,
								   ownsTable ? "true" : "false"));
	if (!ownsTable && !StringsSame(StoreOwner(name), contract->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("another role has just registered %s", name->sql),
				errhint("Use another name."));
}

/*
 * Make this the current contract, and return its version, which is a new one only if
 * something has changed.  "ownsTable" says that the relation exists and belongs to the
 * contract's owner.
 */
int
StoreSave(const Contract *contract, bool ownsTable)
{
	const ContractName *name = &contract->name;
	ResultRow *row;

	ClaimState(contract, ownsTable);
	row = linitial(RegistryRun(
		"WITH same AS ("
		"SELECT version FROM reconcile.contract_states "
		"JOIN reconcile.contract_versions USING (schema_name, table_name, version) "
		"WHERE " SAME_NAME " AND (requested::text, policies, search_path, source_schema, "
		"source_name, partition::text, creatable) IS NOT DISTINCT FROM "
		"($5::text, $6::jsonb, $7::text, $8::name, $9::name, $10::text, $11::boolean)), "
		"added AS ("
		"INSERT INTO reconcile.contract_versions "
		"SELECT $2, $3, $4, (SELECT coalesce(max(version), 0) + 1 "
		"FROM reconcile.contract_versions WHERE " SAME_NAME "), "
		"$5::jsonb, $6::jsonb, $7, $8, $9, $10::jsonb, $11::boolean, clock_timestamp(), $1 "
		"WHERE NOT EXISTS (TABLE same) RETURNING version), "
		"updated AS ("
		"UPDATE reconcile.contract_states SET version = added.version FROM added "
		"WHERE " SAME_NAME ") "
		"TABLE same UNION ALL TABLE added",
		REGISTRY_ARGUMENTS(name->schema, name->table, contract->owner,
						   RegistryJson(contract->requested), RegistryJson(contract->policies),
						   contract->searchPath, contract->source.schema, contract->source.table,
						   RegistryJson(contract->partition),
						   contract->creatable ? "true" : "false")));
	return DatumGetInt32(row->values[0]);
}

/* Note what a blueprint that has just been saved covers; see coverage.c. */
void
StoreSaveScope(const ContractName *name, Jsonb *scope)
{
	RegistryRun("UPDATE reconcile.contract_states SET scope = $4::jsonb WHERE " SAME_NAME,
				REGISTRY_ARGUMENTS(name->schema, name->table, RegistryJson(scope)));
}

static bool
DeleteFrom(const char *table, const ContractName *name)
{
	return RegistryRun(psprintf("DELETE FROM reconcile.%s WHERE " SAME_NAME " AND " CALLERS_ROW
								" RETURNING owner::text",
								table),
					   REGISTRY_ARGUMENTS(name->schema, name->table)) != NIL;
}

/*
 * Remove the caller's contract, with its versions and history.  The state is deleted first:
 * monitor and build lock that row before they add rows to the other tables, so this waits
 * for them, and leaves none of their rows behind.
 */
void
StoreRemove(const char *relation)
{
	ContractName name = Resolve(relation);

	DeleteFrom("contract_states", &name);
	DeleteFrom("contract_changes", &name);
	DeleteFrom("contract_builds", &name);
	if (RegistryIsCurrent())
	{
		DeleteFrom("contract_ddl", &name);
		DeleteFrom("contract_runs", &name);
	}
	if (!DeleteFrom("contract_versions", &name))
		NoContract(relation);
}
