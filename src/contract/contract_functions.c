/*
 * contract_functions.c
 *		The functions and procedures about contracts, and the watcher's trigger function.
 *
 * These run as the caller, and need no lock.  store.c limits them to the contracts of roles
 * whose rights the caller has, and contract.c switches to a contract's owner to run it.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"

#include "compat.h"
#include "contract/build.h"
#include "contract/build_item.h"
#include "contract/contract.h"
#include "contract/monitor.h"
#include "contract/register.h"
#include "contract/register_all.h"
#include "contract/run_builds.h"
#include "contract/store.h"
#include "contract/verify.h"
#include "contract/watch.h"
#include "run/registry.h"
#include "server/call.h"
#include "server/strings.h"

PG_FUNCTION_INFO_V1(reconcile_register);
PG_FUNCTION_INFO_V1(reconcile_unregister);
PG_FUNCTION_INFO_V1(reconcile_requested_schema);
PG_FUNCTION_INFO_V1(reconcile_verify);
PG_FUNCTION_INFO_V1(reconcile_monitor);
PG_FUNCTION_INFO_V1(reconcile_build);
PG_FUNCTION_INFO_V1(reconcile_register_all);
PG_FUNCTION_INFO_V1(reconcile_run_builds);
PG_FUNCTION_INFO_V1(reconcile_watch);
PG_FUNCTION_INFO_V1(reconcile_dump_contracts);
PG_FUNCTION_INFO_V1(reconcile_note_ddl);

Datum
reconcile_register(PG_FUNCTION_ARGS)
{
	Registration registration = {CallRelation(fcinfo, 0, "relation"), CallOptionalJsonb(fcinfo, 1),
								 CallOptionalText(fcinfo, 2), CallOptionalText(fcinfo, 3),
								 CallOptionalJsonb(fcinfo, 4)};

	PG_RETURN_INT32(ContractRegister(&registration));
}

Datum
reconcile_register_all(PG_FUNCTION_ARGS)
{
	List *schemas = CallTexts(fcinfo, 2, "schemas");

	if (!PG_ARGISNULL(2) && schemas == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"schemas\" is empty"),
				errhint("Name a schema, or pass NULL for all."));
	PG_RETURN_INT32(
		RegisterAll(CallText(fcinfo, 0, "name"), CallOptionalJsonb(fcinfo, 1), schemas));
}

Datum
reconcile_unregister(PG_FUNCTION_ARGS)
{
	StoreRemove(CallRelation(fcinfo, 0, "relation"));
	PG_RETURN_VOID();
}

Datum
reconcile_requested_schema(PG_FUNCTION_ARGS)
{
	char *relation = CallRelation(fcinfo, 0, "relation");

	PG_RETURN_JSONB_P(PG_ARGISNULL(1) ? StoreFind(relation)->requested
									  : StoreDocument(relation, PG_GETARG_INT32(1)));
}

static void
EmitVerification(const Contract *contract, void *fcinfo)
{
	Verification verification = VerifyContract(contract, true);
	ResultRow row = {0};

	RowAddText(&row, contract->name.sql);
	RowAddText(&row, verification.status);
	RowAdd(&row, BoolGetDatum(verification.passed), false);
	RowAddJsonb(&row, verification.differences);
	RowEmit(fcinfo, &row);
}

Datum
reconcile_verify(PG_FUNCTION_ARGS)
{
	InitMaterializedSRF(fcinfo, 0);
	if (PG_ARGISNULL(0))
		StoreVisit(&(ContractRange){0}, EmitVerification, fcinfo);
	else
		EmitVerification(StoreFind(CallRelation(fcinfo, 0, "relation")), fcinfo);
	return (Datum) 0;
}

/*
 * Check the contracts, commit the findings, and only then fail if any contract did.  Inside
 * a transaction block the procedure cannot commit, so its error rolls the findings back.
 */
Datum
reconcile_monitor(PG_FUNCTION_ARGS)
{
	bool commits = CallMayCommit(fcinfo);
	List *schemas = CallTexts(fcinfo, 0, "schemas");
	bool fail = CallBool(fcinfo, 1, "fail");
	char *failures;

	if (!PG_ARGISNULL(0) && schemas == NIL)
		PG_RETURN_VOID();

	/*
	 * SPI_commit needs a nonatomic connection.  The memory of such a connection outlasts the
	 * commit, so "failures" is still valid afterwards.
	 */
	SPI_connect_ext(commits ? SPI_OPT_NONATOMIC : 0);
	failures = MonitorContracts(schemas, commits);
	if (commits)
		SPI_commit();
	if (fail && failures != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("%s", failures),
				commits
					? errhint("The view reconcile.status has the differences.")
					: errhint("Nothing was recorded: call monitor outside a transaction block."));
	SPI_finish();
	PG_RETURN_VOID();
}

/* The contracts that the first argument names or, if it is NULL, all. */
static List *
ContractsToBuild(FunctionCallInfo fcinfo)
{
	List *contracts = PG_ARGISNULL(0) ? StoreList() : NIL;

	foreach_ptr(char, relation, CallTexts(fcinfo, 0, "relations"))
		contracts = lappend(contracts, StoreFind(relation));
	return contracts;
}

Datum
reconcile_build(PG_FUNCTION_ARGS)
{
	List *items = BuildContracts(ContractsToBuild(fcinfo), CallBool(fcinfo, 1, "allow_drop"));

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(BuildItem, item, items)
	{
		ResultRow row = {0};

		RowAddText(&row, item->contract->name.sql);
		RowAddText(&row, item->action);
		RowAddText(&row, StringsJoin(item->reasons, "; "));
		RowAdd(&row, Int64GetDatum(item->written), !item->dirty);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}

/* As in monitor, the memory of a nonatomic connection outlasts the commits. */
Datum
reconcile_run_builds(PG_FUNCTION_ARGS)
{
	if (!CallMayCommit(fcinfo))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
			errmsg(
				"run_builds commits each target, so it cannot run inside a transaction block or a function"),
			errhint("Send the CALL as a statement of its own, or use reconcile.build."));
	PreventCommandIfReadOnly("run_builds");
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	RunBuilds(ContractsToBuild(fcinfo), PG_ARGISNULL(1) ? NULL : PG_GETARG_JSONB_P_COPY(1),
			  CallBool(fcinfo, 2, "allow_drop"));
	SPI_finish();
	PG_RETURN_VOID();
}

Datum
reconcile_watch(PG_FUNCTION_ARGS)
{
	WatchSwitch(CallBool(fcinfo, 0, "enable"));
	PG_RETURN_VOID();
}

Datum
reconcile_note_ddl(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("note_ddl works only as an event trigger"),
				errhint("CALL reconcile.watch() creates those."));
	WatchEvent((EventTriggerData *) fcinfo->context);
	PG_RETURN_VOID();
}

Datum
reconcile_dump_contracts(PG_FUNCTION_ARGS)
{
	InitMaterializedSRF(fcinfo, 0);
	RegistryDump((ReturnSetInfo *) fcinfo->resultinfo);
	return (Datum) 0;
}
