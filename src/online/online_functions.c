/*
 * online_functions.c
 *		migrate_online and abort_online.
 *
 * Both commit, so what they keep lives in a memory context under the call's portal.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "migrate/options.h"
#include "online/job.h"
#include "online/rewrite.h"
#include "online/start.h"
#include "plan/batch.h"
#include "plan/plan.h"
#include "run/commits.h"
#include "run/migration.h"
#include "schema/bind.h"
#include "server/call.h"
#include "server/json.h"
#include "server/relation.h"
#include "server/session.h"
#include "server/strings.h"
#include "settings.h"

PG_FUNCTION_INFO_V1(reconcile_migrate_online);
PG_FUNCTION_INFO_V1(reconcile_abort_online);

/*
 * Plan under a lock that is waited for as long as the setting says: the low-lock plan, or else a
 * plain one that may copy.
 */
static MigrationPlan *
PlanAs(MigrationRequest *request, bool lowLock)
{
	int level = SessionPinLockTimeout(request->options.lockTimeout);
	MigrationPlan *plan;

	request->options.online = lowLock;
	request->options.copies = !lowLock;
	plan = MigrationPlanner(request);
	SessionUnpin(level);
	return plan;
}

/*
 * The Planner for a rewrite.  It works on a copy of the request, since what it allocates may be
 * freed.
 */
static MigrationPlan *
PlanAgain(void *arg)
{
	MigrationRequest request = *(MigrationRequest *) arg;

	return MigrationPlanner(&request);
}

static void
RunLowLockPlan(MigrationRequest *request)
{
	const MigrationPlan *plan = PlanAs(request, true);
	char *task = psprintf("migrate %s", request->relation);

	CommitsRequirePossible(task, request->batches, true, SPI_inside_nonatomic_context());
	foreach_ptr(List, transaction, BatchesByTransaction(request->batches))
	{
		CommitAndRest(0);
		CommitsRunTransaction(task, plan, transaction);
	}
	PlanAnnounce(plan);
}

static void
Migrate(MigrationRequest *request, Oid relid)
{
	char *task = psprintf("migrate %s online", request->relation);
	const MigrationPlan *plan;

	RewriteFinish(task, relid);
	plan = PlanAs(request, false);
	if (request->migration->comparison->table->relid != relid)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("%s has been replaced by another table meanwhile", request->relation),
				errhint("Try again."));
	if (plan->copied != NIL)
	{
		RewriteOnline(&(RewriteClient){task, PlanAgain, NULL, request}, plan->copied);
		PlanAnnounce(plan);
		return;
	}
	if (JobsOf(relid) != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot migrate %s: an online rewrite for another document is unfinished",
					   request->relation),
				errhint("Repeat the call that began it, or call reconcile.abort_online."));
	RunLowLockPlan(request);
}

/* The request has no fields, so its plan drops only what a low-lock plan has left behind. */
static void
Abort(MigrationRequest *request, Oid relid)
{
	RelationFind(request->relation, NoLock, false);
	StartRequireRoot(relid, relid);
	foreach_ptr(Job, job, JobsOf(relid))
		if (job->phase == JOB_FINISHING)
			ereport(
				WARNING,
				errmsg("%s has been rewritten already, which cannot be undone", request->relation),
				errdetail("These statements have not run: %s", StringsJoin(job->remaining, "; ")));
	CommitAndRest(0);
	RewriteDiscard(psprintf("give up the rewrite of %s", request->relation), relid);
	RunLowLockPlan(request);
}

static MemoryContext
Enter(FunctionCallInfo fcinfo)
{
	if (!CallMayCommit(fcinfo))
		CommitsRefuse("migrate a table");

	return MemoryContextSwitchTo(
		AllocSetContextCreate(PortalContext, "reconcile online", ALLOCSET_DEFAULT_SIZES));
}

/*
 * Do the work as the one session that migrates the table online, and leave the memory context of
 * Enter.
 */
static void
Run(void (*work)(MigrationRequest *, Oid), MigrationRequest *request, MemoryContext previous)
{
	int level = SessionPinLockTimeout(request->options.lockTimeout);
	Oid relid = RelationFindOwned(request->relation, AccessShareLock)->relid;

	SessionUnpin(level);
	if (OidIsValid(relid))
		JobLock(relid);
	CommitAndRest(0);
	work(request, relid);
	if (OidIsValid(relid))
		JobUnlock(relid);
	MemoryContextDelete(MemoryContextSwitchTo(previous));
}

static MigrationRequest *
Request(char *relation, Jsonb *document, const char *policy)
{
	MigrationRequest *request = palloc0(sizeof(MigrationRequest));

	request->relation = relation;
	request->standalone = true;
	request->requested = BindRequest(relation, document);
	request->options = MigrationOptionsResolve(request->requested, policy, NULL);

	/* Replacing a table loses its rows, so it has no online form. */
	request->options.strategy = Min(request->options.strategy, STRATEGY_ALTER);
	return request;
}

Datum
reconcile_migrate_online(PG_FUNCTION_ARGS)
{
	MemoryContext previous = Enter(fcinfo);
	MigrationRequest *request;

	CallRequire(fcinfo, 1, "requested");
	request = Request(CallRelation(fcinfo, 0, "relation"), PG_GETARG_JSONB_P_COPY(1),
					  CallOptionalText(fcinfo, 2));
	request->options.allowLossy = CallBool(fcinfo, 3, "allow_lossy");
	request->options.allowDrop = CallBool(fcinfo, 4, "allow_drop");
	Run(Migrate, request, previous);
	PG_RETURN_VOID();
}

Datum
reconcile_abort_online(PG_FUNCTION_ARGS)
{
	MemoryContext previous = Enter(fcinfo);
	MigrationRequest *request =
		Request(CallRelation(fcinfo, 0, "relation"), JsonOfText("[]"), "RELAXED");

	request->options.strategy = STRATEGY_ALTER;
	Run(Abort, request, previous);
	PG_RETURN_VOID();
}
