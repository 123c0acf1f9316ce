/*
 * monitor.c
 *		Checking contracts, and recording and announcing what has changed.
 *
 * Nothing is recorded until all are checked, so the registry's rows are never
 * locked while a check waits for a table.
 *
 * With several workers, each checks a range of names and hands back its findings.  The findings are
 * not committed here; reconcile_monitor does that.  Each check runs in a memory context that
 * StoreVisit resets, so what must last is copied to that of the Monitoring.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "contract/contract.h"
#include "contract/ddl_log.h"
#include "contract/monitor.h"
#include "contract/store.h"
#include "contract/verify.h"
#include "run/registry.h"
#include "server/json.h"
#include "server/strings.h"
#include "server/workers.h"

PGDLLEXPORT void reconcile_monitor_worker(Datum argument);

/* How much of the failures the error's message spells out. */
#define MAX_REPORTED_CONTRACTS 20
#define MAX_REPORTED_BYTES 1000

/* Findings are recorded in batches of about this many bytes of JSON. */
#define RECORD_BYTES (256 * 1024)

/* With more ranges than workers, one slow table does not hold up a whole share of the others. */
#define RANGES_PER_WORKER 4

typedef struct Monitoring
{
	MemoryContext context;
	List *findings; /* the JSON text of an object for each contract */
	List *reports;	/* one for each that has failed; empty beyond MAX_REPORTED_CONTRACTS */
} Monitoring;

/* The Tasks of the workers. */
typedef struct Ranges
{
	List *tasks;
	int started;
} Ranges;

/* The time of a finding, which FindingJson gives as a number. */
#define FOUND_AT REGISTRY_TIME("microseconds")

/*
 * Record a batch of findings, which $2 gives as a JSON array.
 *
 * "found" locks the state of each contract.  It leaves out one that another transaction has
 * locked, one that has been registered anew, and one that a later check has written, unless
 * that check's time is in the future.  "updated" stores the findings.  "changed" adds to
 * the history if the status has changed or, for any status but "locked", the differences
 * have.  A broken check's count and example do not count there, since they change with the rows.
 *
 * Only a change of status is notified, and a first check that finds "ok" is not.
 */
static const char *const recordSql =
	"WITH found AS MATERIALIZED ("
	"SELECT f.*, locked.status AS previous, locked.differences AS known FROM ("
	"SELECT *, " FOUND_AT " AS found_at "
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
	"OR (status <> 'locked' AND differences <> known AND (status <> 'failed' OR "
	"jsonb_path_query_array(differences, '$.path') <> jsonb_path_query_array(known, '$.path'))) "
	"RETURNING schema_name, table_name, status, previous) "
	"SELECT count(pg_notify('reconcile_drift', jsonb_build_object("
	"'relation', CASE schema_name WHEN '' THEN table_name::text "
	"ELSE format('%I.%I', schema_name, table_name) END, "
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

/* The lines about a failed contract in the error's message. */
static char *
Report(const Contract *contract, const Verification *verification)
{
	const char *problem = verification->problem != NULL ? verification->problem : "";
	int length = pg_mbcliplen(problem, (int) strlen(problem), MAX_REPORTED_BYTES);
	const char *changes =
		StringsContain(list_make3("drifted", "missing", "error"), verification->status)
			? DdlLogTell(contract)
			: NULL;
	StringInfoData report;

	initStringInfo(&report);
	appendStringInfo(&report, "%s: %s%s", contract->name.sql, verification->status,
					 length > 0 ? ": " : "");
	for (int i = 0; i < length; i++)
		if (problem[i] == '\n')
			appendStringInfoString(&report, "; ");
		else
			appendStringInfoChar(&report, problem[i]);
	if (problem[length] != '\0')
		appendStringInfoString(&report, "...");
	if (changes != NULL)
		appendStringInfo(&report, "\n  %s", changes);
	return report.data;
}

static void
CheckContract(const Contract *contract, void *arg)
{
	Monitoring *monitoring = arg;
	Verification verification = VerifyContract(contract, true);
	char *finding = FindingJson(contract, &verification);
	bool shown = !verification.passed && list_length(monitoring->reports) < MAX_REPORTED_CONTRACTS;
	const char *report = shown ? Report(contract, &verification) : "";
	MemoryContext context = MemoryContextSwitchTo(monitoring->context);

	monitoring->findings = lappend(monitoring->findings, pstrdup(finding));
	if (!verification.passed)
		monitoring->reports = lappend(monitoring->reports, pstrdup(report));
	MemoryContextSwitchTo(context);
}

/* The TaskFunction of a worker, which checks the range that RangeTask describes. */
static Jsonb *
CheckRange(Jsonb *request)
{
	JsonbValue *schemas = JsonGet(JsonRoot(request), "schemas");
	ContractRange range = {schemas != NULL ? JsonbValueToJsonb(schemas) : NULL,
						   ContractNameRead(request, "after"), ContractNameRead(request, "last")};
	Monitoring monitoring = {CurrentMemoryContext};
	JsonBuilder json = {0};

	StoreVisit(&range, CheckContract, &monitoring);
	JsonBeginObject(&json, NULL);
	JsonAddStrings(&json, "findings", monitoring.findings);
	JsonAddStrings(&json, "reports", monitoring.reports);
	JsonEndObject(&json);
	return JsonFinish(&json);
}

void
reconcile_monitor_worker(Datum argument)
{
	WorkersServe(argument, CheckRange);
}

/* The task of checking the contracts of these names, from position "first" up to "end". */
static Task *
RangeTask(Jsonb *schemas, List *names, int first, int end)
{
	Task *task = palloc0(sizeof(Task));
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	JsonAddJsonb(&json, "schemas", schemas);
	ContractNameWrite(&json, "after",
					  first > 0 ? list_nth(names, first - 1) : &(ContractName){"", ""});
	ContractNameWrite(&json, "last", list_nth(names, end - 1));
	JsonEndObject(&json);
	task->request = JsonFinish(&json);
	return task;
}

static Task *
NextRange(void *arg)
{
	Ranges *ranges = arg;

	return ranges->started < list_length(ranges->tasks) ? list_nth(ranges->tasks, ranges->started++)
														: NULL;
}

/* A check reports its error as a finding, so a task's error means that the worker has failed. */
static void
FinishRange(Task *task, void *arg)
{
	if (task->error != NULL)
		ThrowErrorData(task->error);
}

static void
CheckInWorkers(Monitoring *monitoring, Jsonb *schemas, List *names, int parallelism)
{
	int64 count = list_length(names);
	int64 parts = Min(count, (int64) RANGES_PER_WORKER * parallelism);
	Ranges ranges = {NIL};

	for (int64 i = 0; i < parts; i++)
		ranges.tasks = lappend(ranges.tasks, RangeTask(schemas, names, (int) (i * count / parts),
													   (int) ((i + 1) * count / parts)));
	WorkersRun(&(Crew){parallelism, CheckRange, "reconcile_monitor_worker", NextRange, FinishRange,
					   &ranges});
	foreach_ptr(Task, task, ranges.tasks)
	{
		monitoring->findings = list_concat(
			monitoring->findings, JsonStrings(JsonGet(JsonRoot(task->result), "findings")));
		monitoring->reports = list_concat(monitoring->reports,
										  JsonStrings(JsonGet(JsonRoot(task->result), "reports")));
	}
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

/*
 * Check the contracts in these schemas or, for NIL, all.  Return what failed, or NULL.  Workers
 * are used only if the caller may commit, since they could not see its transaction.
 */
char *
MonitorContracts(List *schemas, bool mayCommit)
{
	Monitoring monitoring = {CurrentMemoryContext};
	Jsonb *filter = schemas != NIL ? JsonOfStrings(schemas) : NULL;
	int parallelism;
	List *names;
	int failed;

	/* Refuse a schema that neither exists nor has contracts, or a typo would pass for ever. */
	foreach_ptr(char, schema, schemas)
		if (!OidIsValid(get_namespace_oid(schema, true)) &&
			(schema[0] == '\0' ||
			 StoreNames(JsonOfStrings(list_make1(schema)), &parallelism) == NIL))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
					errmsg("schema \"%s\" does not exist", schema),
					errhint("Give each schema's name as it is, without double quotes."));

	names = mayCommit ? StoreNames(filter, &parallelism) : NIL;
	if (list_length(names) > 1 && parallelism > 1)
		CheckInWorkers(&monitoring, filter, names, parallelism);
	else
		StoreVisit(&(ContractRange){filter}, CheckContract, &monitoring);
	if (XactReadOnly && monitoring.findings != NIL)
		ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				errmsg("monitor cannot record its findings in a read-only transaction"),
				errhint("reconcile.verify records nothing, and works on a standby."));
	Record(monitoring.findings);
	failed = list_length(monitoring.reports);
	if (failed > MAX_REPORTED_CONTRACTS)
		monitoring.reports = lappend(list_truncate(monitoring.reports, MAX_REPORTED_CONTRACTS),
									 psprintf("and %d more", failed - MAX_REPORTED_CONTRACTS));
	return failed == 0
			   ? NULL
			   : psprintf("%d of %d contracts failed:\n%s", failed,
						  list_length(monitoring.findings), StringsJoin(monitoring.reports, "\n"));
}
