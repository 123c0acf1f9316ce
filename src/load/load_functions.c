/*
 * load_functions.c
 *		load and infer_schema_of.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "compat.h"
#include "load/load.h"
#include "load/reading.h"
#include "server/call.h"

PG_FUNCTION_INFO_V1(reconcile_load);
PG_FUNCTION_INFO_V1(reconcile_infer_schema_of);

Datum
reconcile_load(PG_FUNCTION_ARGS)
{
	LoadRequest load = {CallText(fcinfo, 0, "target"),
						CallText(fcinfo, 1, "source"),
						SettingParse(SETTING_OUTPUT_MODE, CallText(fcinfo, 2, "mode"), "mode"),
						CallOptionalJsonb(fcinfo, 3),
						CallOptionalJsonb(fcinfo, 4),
						CallOptionalText(fcinfo, 5)};
	ArrayBuildState *changes = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ResultRow row = {0};
	WriteResult result;

	CallRequire(fcinfo, 6, "max_rejected");
	load.maxRejected = PG_GETARG_FLOAT4(6);
	if (!(load.maxRejected >= 0 && load.maxRejected <= 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"max_rejected\" must be from 0 to 1"),
				errhint("It is a share of the rows: 0.1 is one in ten."));
	result = LoadRows(&load);
	foreach_ptr(char, change, result.changes)
		accumArrayResult(changes, CStringGetTextDatum(change), false, TEXTOID,
						 CurrentMemoryContext);

	InitMaterializedSRF(fcinfo, 0);
	RowAdd(&row, Int64GetDatum(result.written), false);
	RowAdd(&row, Int64GetDatum(result.deleted), false);
	RowAdd(&row, Int64GetDatum(result.skipped), false);
	RowAdd(&row, makeArrayResult(changes, CurrentMemoryContext), false);
	RowEmit(fcinfo, &row);
	return (Datum) 0;
}

Datum
reconcile_infer_schema_of(PG_FUNCTION_ARGS)
{
	PG_RETURN_JSONB_P(
		ReadingOf(RowSourceOfRelation(CallRelation(fcinfo, 0, "source")), NULL, &(LoadTarget){0})
			.document);
}
