/*
 * release_functions.c
 *		diff_all, plan_all, plan_all_sql, preflight_all, migrate_all and deploy.
 *
 * These are the SQL entry points.  They unpack their arguments and emit rows, and all run as the
 * caller.
 */
#include "postgres.h"

#include "funcapi.h"
#include "nodes/parsenodes.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compare/comparison.h"
#include "compat.h"
#include "migrate/options.h"
#include "plan/batch.h"
#include "plan/plan.h"
#include "plan/script.h"
#include "release/deploy.h"
#include "release/item.h"
#include "release/order.h"
#include "release/release.h"
#include "run/migration.h"
#include "run/preflight.h"
#include "schema/blueprint.h"
#include "server/call.h"
#include "settings.h"

PG_FUNCTION_INFO_V1(reconcile_diff_all);
PG_FUNCTION_INFO_V1(reconcile_plan_all);
PG_FUNCTION_INFO_V1(reconcile_plan_all_sql);
PG_FUNCTION_INFO_V1(reconcile_preflight_all);
PG_FUNCTION_INFO_V1(reconcile_migrate_all);
PG_FUNCTION_INFO_V1(reconcile_deploy);

/*
 * Every function here starts with (blueprint, policy); withStrategy says that (strategy,
 * allow_lossy) follow.  The blueprint is copied, since a procedure's commit may end the snapshot
 * that its TOAST data needs.
 */
static ReleaseRequest *
Unpack(FunctionCallInfo fcinfo, bool withStrategy)
{
	ReleaseRequest *request = palloc0(sizeof(ReleaseRequest));

	CallRequire(fcinfo, 0, "blueprint");
	request->blueprint = BlueprintRead(PG_GETARG_JSONB_P_COPY(0), false);
	request->policy = CallOptionalText(fcinfo, 1);
	request->strategy = withStrategy ? CallOptionalText(fcinfo, 2) : NULL;
	request->options =
		MigrationOptionsResolve(request->blueprint->shared, request->policy, request->strategy);
	request->options.allowLossy = withStrategy && CallBool(fcinfo, 3, "allow_lossy");

	/* A blueprint may drop whole tables, so here a replacing strategy is no consent. */
	request->options.allowDrop = false;
	return request;
}

Datum
reconcile_diff_all(PG_FUNCTION_ARGS)
{
	Release *release = DeployCreateRelease(Unpack(fcinfo, false));

	ReleaseCompare(release);
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(ReleaseItem, item, OrderByName(release->items))
	{
		foreach_ptr(Difference, difference, item->comparison->differences)
		{
			ResultRow row = {0};

			RowAddText(&row, item->sql);
			DifferenceAddColumns(&row, difference);
			RowEmit(fcinfo, &row);
		}
	}
	return (Datum) 0;
}

static Release *
Preview(ReleaseRequest *request, bool preflight)
{
	Release *release;

	request->options.preview = true;
	release = DeployCreateRelease(request);
	release->preflight = preflight;
	ReleasePlan(release);
	PlanAnnounce(release->plan);
	return release;
}

static Datum
EmitBatches(FunctionCallInfo fcinfo, const Release *release, bool oneTransaction)
{
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(Batch, batch, release->batches)
	{
		ResultRow row = {0};

		BatchAddColumns(&row, batch, foreach_current_index(batch) + 1);
		RowAddText(&row, batch->object);
		RowAddJsonb(&row, list_nth(release->locks, foreach_current_index(batch)));
		RowAdd(&row, Int32GetDatum(oneTransaction ? 1 : batch->transaction), false);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}

Datum
reconcile_plan_all(PG_FUNCTION_ARGS)
{
	ReleaseRequest *request = Unpack(fcinfo, true);

	request->options.online = request->options.copies = CallBool(fcinfo, 4, "online");
	return EmitBatches(fcinfo, Preview(request, false), false);
}

Datum
reconcile_plan_all_sql(PG_FUNCTION_ARGS)
{
	ReleaseRequest *request = Unpack(fcinfo, true);
	const Release *release;

	request->options.allowDrop = CallBool(fcinfo, 4, "allow_drop");
	request->options.online = request->options.copies = CallBool(fcinfo, 5, "online");
	release = Preview(request, false);
	MigrationCheckConsent(release->plan, "write the script", &request->options);
	PG_RETURN_TEXT_P(cstring_to_text(PlanScript(release->plan, release->batches)));
}

Datum
reconcile_preflight_all(PG_FUNCTION_ARGS)
{
	ReleaseRequest *request = Unpack(fcinfo, false);
	const Release *release;

	/* NEVER and FAIL make no plan, so check what ALTER would do. */
	request->options.strategy = Max(request->options.strategy, STRATEGY_ALTER);
	request->options.allowLossy = CallBool(fcinfo, 2, "allow_lossy");
	release = Preview(request, true);
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(TargetFinding, found, release->findings)
	{
		ResultRow row = {0};

		RowAddText(&row, found->target);
		FindingAddColumns(&row, found->finding);
		RowEmit(fcinfo, &row);
	}
	return (Datum) 0;
}

Datum
reconcile_migrate_all(PG_FUNCTION_ARGS)
{
	ReleaseRequest *request = Unpack(fcinfo, true);

	request->options.allowDrop = CallBool(fcinfo, 4, "allow_drop");
	request->options.allowRewrite = CallBool(fcinfo, 5, "allow_rewrite");
	return EmitBatches(fcinfo, DeployAtOnce(request), true);
}

/* In a transaction block or a function, deploy cannot commit, and does what migrate_all does. */
Datum
reconcile_deploy(PG_FUNCTION_ARGS)
{
	bool atomic = !CallMayCommit(fcinfo);
	MemoryContext previous = MemoryContextSwitchTo(
		atomic ? CurrentMemoryContext
			   : AllocSetContextCreate(PortalContext, "reconcile deploy", ALLOCSET_DEFAULT_SIZES));
	ReleaseRequest *request = Unpack(fcinfo, true);

	request->options.allowDrop = CallBool(fcinfo, 4, "allow_drop");
	request->options.online = request->options.copies = CallBool(fcinfo, 5, "online");
	request->expectedScript = CallOptionalText(fcinfo, 6);
	if (atomic)
		DeployAtOnce(request);
	else
		DeployWithCommits(request);
	previous = MemoryContextSwitchTo(previous);
	if (!atomic)
		MemoryContextDelete(previous);
	PG_RETURN_VOID();
}
