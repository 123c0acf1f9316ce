/*
 * enforce.c
 *		Failing a transaction that would leave a contract with "enforce" drifted.
 *
 * The check comes just before the commit.  So a transaction may pass through any shape, and may
 * register the new one before or after its DDL.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/extension.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "contract/enforce.h"
#include "contract/store.h"
#include "contract/verify.h"
#include "server/json.h"

typedef struct Suspect
{
	ContractName name;
	SubTransactionId subtransaction;
} Suspect;

/* The contracts that this transaction's DDL has touched, in the order of their subtransactions. */
static List *suspects = NIL;

static void
RequireShape(const ContractName *name)
{
	const Contract *contract = StoreFindAnyones(name);
	const JsonbValue *enforce = contract != NULL ? ContractKey(contract, "enforce") : NULL;
	Verification verification;

	if (enforce == NULL || enforce->type != jbvBool || !enforce->val.boolean)
		return;
	verification = VerifyContract(contract, false);
	if (strcmp(verification.status, "locked") == 0)
		ereport(
			ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg(
				"cannot check the enforced contract of %s, since another session has locked a part of it",
				name->sql),
			errhint("Try again, or raise reconcile.lock_timeout."));
	if (!verification.passed)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the transaction would leave the enforced contract of %s with the status \"%s\"",
				   name->sql, verification.status),
			verification.problem != NULL ? errdetail("%s", verification.problem) : 0,
			errhint(
				"To accept the change, and any earlier drift, call reconcile.%s in the same transaction.",
				ContractIsBlueprint(contract)				  ? "register_all"
				: strcmp(verification.status, "missing") == 0 ? "unregister"
															  : "register"));
}

typedef struct Trial
{
	List *suspects;
	ErrorData *error;
} Trial;

static bool
RequireShapes(void *arg)
{
	foreach_ptr(Suspect, suspect, ((Trial *) arg)->suspects)
		RequireShape(&suspect->name);
	return true;
}

/*
 * The server cannot roll a subtransaction back into a transaction block that is ending.  So the
 * checks' subtransactions run inside an outer one, which this callback always lets commit.
 */
static bool
Shield(void *arg)
{
	((Trial *) arg)->error = ErrorCatch(RequireShapes, arg);
	return true;
}

static void
OnTransaction(XactEvent event, void *arg)
{
	Trial trial = {suspects};

	suspects = NIL;
	if (trial.suspects == NIL ||
		(event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) ||
		!OidIsValid(get_extension_oid("reconcile", true)))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	ErrorCatch(Shield, &trial);
	PopActiveSnapshot();
	if (trial.error != NULL)
		ReThrowError(trial.error);
}

static void
OnSubtransaction(SubXactEvent event, SubTransactionId own, SubTransactionId parent, void *arg)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && suspects != NIL &&
		   ((Suspect *) llast(suspects))->subtransaction >= own)
		suspects = list_delete_last(suspects);
}

/* Have the contract checked when this transaction commits. */
void
EnforceAtCommit(const ContractName *name)
{
	static bool registered = false;
	MemoryContext previous;
	Suspect *suspect;

	if (!registered)
	{
		RegisterXactCallback(OnTransaction, NULL);
		RegisterSubXactCallback(OnSubtransaction, NULL);
		registered = true;
	}
	foreach_ptr(Suspect, known, suspects)
		if (strcmp(known->name.sql, name->sql) == 0)
			return;
	previous = MemoryContextSwitchTo(TopTransactionContext);
	suspect = palloc(sizeof(Suspect));
	*suspect = (Suspect){ContractNameMake(name->schema, name->table), GetCurrentSubTransactionId()};
	suspects = lappend(suspects, suspect);
	MemoryContextSwitchTo(previous);
}
