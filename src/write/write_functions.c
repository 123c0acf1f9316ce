/*
 * write_functions.c
 *		write and write_query, and the functions that their statements call.
 *
 * These only unpack their arguments; write.c checks the rights and takes the locks.
 */
#include "postgres.h"

#include "funcapi.h"

#include "conform/conform_call.h"
#include "server/call.h"
#include "settings.h"
#include "write/request.h"
#include "write/write.h"

PG_FUNCTION_INFO_V1(reconcile_write);
PG_FUNCTION_INFO_V1(reconcile_write_query);
PG_FUNCTION_INFO_V1(reconcile_outside_partition);
PG_FUNCTION_INFO_V1(reconcile_admit);
PG_FUNCTION_INFO_V1(reconcile_set_aside);

static Datum
WriteAndReport(FunctionCallInfo fcinfo, bool isQuery)
{
	WriteRequest request = {.isQuery = isQuery};
	ResultRow row = {0};
	WriteResult result;

	request.target = CallRelation(fcinfo, 0, "target");
	request.source = CallText(fcinfo, 1, isQuery ? "query" : "source");
	request.mode = SettingParse(SETTING_OUTPUT_MODE, CallText(fcinfo, 2, "mode"), "mode");
	request.partition = CallOptionalJsonb(fcinfo, 3);
	request.evolve = CallBool(fcinfo, 4, "evolve");
	request.requested = CallOptionalJsonb(fcinfo, 5);
	request.arguments = RowArgumentsUnpack(fcinfo, 6);
	result = WriteRows(&request);

	InitMaterializedSRF(fcinfo, 0);
	RowAdd(&row, Int64GetDatum(result.written), false);
	RowAdd(&row, Int64GetDatum(result.deleted), false);
	RowAdd(&row, Int64GetDatum(result.skipped), false);
	RowEmit(fcinfo, &row);
	return (Datum) 0;
}

Datum
reconcile_write(PG_FUNCTION_ARGS)
{
	return WriteAndReport(fcinfo, false);
}

Datum
reconcile_write_query(PG_FUNCTION_ARGS)
{
	return WriteAndReport(fcinfo, true);
}

/*
 * Raise the error for a row outside the partition.  PartitionCheck in statement.c prints
 * the call.
 */
Datum
reconcile_outside_partition(PG_FUNCTION_ARGS)
{
	char *target = CallText(fcinfo, 0, "target");
	char *value = CallText(fcinfo, 1, "value");
	char *partition = CallText(fcinfo, 2, "partition");

	ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
			errmsg("a row with %s is outside the partition %s of %s", value, partition, target),
			errhint("Filter the source, or write without \"partition\"."));
}

/* Count a row, and return whether it is to be written; see tally.c. */
Datum
reconcile_admit(PG_FUNCTION_ARGS)
{
	bool good = !PG_ARGISNULL(0) && PG_GETARG_BOOL(0);

	TallyCount(good);
	PG_RETURN_BOOL(good);
}

/* Keep a row that a load rejects, with its ProblemParts, and return false. */
Datum
reconcile_set_aside(PG_FUNCTION_ARGS)
{
	CallRequire(fcinfo, 0, "source_row");
	CallRequire(fcinfo, 1, "problem");
	RejectsAdd(TallyRejects(), PG_GETARG_DATUM(0), PG_GETARG_DATUM(1));
	PG_RETURN_BOOL(false);
}
