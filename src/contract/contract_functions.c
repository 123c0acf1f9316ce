/*
 * contract_functions.c
 *		register, unregister, requested_schema, verify, monitor and build.
 *
 * These run as the caller, and need no lock. store.c limits them to the contracts of roles
 * whose rights the caller has, and contract.c switches to a contract's owner to run it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "compat.h"
#include "contract/build.h"
#include "contract/build_item.h"
#include "contract/contract.h"
#include "contract/monitor.h"
#include "contract/register.h"
#include "contract/store.h"
#include "contract/verify.h"
#include "run/registry.h"
#include "server/call.h"
#include "server/strings.h"

PG_FUNCTION_INFO_V1(reconcile_register);
PG_FUNCTION_INFO_V1(reconcile_unregister);
PG_FUNCTION_INFO_V1(reconcile_requested_schema);
PG_FUNCTION_INFO_V1(reconcile_verify);
PG_FUNCTION_INFO_V1(reconcile_monitor);
PG_FUNCTION_INFO_V1(reconcile_build);

PG_FUNCTION_INFO_V1(reconcile_dump_contracts);

Datum
reconcile_register(PG_FUNCTION_ARGS)
{
	Registration registration = {CallRelation(fcinfo, 0, "relation"), CallOptionalJsonb(fcinfo, 1),
								 CallOptionalText(fcinfo, 2), CallOptionalText(fcinfo, 3),
								 CallOptionalJsonb(fcinfo, 4)};

	PG_RETURN_INT32(ContractRegister(&registration));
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
	Verification verification = VerifyContract(contract);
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
		StoreVisit(NIL, EmitVerification, fcinfo);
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
	failures = MonitorContracts(schemas);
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

Datum
reconcile_build(PG_FUNCTION_ARGS)
{
	List *contracts = PG_ARGISNULL(0) ? StoreList() : NIL;
	List *items;

	foreach_ptr(char, relation, CallTexts(fcinfo, 0, "relations"))
		contracts = lappend(contracts, StoreFind(relation));
	items = BuildContracts(contracts, CallBool(fcinfo, 1, "allow_drop"));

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

Datum
reconcile_dump_contracts(PG_FUNCTION_ARGS)
{
	InitMaterializedSRF(fcinfo, 0);
	RegistryDump((ReturnSetInfo *) fcinfo->resultinfo);
	return (Datum) 0;
}
