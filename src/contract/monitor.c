/*
 * monitor.c
 *		Checking contracts, and recording and announcing what has changed.
 *
 * Nothing is recorded until all are checked, so the registry's rows are never
 * locked while a check waits for a table.
 *
 * Nothing is committed here; reconcile_monitor does that.  Each check runs in a memory
 * context that StoreVisit resets, so what must last is copied to that of the Monitoring.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "contract/contract.h"
#include "contract/monitor.h"
#include "contract/store.h"
#include "contract/verify.h"
#include "run/registry.h"
#include "server/json.h"
#include "server/strings.h"

/* How much of the failures the error's message spells out. */
#define MAX_REPORTED_CONTRACTS 20
#define MAX_REPORTED_BYTES 1000

/* Findings are recorded in batches of about this many bytes of JSON. */
#define RECORD_BYTES (256 * 1024)

typedef struct Monitoring
{
	MemoryContext context;
	List *findings; /* the JSON text of an object for each contract */
	List *schemas;	/* those that have a contract */
	int failed;
	StringInfoData report;
} Monitoring;

/*
 * Record a batch of findings, which $2 gives as a JSON array.
 *
 * "found" locks the state of each contract.  It leaves out one that another transaction has
 * locked, one that has been registered anew, and one that a later check has written, unless
 * that check's time is in the future.  "updated" stores the findings.  "changed" adds to
 * the history if the status has changed or, for any status but "locked", the differences
 * have.
 *
 * Only a change of status is notified, and a first check that finds "ok" is not.
 */
static const char *const recordSql =
	"WITH found AS MATERIALIZED ("
	"SELECT f.*, locked.status AS previous, locked.differences AS known FROM ("
	"SELECT *, timestamptz '2000-01-01 UTC' + (microseconds || ' us')::interval AS found_at "
	"FROM jsonb_to_recordset($2::jsonb) AS (schema_name name, table_name name, owner name, "
	"version integer, status text, microseconds bigint, differences jsonb)) f, "
	"LATERAL (SELECT status, differences FROM reconcile.contract_states s "
	"WHERE (s.schema_name, s.table_name, s.owner, s.version) = "
	"(f.schema_name, f.table_name, f.owner, f.version) "
	"AND (s.checked_at IS NULL OR s.checked_at < f.found_at OR s.checked_at > clock_timestamp()) "
	"FOR UPDATE SKIP LOCKED) locked), "
	"updated AS ("
	"UPDATE reconcile.contract_states s "
	"SET status = f.status, checked_at = f.found_at, differences = f.differences, "
	"since = CASE WHEN f.status = f.previous THEN s.since ELSE f.found_at END "
	"FROM found f WHERE (s.schema_name, s.table_name) = (f.schema_name, f.table_name)), "
	"changed AS ("
	"INSERT INTO reconcile.contract_changes "
	"SELECT schema_name, table_name, owner, version, found_at, status, previous, differences "
	"FROM found WHERE status IS DISTINCT FROM previous "
	"OR (status <> 'locked' AND differences <> known) "
	"RETURNING schema_name, table_name, status, previous) "
	"SELECT count(pg_notify('reconcile_drift', jsonb_build_object("
	"'relation', format('%I.%I', schema_name, table_name), "
	"'status', status, 'previous', previous)::text)) "
	"FROM changed WHERE status <> coalesce(previous, 'ok')";

static char *
FindingJson(const Contract *contract, const Verification *verification)
{
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	JsonAddString(&json, "schema_name", contract->name.schema);
	JsonAddString(&json, "table_name", contract->name.table);
	JsonAddString(&json, "owner", contract->owner);
	JsonAddInteger(&json, "version", contract->version);
	JsonAddString(&json, "status", verification->status);
	JsonAddInteger(&json, "microseconds", GetCurrentTimestamp());
	JsonAddJsonb(&json, "differences", verification->differences);
	JsonEndObject(&json);
	return RegistryJson(JsonFinish(&json));
}

/* Append a line about a failed contract to the error's message. */
static void
Report(StringInfo report, const Contract *contract, const Verification *verification)
{
	const char *problem = verification->problem;
	int length;

	appendStringInfo(report, "\n%s: %s", contract->name.sql, verification->status);
	if (problem == NULL)
		return;
	length = pg_mbcliplen(problem, (int) strlen(problem), MAX_REPORTED_BYTES);
	appendStringInfoString(report, ": ");
	for (int i = 0; i < length; i++)
		if (problem[i] == '\n')
			appendStringInfoString(report, "; ");
		else
			appendStringInfoChar(report, problem[i]);
	if (problem[length] != '\0')
		appendStringInfoString(report, "...");
}

static void
CheckContract(const Contract *contract, void *arg)
{
	Monitoring *monitoring = arg;
	Verification verification = VerifyContract(contract);
	char *finding = FindingJson(contract, &verification);
	MemoryContext context = MemoryContextSwitchTo(monitoring->context);

	monitoring->findings = lappend(monitoring->findings, pstrdup(finding));
	if (monitoring->schemas == NIL ||
		strcmp(llast(monitoring->schemas), contract->name.schema) != 0)
		monitoring->schemas = lappend(monitoring->schemas, pstrdup(contract->name.schema));
	if (!verification.passed && ++monitoring->failed <= MAX_REPORTED_CONTRACTS)
		Report(&monitoring->report, contract, &verification);
	MemoryContextSwitchTo(context);
}

static void
Record(List *findings)
{
	StringInfoData array;

	initStringInfo(&array);
	foreach_ptr(char, finding, findings)
	{
		appendStringInfo(&array, "%c%s", array.len == 0 ? '[' : ',', finding);
		if (array.len < RECORD_BYTES && finding != llast(findings))
			continue;
		appendStringInfoChar(&array, ']');
		RegistryRun(recordSql, REGISTRY_ARGUMENTS(array.data));
		resetStringInfo(&array);
	}
}

/* Check the contracts in these schemas or, for NIL, all.  Return what failed, or NULL. */
char *
MonitorContracts(List *schemas)
{
	Monitoring monitoring = {CurrentMemoryContext};

	initStringInfo(&monitoring.report);
	StoreVisit(schemas, CheckContract, &monitoring);

	/* Refuse a schema that neither exists nor has contracts, or a typo would pass for ever. */
	foreach_ptr(char, schema, schemas)
		if (!StringsContain(monitoring.schemas, schema) &&
			!OidIsValid(get_namespace_oid(schema, true)))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
					errmsg("schema \"%s\" does not exist", schema),
					errhint("Give each schema's name as it is, without double quotes."));

	Record(monitoring.findings);
	if (monitoring.failed == 0)
		return NULL;
	if (monitoring.failed > MAX_REPORTED_CONTRACTS)
		appendStringInfo(&monitoring.report, "\nand %d more",
						 monitoring.failed - MAX_REPORTED_CONTRACTS);
	return psprintf("%d of %d contracts failed:%s", monitoring.failed,
					list_length(monitoring.findings), monitoring.report.data);
}
