/*
 * run_builds.c
 *		A build that commits each target, goes on after a failure, and may use workers.
 *
 * The caller migrates the relations and commits.  Each target is then a Task, which starts when the
 * targets that it reads have committed.  The same function does it in a worker and in the caller,
 * so both give the same tables.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "contract/build.h"
#include "contract/build_migrate.h"
#include "contract/dirty.h"
#include "contract/run_builds.h"
#include "contract/schedule.h"
#include "contract/store.h"
#include "run/commits.h"
#include "schema/names.h"
#include "server/strings.h"
#include "server/workers.h"

PGDLLEXPORT void reconcile_build_worker(Datum argument);

/* The keys of the call's partition that name a field of the target; or NULL. */
static Jsonb *
KeysFor(const Contract *contract, Jsonb *partition, List **used)
{
	FieldIndex *fields = FieldIndexCreate(ContractSchema(contract)->fields, false);
	JsonBuilder json = {0};
	Jsonb *keys;

	JsonBeginObject(&json, NULL);
	foreach_ptr(JsonMember, member, JsonMembers(JsonRoot(partition)))
	{
		if (FieldIndexFind(fields, member->key) == NULL)
			continue;
		JsonAddValue(&json, member->key, &member->value);
		*used = lappend(*used, member->key);
	}
	JsonEndObject(&json);
	keys = JsonFinish(&json);
	return JB_ROOT_COUNT(keys) > 0 ? keys : NULL;
}

/* Let the filter's values replace those of the contract's partition.  The filter may be NULL. */
static void
Override(BuildItem *item, Jsonb *filter)
{
	Contract *contract = palloc(sizeof(Contract));
	List *overridden = NIL;
	JsonBuilder json = {0};

	if (filter == NULL)
		return;
	*contract = *item->contract;
	JsonBeginObject(&json, NULL);
	foreach_ptr(JsonMember, member, JsonMembers(JsonRoot(filter)))
	{
		JsonAddValue(&json, member->key, &member->value);
		overridden = lappend(overridden, NameFold(member->key));
	}
	foreach_ptr(JsonMember, member,
				contract->partition != NULL ? JsonMembers(JsonRoot(contract->partition)) : NIL)
		if (!StringsContain(overridden, NameFold(member->key)))
			JsonAddValue(&json, member->key, &member->value);
	JsonEndObject(&json);
	contract->partition = JsonFinish(&json);
	item->contract = contract;
	item->filter = filter;
}

/*
 * Give each target the keys of the partition that it has as fields.  A key that none has is an
 * error.
 */
static void
ApplyPartition(List *items, Jsonb *partition)
{
	List *used = NIL;

	if (!JsonIsObject(JsonRoot(partition)) || JB_ROOT_COUNT(partition) == 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("argument \"partition\" must be an object with at least one column"),
			errhint(
				"Write a value such as {\"day\": \"2026-01-01\"}, or NULL for the targets' own."));
	foreach_ptr(BuildItem, item, items)
		if (item->contract->source.sql != NULL)
			Override(item, KeysFor(item->contract, partition, &used));
	foreach_ptr(JsonMember, member, JsonMembers(JsonRoot(partition)))
		if (!StringsContain(used, member->key))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("\"partition\" names \"%s\", which is not a column of any target",
						   member->key),
					errhint("Use the targets' column names."));
}

static bool
MigrateItems(void *items)
{
	BuildLockTargets(items);
	BuildMigrate(items);
	return true;
}

/*
 * Migrate the items together, and commit.  After an error, return it and leave them as they were.
 */
static ErrorData *
TryMigration(List *items)
{
	ErrorData *error = ErrorCatch(MigrateItems, items);

	ErrorRethrowCancel(error);
	foreach_ptr(BuildItem, item, error != NULL ? items : NIL)
		*item = (BuildItem){item->contract, item->allowDrop, item->filter,
							.startedAt = item->startedAt, .action = "skipped"};
	CommitAndRest(0);
	return error;
}

/*
 * Migrate all the items at once, since they may refer to each other.  If that fails, migrate each
 * that can be, in rounds, since one may need another first.
 */
static void
Migrate(List *items)
{
	int before = 0;

	if (TryMigration(items) == NULL)
		return;
	while (list_length(items) != before)
	{
		List *failed = NIL;

		before = list_length(items);
		foreach_ptr(BuildItem, item, items)
		{
			ErrorData *error = TryMigration(list_make1(item));

			item->error = error;
			if (error != NULL && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
				failed = lappend(failed, item);
		}
		items = failed;
	}
}

static int64
NumberAt(Jsonb *object, const char *key)
{
	return pg_strtoint64(JsonText(JsonGet(JsonRoot(object), key)));
}

/* The TaskFunction, which finishes one target.  The result has what its readers must know. */
static Jsonb *
BuildTarget(Jsonb *request)
{
	const JsonbValue *root = JsonRoot(request);
	ContractName name = ContractNameRead(request, "target");
	JsonbValue *filter = JsonGet(root, "filter");
	const JsonbValue *upstream = JsonGet(root, "upstream");
	JsonBuilder json = {0};
	BuildItem item = {StoreFindByName(&name), .action = JsonText(JsonGet(root, "action")),
					  .reasons = JsonStrings(JsonGet(root, "reasons"))};

	if (item.contract == NULL || item.contract->version != NumberAt(request, "version"))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the contract of %s has changed during the build", name.sql),
				errhint("Try again."));
	Override(&item, filter != NULL ? JsonbValueToJsonb(filter) : NULL);
	item.policies = ContractSchema(item.contract)->policies;
	BuildLockTargets(list_make1(&item));
	BuildFinish(&item, (Upstream){upstream != NULL ? JsonText(upstream) : NULL,
								  NumberAt(request, "writtenAt")});
	JsonBeginObject(&json, NULL);
	JsonAddBool(&json, "dirty", item.dirty);
	JsonAddInteger(&json, "writtenAt", DirtyLastWrite(&item));
	JsonEndObject(&json);
	return JsonFinish(&json);
}

void
reconcile_build_worker(Datum argument)
{
	WorkersServe(argument, BuildTarget);
}

static Task *
TaskOf(BuildItem *item)
{
	Task *task = palloc0(sizeof(Task));
	Upstream upstream = DirtyUpstream(item);
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	ContractNameWrite(&json, "target", &item->contract->name);
	JsonAddInteger(&json, "version", item->contract->version);
	JsonAddJsonb(&json, "filter", item->filter);
	JsonAddString(&json, "upstream", upstream.name);
	JsonAddInteger(&json, "writtenAt", upstream.writtenAt);
	JsonAddString(&json, "action", item->action);
	JsonAddStrings(&json, "reasons", item->reasons);
	JsonEndObject(&json);
	*task = (Task){JsonFinish(&json), item};
	return task;
}

/* Log an item that has failed, or that reads one which has. */
static void
GiveUp(BuildItem *item)
{
	if (item->error != NULL)
	{
		item->culprit = item;
		item->action = "failed";
	}
	item->reasons =
		lappend(item->reasons, item->error != NULL
								   ? item->error->message
								   : psprintf("%s has failed", item->culprit->contract->name.sql));
	BuildLog(item);
}

/* The last of the items is the likeliest to be unfinished, so it is looked at first. */
static bool
AllFinished(List *items)
{
	for (int i = list_length(items) - 1; i >= 0; i--)
		if (!((BuildItem *) list_nth(items, i))->finished)
			return false;
	return true;
}

/* Start the first target that is due.  On the way, finish the items that have nothing to write. */
static Task *
NextTarget(void *items)
{
	/* Under this scheduler, a target may read a later one. */
	bool manual = SettingResolve(SETTING_SCHEDULER, NULL, NULL) == SCHEDULER_MANUAL;

	foreach_ptr(BuildItem, item, (List *) items)
	{
		if (item->started ||
			!(manual || (AllFinished(item->dependencies) && AllFinished(item->follows))))
			continue;
		item->started = true;
		foreach_ptr(BuildItem, dependency, item->dependencies)
			item->culprit = item->culprit != NULL ? item->culprit : dependency->culprit;
		if (item->contract->source.sql != NULL)
			item->startedAt = GetCurrentTimestamp();
		if (item->error != NULL || item->culprit != NULL)
			GiveUp(item);
		else if (item->contract->source.sql != NULL)
			return TaskOf(item);
		else
			BuildFinish(item, (Upstream){NULL});
		item->finished = true;
	}
	return NULL;
}

static void
FinishTarget(Task *task, void *items)
{
	BuildItem *item = task->subject;

	item->finished = true;
	item->error = task->error;
	if (item->error != NULL)
	{
		GiveUp(item);
		return;
	}
	item->dirty = JsonGet(JsonRoot(task->result), "dirty")->val.boolean;
	item->writtenAt = NumberAt(task->result, "writtenAt");
}

/* Raise the first target's error, with all its parts, and name the others that have failed. */
static void
ReportFailures(List *items)
{
	ErrorData *first = NULL;
	List *lines = NIL;

	foreach_ptr(BuildItem, item, items)
	{
		if (item->error == NULL)
			continue;
		first = first != NULL ? first : item->error;
		lines = lappend(lines, psprintf("%s: %s", item->contract->name.sql, item->error->message));
	}
	if (first == NULL)
		return;
	first->message = psprintf("%d of %d builds failed:\n%s", list_length(lines), list_length(items),
							  StringsJoin(lines, "\n"));
	first->cursorpos = 0;
	ThrowErrorData(first);
}

/*
 * Build the contracts.  The partition may be NULL.  The current memory context must outlast a
 * commit.
 */
void
RunBuilds(List *contracts, Jsonb *partition, bool allowDrop)
{
	List *items = BuildItems(contracts, allowDrop);
	int parallelism = SettingResolve(SETTING_PARALLELISM, NULL, NULL);

	foreach_ptr(Contract, contract, contracts)
	{
		const JsonbValue *policies = ContractKey(contract, "policies");
		const JsonbValue *asked = policies != NULL ? JsonGet(policies, "parallelism") : NULL;

		if (asked != NULL)
			parallelism =
				Max(parallelism, SettingResolve(SETTING_PARALLELISM, JsonText(asked), NULL));
	}
	if (SettingResolve(SETTING_SCHEDULER, NULL, NULL) == SCHEDULER_MANUAL)
		parallelism = 1;
	if (partition != NULL)
		ApplyPartition(items, partition);
	Migrate(items);
	items = Schedule(items, true);
	if (parallelism > 1)
		ScheduleApart(items);
	WorkersRun(&(Crew){parallelism, BuildTarget, "reconcile_build_worker", NextTarget, FinishTarget,
					   items});
	ReportFailures(items);
}
