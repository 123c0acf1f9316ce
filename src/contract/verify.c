/*
 * verify.c
 *		Checking a relation, or the objects of a blueprint, against their contract.
 *
 * A check runs in a subtransaction that is always rolled back.  That releases
 * its locks, and leaves nothing of what the owner's code may have done.
 *
 * It runs as the contract's owner, and takes its own locks, so the caller need hold none.
 */
#include "postgres.h"

#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"

#include "compare/compare.h"
#include "compare/comparison.h"
#include "compat.h"
#include "conform/late_reads.h"
#include "conform/late_rewrite.h"
#include "contract/checks.h"
#include "contract/store.h"
#include "contract/verify.h"
#include "migrate/options.h"
#include "release/order.h"
#include "release/release.h"
#include "release/resolve.h"
#include "schema/bind.h"
#include "server/json.h"
#include "server/query.h"
#include "server/rehearsal.h"
#include "server/session.h"
#include "server/strings.h"
#include "write/partition.h"

typedef struct Check
{
	const Contract *contract;
	bool readsRows;
	Verification result;
	JsonBuilder differences;
	List *problems; /* lines for people */
	bool warns;
} Check;

/* Add Differences to an array.  Only those of a blueprint have a target. */
static void
AddDifferences(JsonBuilder *json, const char *target, List *differences)
{
	foreach_ptr(Difference, difference, differences)
	{
		JsonBeginObject(json, NULL);
		if (target != NULL)
			JsonAddString(json, "target", target);
		JsonAddString(json, "object", difference->object);
		JsonAddString(json, "path", difference->path);
		JsonAddString(json, "change", difference->change);
		JsonAddJsonb(json, "actual", difference->actual);
		JsonAddJsonb(json, "requested", difference->requested);
		JsonAddBool(json, "required", difference->required);
		JsonEndObject(json);
	}
}

static void
Fail(Check *check, const char *status, const char *target, char *problem)
{
	check->result.status = status;
	check->result.passed = false;
	check->problems =
		lappend(check->problems, target != NULL ? psprintf("%s: %s", target, problem) : problem);
}

static void
AddComparison(Check *check, const char *target, const Comparison *comparison)
{
	AddDifferences(&check->differences, target, comparison->differences);
	if (comparison->required)
		Fail(check, "drifted", target, CompareSummary(comparison));
	else if (comparison->differences != NIL && check->result.passed)
		check->result.status = "tolerated";
}

static void
CheckRows(Check *check, const char *target, const NamedRelation *table, List *checks)
{
	List *lines = NIL;

	AddDifferences(&check->differences, target, ChecksRun(table, checks, &lines));
	foreach_ptr(char, line, lines)
		Fail(check, "failed", target, line);
}

/*
 * The lock timeout of a check.  A document can shorten the caller's wait, but not lengthen
 * it.  Zero means for ever.
 */
static int
LockTimeout(const Schema *requested)
{
	int callers = SettingResolve(SETTING_LOCK_TIMEOUT, NULL, NULL);
	int owners = SettingResolve(SETTING_LOCK_TIMEOUT, NULL, &requested->policies);

	return callers == 0 || owners == 0 ? Max(callers, owners) : Min(callers, owners);
}

static void
CheckEmptiness(Check *check, const Comparison *comparison, VerifyPolicy policy)
{
	Jsonb *partition = StoreLastPartition(check->contract);

	if (WriteTargetHasRows(comparison->table,
						   WritePartition(comparison->actual, partition,
										  SettingResolve(SETTING_DATE_ORDER, NULL,
														 &comparison->requested->policies))))
		return;
	check->result.status = "empty";
	check->result.passed = policy != VERIFY_EMPTY_AS_FAILURE;
	check->problems = list_make1(
		partition != NULL ? psprintf("no rows in the partition %s", JsonText(JsonRoot(partition)))
						  : pstrdup("no rows"));
	check->warns = policy == VERIFY_EMPTY_AS_SUCCESS_WITH_ERRORS;
}

/*
 * Fail if the relation is a late-binding view that cannot be read, or a view over one.
 * Such a view keeps its columns whatever becomes of its source, so comparing them would not
 * show it.  Planning a read of it binds the source, and fails as any reader's query would.
 */
static void
CheckLateBinding(const NamedRelation *view)
{
	char *sql = psprintf("SELECT * FROM %s", view->sql);

	if (get_rel_relkind(view->relid) == RELKIND_VIEW && LateBindsAnything(view->relid))
		pg_plan_query(LateRewrite(QueryAnalyze(sql), InvalidOid), sql, 0, NULL);
}

static void
CheckRelation(Check *check)
{
	Schema *requested = ContractSchema(check->contract);
	const Policies *policies = &requested->policies;
	NamedRelation *table;
	Comparison *comparison;

	SessionPinLockTimeout(LockTimeout(requested));
	table = ContractRelation(check->contract, AccessShareLock);

	/* For a missing table the document is not bound, since its types may have been dropped too. */
	if (OidIsValid(table->relid))
		BindSchema(requested);
	CheckLateBinding(table);
	comparison =
		CompareTable(table, requested, SettingResolve(SETTING_MIGRATION_POLICY, NULL, policies));
	AddComparison(check, NULL, comparison);
	if (!OidIsValid(table->relid))
	{
		check->result.status = "missing";
		check->problems = NIL;
	}
	if (check->readsRows && check->result.passed)
		CheckRows(check, NULL, table, requested->terms.checks);
	if (check->readsRows && check->result.passed && policies->given[SETTING_VERIFY_POLICY])
		CheckEmptiness(check, comparison, policies->values[SETTING_VERIFY_POLICY]);
}

typedef struct TableCheck
{
	Check *check;
	const ReleaseItem *item;
} TableCheck;

static void
CheckRowsOfItem(void *arg)
{
	const ReleaseItem *item = ((TableCheck *) arg)->item;

	CheckRows(((TableCheck *) arg)->check, item->sql,
			  RelationFind(item->sql, AccessShareLock, false), item->entry->parts->terms.checks);
}

static void
CheckBlueprint(Check *check)
{
	Blueprint *blueprint = ContractBlueprint(check->contract, true);
	Release *release =
		ReleaseCreate(blueprint, MigrationOptionsResolve(blueprint->shared, NULL, NULL));
	List *items;

	release->options.lockTimeout = LockTimeout(blueprint->shared);
	SessionPinLockTimeout(release->options.lockTimeout);
	ReleaseCompare(release);
	items = OrderByName(release->items);
	foreach_ptr(ReleaseItem, item, items)
		AddComparison(check, item->sql, item->comparison);
	if (!check->readsRows || !check->result.passed)
		return;
	foreach_ptr(ReleaseItem, item, items)
		if (item->entry != NULL && item->entry->parts->terms.checks != NIL)
			RehearsalRun(CheckRowsOfItem, &(TableCheck){check, item});
}

/* The check itself.  ContractRun rolls it back, and puts lock_timeout back too. */
static bool
RunCheck(void *arg)
{
	Check *check = arg;

	JsonBeginArray(&check->differences, NULL);
	(ContractIsBlueprint(check->contract) ? CheckBlueprint : CheckRelation)(check);
	JsonEndArray(&check->differences);
	check->result.differences = JsonFinish(&check->differences);
	check->result.problem = check->problems != NIL ? StringsJoin(check->problems, "\n") : NULL;
	return false;
}

/* The result of a check that raised an error, which is reported as its only difference. */
static Verification
Failure(const Contract *contract, const ErrorData *error)
{
	bool locked = error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
				  error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
	Difference difference = {ContractIsBlueprint(contract) ? "blueprint" : "table",
							 contract->name.sql, locked ? "locked" : "error", .required = true};
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	JsonAddString(&json, "sqlstate", unpack_sql_state(error->sqlerrcode));
	JsonAddString(&json, "message", error->message);
	if (error->hint != NULL)
		JsonAddString(&json, "hint", error->hint);
	JsonEndObject(&json);
	difference.actual = JsonFinish(&json);
	json = (JsonBuilder){0};
	JsonBeginArray(&json, NULL);
	AddDifferences(&json, NULL, list_make1(&difference));
	JsonEndArray(&json);
	return (Verification){difference.change, false, JsonFinish(&json),
						  locked ? NULL : error->message};
}

/*
 * Check a contract.  An error in the check becomes the status "locked" or "error", which is safe
 * because its subtransaction has been rolled back.  Only a cancel is thrown again.  Without
 * "readsRows", only the shape is checked.
 */
Verification
VerifyContract(const Contract *contract, bool readsRows)
{
	Check check = {contract, readsRows, {"ok", true}};
	ErrorData *error = ContractRun(contract, RunCheck, &check);

	ErrorRethrowCancel(error);
	if (error != NULL)
		return Failure(contract, error);
	if (check.warns)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("%s has %s", contract->name.sql, check.result.problem));
	return check.result;
}
