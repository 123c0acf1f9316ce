/*
 * conform_functions.c
 *		conform, read, conform_as, conform_to_jsonb, rejects, conform_sql and view_rows.
 *
 * The first five run only where inline.c could not replace the call.
 *
 * They all run with the caller's rights, and the first five read by the calling statement's
 * snapshot.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "conform/conform_call.h"
#include "conform/late_rewrite.h"
#include "conform/select.h"
#include "server/query.h"
#include "server/relation.h"
#include "server/snapshot.h"

PG_FUNCTION_INFO_V1(reconcile_conform);
PG_FUNCTION_INFO_V1(reconcile_read);
PG_FUNCTION_INFO_V1(reconcile_conform_as);
PG_FUNCTION_INFO_V1(reconcile_conform_to_jsonb);
PG_FUNCTION_INFO_V1(reconcile_rejects);
PG_FUNCTION_INFO_V1(reconcile_conform_sql);
PG_FUNCTION_INFO_V1(reconcile_view_rows);

/* Run the call's SELECT in full, and return its rows in a tuplestore. */
static Datum
Materialize(FunctionCallInfo fcinfo, CallKind kind)
{
	ConformCall *call = ConformCallUnpack(fcinfo, kind);
	TupleDesc columns = NULL;
	char *sql;
	Query *query;

	get_call_result_type(fcinfo, NULL, &columns);
	sql = ConformCallSql(call, ConformCallProject(call), columns);
	query = LateRewrite(QueryAnalyze(sql), InvalidOid);

	/*
	 * The statement took its snapshot before the source was locked.  Fail if a table was
	 * rewritten or replaced in between, because it would seem to be empty.
	 */
	foreach_ptr(RangeTblEntry, entry, LateReadEntries(query))
		foreach_oid(member, RelationFamily(entry->relid))
			SnapshotCheckRelation(GetActiveSnapshot(), member, member != entry->relid);
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	QueryInto(query, sql, (ReturnSetInfo *) fcinfo->resultinfo);
	return (Datum) 0;
}

Datum
reconcile_conform(PG_FUNCTION_ARGS)
{
	return Materialize(fcinfo, CALL_CONFORM);
}

Datum
reconcile_read(PG_FUNCTION_ARGS)
{
	return Materialize(fcinfo, CALL_READ);
}

Datum
reconcile_conform_as(PG_FUNCTION_ARGS)
{
	return Materialize(fcinfo, CALL_CONFORM_AS);
}

Datum
reconcile_conform_to_jsonb(PG_FUNCTION_ARGS)
{
	return Materialize(fcinfo, CALL_CONFORM_TO_JSONB);
}

Datum
reconcile_rejects(PG_FUNCTION_ARGS)
{
	return Materialize(fcinfo, CALL_REJECTS);
}

Datum
reconcile_conform_sql(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(
		cstring_to_text(SelectSql(ConformCallProject(ConformCallUnpack(fcinfo, CALL_CONFORM)))));
}

/* Only the planner can tell whose view calls this. */
Datum
reconcile_view_rows(PG_FUNCTION_ARGS)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("reconcile.view_rows cannot be called in this way"),
			errhint("Let create_view write this call, with the policy view_rights OWNER."));
}
