/*
 * verify.c
 *		Checking one relation against its contract.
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
#include "contract/verify.h"
#include "schema/bind.h"
#include "server/json.h"
#include "server/query.h"
#include "server/session.h"
#include "server/strings.h"
#include "write/partition.h"

typedef struct Check
{
	const Contract *contract;
	Verification result;
	bool warns;
} Check;

static Jsonb *
DifferencesJson(List *differences)
{
	JsonBuilder json = {0};

	JsonBeginArray(&json, NULL);
	foreach_ptr(Difference, difference, differences)
	{
		JsonBeginObject(&json, NULL);
		JsonAddString(&json, "object", difference->object);
		JsonAddString(&json, "path", difference->path);
		JsonAddString(&json, "change", difference->change);
		JsonAddJsonb(&json, "actual", difference->actual);
		JsonAddJsonb(&json, "requested", difference->requested);
		JsonAddBool(&json, "required", difference->required);
		JsonEndObject(&json);
	}
	JsonEndArray(&json);
	return JsonFinish(&json);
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
	Jsonb *partition = check->contract->partition;

	if (WriteTargetHasRows(comparison->table,
						   WritePartition(comparison->actual, partition,
										  SettingResolve(SETTING_DATE_ORDER, NULL,
														 &comparison->requested->policies))))
		return;
	check->result.status = "empty";
	check->result.passed = policy != VERIFY_EMPTY_AS_FAILURE;
	check->result.problem =
		partition != NULL ? psprintf("no rows in the partition %s", JsonText(JsonRoot(partition)))
						  : "no rows";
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

/* The check itself.  ContractRun rolls it back, and puts lock_timeout back too. */
static bool
RunCheck(void *arg)
{
	Check *check = arg;
	Verification *result = &check->result;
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
	result->differences = DifferencesJson(comparison->differences);
	result->passed = !comparison->required;

	if (!OidIsValid(table->relid))
		result->status = "missing";
	else if (comparison->required)
	{
		result->status = "drifted";
		result->problem = CompareSummary(comparison);
	}
	else
	{
		result->status = comparison->differences != NIL ? "tolerated" : "ok";
		if (policies->given[SETTING_VERIFY_POLICY])
			CheckEmptiness(check, comparison, policies->values[SETTING_VERIFY_POLICY]);
	}
	return false;
}

/* The result of a check that raised an error, which is reported as its only difference. */
static Verification
Failure(const Contract *contract, const ErrorData *error)
{
	bool locked = error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
				  error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
	Difference difference = {"table", contract->name.sql, locked ? "locked" : "error",
							 .required = true};
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	JsonAddString(&json, "sqlstate", unpack_sql_state(error->sqlerrcode));
	JsonAddString(&json, "message", error->message);
	if (error->hint != NULL)
		JsonAddString(&json, "hint", error->hint);
	JsonEndObject(&json);
	difference.actual = JsonFinish(&json);
	return (Verification){difference.change, false, DifferencesJson(list_make1(&difference)),
						  locked ? NULL : error->message};
}

/*
 * Was this statement really cancelled, or did it time out?  A foreign server or the owner's
 * code can raise the same SQLSTATE, and that must not stop the checks of other contracts.
 */
static bool
IsCancel(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_QUERY_CANCELED &&
		   StringsSame(error->funcname, "ProcessInterrupts");
}

/*
 * Check a contract.  An error in the check becomes the status "locked" or "error", which is
 * safe because its subtransaction has been rolled back.  Only a cancel is thrown again.
 */
Verification
VerifyContract(const Contract *contract)
{
	Check check = {contract};
	ErrorData *error = ContractRun(contract, RunCheck, &check);

	if (error != NULL && IsCancel(error))
		ReThrowError(error);
	if (error != NULL)
		return Failure(contract, error);
	if (check.warns)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("%s has %s", contract->name.sql, check.result.problem));
	return check.result;
}
