/*
 * migration_functions.c
 *		diff, matches, plan, plan_sql, preflight and migrate.
 *
 * These are the SQL entry points.  They unpack their arguments, bind the document, and emit
 * rows; migration.c takes the locks and checks ownership.  All run as the caller, in the
 * call's memory context.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "compare/comparison.h"
#include "compat.h"
#include "migrate/options.h"
#include "plan/batch.h"
#include "plan/script.h"
#include "run/migration.h"
#include "run/preflight.h"
#include "schema/bind.h"
#include "server/call.h"
#include "settings.h"

PG_FUNCTION_INFO_V1(reconcile_diff);
PG_FUNCTION_INFO_V1(reconcile_matches);
PG_FUNCTION_INFO_V1(reconcile_plan);
PG_FUNCTION_INFO_V1(reconcile_plan_sql);
PG_FUNCTION_INFO_V1(reconcile_preflight);
PG_FUNCTION_INFO_V1(reconcile_migrate);

/*
 * Make a request from the arguments.  Every function here starts with (relation, requested,
 * policy); withStrategy says that (strategy, allow_lossy) follow.
 */
static MigrationRequest *
Unpack(FunctionCallInfo fcinfo, bool withStrategy)
{
	MigrationRequest *request = palloc0(sizeof(MigrationRequest));

	request->relation = CallRelation(fcinfo, 0, "relation");
	request->requested = BindRequest(request->relation, CallJsonb(fcinfo, 1, "requested"));
	request->options = MigrationOptionsResolve(request->requested, CallOptionalText(fcinfo, 2),
											   withStrategy ? CallOptionalText(fcinfo, 3) : NULL);
	request->options.allowLossy = withStrategy && CallBool(fcinfo, 4, "allow_lossy");
	return request;
}

static Comparison *
Compare(FunctionCallInfo fcinfo)
{
	MigrationRequest *request = Unpack(fcinfo, false);

	return MigrationCompare(request->relation, request->requested, &request->options);
}

Datum
reconcile_diff(PG_FUNCTION_ARGS)
{
	Comparison *comparison = Compare(fcinfo);

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(Difference, difference, comparison->differences)
	{
		ResultRow row = {0};

		DifferenceAddColumns(&row, difference);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}

Datum
reconcile_matches(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(!Compare(fcinfo)->required);
}

/* Return one row for each batch.  The SQL interface calls those steps. */
static Datum
EmitBatches(FunctionCallInfo fcinfo, const MigrationRequest *request)
{
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(Batch, batch, request->batches)
	{
		ResultRow row = {0};

		BatchAddColumns(&row, batch, foreach_current_index(batch) + 1);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}

static MigrationRequest *
Preview(FunctionCallInfo fcinfo)
{
	MigrationRequest *request = Unpack(fcinfo, true);

	request->options.online = CallBool(fcinfo, 5, "online");
	MigrationPreview(request);
	return request;
}

Datum
reconcile_plan(PG_FUNCTION_ARGS)
{
	return EmitBatches(fcinfo, Preview(fcinfo));
}

Datum
reconcile_plan_sql(PG_FUNCTION_ARGS)
{
	const MigrationRequest *request = Preview(fcinfo);

	PlanNoticeDrops(request->migration->plan, request->migration->comparison->table->sql);
	PG_RETURN_TEXT_P(cstring_to_text(PlanScript(request->migration->plan, request->batches)));
}

Datum
reconcile_preflight(PG_FUNCTION_ARGS)
{
	MigrationRequest *request = Unpack(fcinfo, false);
	List *findings;

	request->options.allowLossy = CallBool(fcinfo, 3, "allow_lossy");

	/* NEVER and FAIL make no plan, so check what ALTER would do. */
	request->options.strategy = Max(request->options.strategy, STRATEGY_ALTER);
	MigrationPreview(request);
	findings = Preflight(request->migration);

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(Finding, finding, findings)
	{
		ResultRow row = {0};

		FindingAddColumns(&row, finding);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}

Datum
reconcile_migrate(PG_FUNCTION_ARGS)
{
	MigrationRequest *request = Unpack(fcinfo, true);

	request->options.allowDrop |= CallBool(fcinfo, 5, "allow_drop");
	request->options.allowRewrite = CallBool(fcinfo, 6, "allow_rewrite");
	request->standalone = true;
	MigrationApply(request);
	return EmitBatches(fcinfo, request);
}
