/*
 * migrate_functions.c
 *		diff, matches, plan, plan_sql, preflight, migrate and mark_applied.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "compat.h"
#include "migrate/apply.h"
#include "migrate/preflight.h"
#include "schema/applied.h"
#include "schema/bind.h"
#include "server/call.h"

PG_FUNCTION_INFO_V1(reconcile_diff);
PG_FUNCTION_INFO_V1(reconcile_matches);
PG_FUNCTION_INFO_V1(reconcile_plan);
PG_FUNCTION_INFO_V1(reconcile_plan_sql);
PG_FUNCTION_INFO_V1(reconcile_preflight);
PG_FUNCTION_INFO_V1(reconcile_migrate);
PG_FUNCTION_INFO_V1(reconcile_mark_applied);

typedef struct Request
{
	char *relation;
	Schema *schema;
	MigrationOptions options;
} Request;

/* All start with (relation, requested, policy); some go on with (strategy, allow_lossy). */
static Request *
Unpack(FunctionCallInfo fcinfo, bool withStrategy)
{
	Request *request = palloc(sizeof(Request));

	request->relation = CallRelation(fcinfo, 0, "relation");
	request->schema = BindRequest(request->relation, CallJsonb(fcinfo, 1, "requested"));
	request->options = MigrationOptionsResolve(request->schema, CallOptionalText(fcinfo, 2),
											   withStrategy ? CallOptionalText(fcinfo, 3) : NULL);
	request->options.allowLossy = withStrategy && CallBool(fcinfo, 4, "allow_lossy");
	return request;
}

static Comparison *
Compare(FunctionCallInfo fcinfo)
{
	Request *request = Unpack(fcinfo, false);

	return MigrationCompare(request->relation, request->schema, &request->options);
}

Datum
reconcile_diff(PG_FUNCTION_ARGS)
{
	Comparison *comparison = Compare(fcinfo);

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(Difference, difference, comparison->differences)
	{
		ResultRow row = {0};

		RowAddText(&row, difference->object);
		RowAddText(&row, difference->path);
		RowAddText(&row, difference->change);
		RowAddJsonb(&row, difference->actual);
		RowAddJsonb(&row, difference->requested);
		RowAdd(&row, BoolGetDatum(difference->required), false);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}

Datum
reconcile_matches(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(!Compare(fcinfo)->required);
}

static Datum
EmitSteps(FunctionCallInfo fcinfo, const MigrationPlan *plan)
{
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(Step, step, plan->steps)
	{
		ResultRow row = {0};

		RowAdd(&row, Int32GetDatum(foreach_current_index(step) + 1), false);
		RowAddText(&row, step->sql);
		RowAddText(&row, step->reason);
		RowAddText(&row, StepLockName(step));
		RowAdd(&row, BoolGetDatum(step->rewrite), false);
		RowAdd(&row, BoolGetDatum(step->scan), false);
		RowAdd(&row, Int64GetDatum(step->bytes), false);
		RowAdd(&row, BoolGetDatum(step->destructive), false);
		RowAdd(&row, BoolGetDatum(step->transactional), false);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}

static MigrationPlan *
Preview(FunctionCallInfo fcinfo)
{
	Request *request = Unpack(fcinfo, true);

	request->options.online = CallBool(fcinfo, 5, "online");
	request->options.preview = true;
	return MigrationPreview(request->relation, request->schema, &request->options);
}

Datum
reconcile_plan(PG_FUNCTION_ARGS)
{
	return EmitSteps(fcinfo, Preview(fcinfo));
}

Datum
reconcile_plan_sql(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(PlanScript(Preview(fcinfo))));
}

Datum
reconcile_preflight(PG_FUNCTION_ARGS)
{
	Request *request = Unpack(fcinfo, false);
	List *findings;

	request->options.allowLossy = CallBool(fcinfo, 3, "allow_lossy");
	request->options.strategy = Max(request->options.strategy, STRATEGY_ALTER);
	request->options.preview = true;
	findings = Preflight(MigrationPreview(request->relation, request->schema, &request->options));

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(Finding, finding, findings)
	{
		ResultRow row = {0};

		RowAddText(&row, finding->path);
		RowAddText(&row, finding->problem);
		RowAdd(&row, Int64GetDatum(finding->rows), false);
		RowAddText(&row, finding->example);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}

Datum
reconcile_migrate(PG_FUNCTION_ARGS)
{
	Request *request = Unpack(fcinfo, true);

	request->options.allowDrop |= CallBool(fcinfo, 5, "allow_drop");
	request->options.allowRewrite = CallBool(fcinfo, 6, "allow_rewrite");
	return EmitSteps(fcinfo, MigrationApply(request->relation, request->schema, &request->options));
}

Datum
reconcile_mark_applied(PG_FUNCTION_ARGS)
{
	CallRequire(fcinfo, 0, "relation");
	AppliedMark(PG_GETARG_OID(0), CallText(fcinfo, 1, "column_name"), CallOptionalJsonb(fcinfo, 2));
	PG_RETURN_VOID();
}
