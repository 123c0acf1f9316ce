/*
 * workers.c
 *		Running tasks side by side, in dynamic background workers.
 *
 * Each task gets a worker of its own, and a READ COMMITTED transaction of its own.  The worker has
 * the caller's user and settings.  Its notices are repeated in the caller's session, and its result
 * or error comes back through a queue.  Nothing needs to be preloaded.
 *
 * If the server has no free worker while none of ours runs, or if a worker cannot connect, the
 * caller does that task itself.
 *
 * The server's deadlock detector does not know that the caller waits for its workers.  So the
 * caller commits before it waits, and must be a procedure that may do that.
 */
#include "postgres.h"

#include "access/xact.h"
#include "libpq/pqformat.h"
#include "libpq/pqmq.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/dsm.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "storage/shm_mq.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/query.h"
#include "server/workers.h"

#define QUEUE_BYTES (64 * 1024)

/* The kinds of messages.  The first two are those of the server's protocol. */
#define MESSAGE_ERROR 'E'
#define MESSAGE_NOTICE 'N'
#define MESSAGE_RESULT 'r'

/* The start of a worker's shared memory.  The request and then the settings follow. */
typedef struct Briefing
{
	union
	{
		char bytes[QUEUE_BYTES];
		PGAlignedBlock alignment;
	} queue;
	Oid database;
	Oid login;
	Oid user;
	int securityContext;
} Briefing;

#define REQUEST_OF(briefing) ((Jsonb *) ((char *) (briefing) + MAXALIGN(sizeof(Briefing))))
#define SETTINGS_OF(briefing) \
	((char *) REQUEST_OF(briefing) + MAXALIGN(VARSIZE(REQUEST_OF(briefing))))

typedef struct Worker
{
	Task *task;
	dsm_segment *segment;
	shm_mq_handle *queue;
	BackgroundWorkerHandle *handle;
} Worker;

typedef struct Chore
{
	TaskFunction function;
	Task *task;
} Chore;

static bool
DoChore(void *arg)
{
	Chore *chore = arg;

	chore->task->result = chore->function(chore->task->request);
	return true;
}

/* Do the task in this process, and commit it.  The transaction has no snapshot yet. */
static void
RunHere(const Crew *crew, Task *task)
{
	XactIsoLevel = XACT_READ_COMMITTED;
	EnsurePortalSnapshotExists();
	task->error = ErrorCatch(DoChore, &(Chore){crew->function, task});
	if (task->error == NULL)
		task->error = QueryTryCommit();
	ErrorRethrowCancel(task->error);
	EnsurePortalSnapshotExists();
	crew->finish(task, crew->arg);
}

/* This runs when the shared memory is detached, so also if the caller's process exits. */
static void
Terminate(dsm_segment *segment, Datum handle)
{
	TerminateBackgroundWorker((BackgroundWorkerHandle *) DatumGetPointer(handle));
}

/* Start a worker for the task, or return NULL if the server has no room for one. */
static Worker *
Start(const Crew *crew, Task *task)
{
	Size settings = EstimateGUCStateSpace();
	Worker *worker = palloc0(sizeof(Worker));
	BackgroundWorker request = {.bgw_type = "reconcile worker",
								.bgw_flags =
									BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
								.bgw_start_time = BgWorkerStart_ConsistentState,
								.bgw_restart_time = BGW_NEVER_RESTART,
								.bgw_library_name = "$libdir/reconcile",
								.bgw_notify_pid = MyProcPid};
	Briefing *briefing;
	shm_mq *queue;
	MemoryContext previous;
	bool registered;

	worker->task = task;
	worker->segment =
		dsm_create(MAXALIGN(sizeof(Briefing)) + MAXALIGN(VARSIZE(task->request)) + settings,
				   DSM_CREATE_NULL_IF_MAXSEGMENTS);
	if (worker->segment == NULL)
		return NULL;
	briefing = dsm_segment_address(worker->segment);
	briefing->database = MyDatabaseId;
	briefing->login = GetAuthenticatedUserId();
	GetUserIdAndSecContext(&briefing->user, &briefing->securityContext);
	memcpy(REQUEST_OF(briefing), task->request, VARSIZE(task->request));
	SerializeGUCState(settings, SETTINGS_OF(briefing));
	queue = shm_mq_create(briefing->queue.bytes, QUEUE_BYTES);
	shm_mq_set_receiver(queue, MyProc);
	worker->queue = shm_mq_attach(queue, worker->segment, NULL);

	snprintf(request.bgw_name, BGW_MAXLEN, "reconcile worker for PID %d", MyProcPid);
	strlcpy(request.bgw_function_name, crew->entryPoint, BGW_MAXLEN);
	request.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(worker->segment));

	/* If our process exits, its other memory is gone before Terminate needs the handle. */
	previous = MemoryContextSwitchTo(TopMemoryContext);
	registered = RegisterDynamicBackgroundWorker(&request, &worker->handle);
	MemoryContextSwitchTo(previous);
	if (!registered)
	{
		dsm_detach(worker->segment);
		return NULL;
	}
	shm_mq_set_handle(worker->queue, worker->handle);
	on_dsm_detach(worker->segment, Terminate, PointerGetDatum(worker->handle));

	/* The mapping must outlast our commits. */
	dsm_pin_mapping(worker->segment);
	return worker;
}

/* Stop the workers, and wait until their slots are free. */
static void
Dismiss(List *workers)
{
	HOLD_INTERRUPTS();
	foreach_ptr(Worker, worker, workers)
		dsm_detach(worker->segment);
	foreach_ptr(Worker, worker, workers)
	{
		WaitForBackgroundWorkerShutdown(worker->handle);
		pfree(worker->handle);
	}
	RESUME_INTERRUPTS();
}

static void
TakeMessage(Task *task, const char *bytes, Size length)
{
	StringInfoData message;
	ErrorData *report = palloc0(sizeof(ErrorData));

	initStringInfo(&message);
	appendBinaryStringInfo(&message, bytes + 1, (int) length - 1);
	if (*bytes == MESSAGE_RESULT)
		task->result = (Jsonb *) message.data;
	if (*bytes != MESSAGE_ERROR && *bytes != MESSAGE_NOTICE)
		return;
	pq_parse_errornotice(&message, report);
	if (*bytes == MESSAGE_NOTICE)
		ThrowErrorData(report);
	else if (task->result == NULL)
	{
		report->elevel = ERROR;
		task->error = report;
	}
}

/* Take what the worker has sent, and return whether it has ended. */
static bool
Listen(const Worker *worker)
{
	shm_mq_result state;
	Size length;
	void *bytes;

	while ((state = shm_mq_receive(worker->queue, &length, &bytes, true)) == SHM_MQ_SUCCESS)
		TakeMessage(worker->task, bytes, length);
	return state == SHM_MQ_DETACHED;
}

/* Wait until one of the workers ends, and hand over its task. */
static void
Await(Crew *crew)
{
	for (;;)
	{
		foreach_ptr(Worker, worker, crew->running)
		{
			Task *task = worker->task;
			bool connected;

			if (!Listen(worker))
				continue;
			connected = shm_mq_get_sender(shm_mq_get_queue(worker->queue)) != NULL;
			WaitForBackgroundWorkerShutdown(worker->handle);
			crew->running = list_delete_ptr(crew->running, worker);
			Dismiss(list_make1(worker));
			if (!connected)
			{
				RunHere(crew, task);
				return;
			}
			if (task->result == NULL && task->error == NULL)
				elog(ERROR, "a worker has ended without a result");
			EnsurePortalSnapshotExists();
			crew->finish(task, crew->arg);
			return;
		}
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH, 0, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

static void
Work(Crew *crew)
{
	Task *waiting = NULL;

	for (;;)
	{
		Worker *worker;

		if (waiting == NULL && list_length(crew->running) < crew->size)
			waiting = crew->next(crew->arg);
		QueryCommit();
		if (waiting == NULL && crew->running == NIL)
			return;
		worker = waiting != NULL && crew->size > 1 ? Start(crew, waiting) : NULL;
		if (worker != NULL)
			crew->running = lappend(crew->running, worker);
		else if (crew->running == NIL)
			RunHere(crew, waiting);
		else
		{
			Await(crew);
			continue;
		}
		waiting = NULL;
	}
}

/*
 * Do all the crew's tasks.  The current memory context must outlast a commit.  An error, such as a
 * cancel, stops the workers, and so rolls back the tasks that they are at.
 */
void
WorkersRun(Crew *crew)
{
	PG_TRY();
	{
		Work(crew);
	}
	PG_FINALLY();
	{
		Dismiss(crew->running);
	}
	PG_END_TRY();
	EnsurePortalSnapshotExists();
}

/* The whole life of a worker.  Its entry point passes on its argument, and the crew's function. */
void
WorkersServe(Datum argument, TaskFunction function)
{
	dsm_segment *segment;
	Briefing *briefing;
	shm_mq *queue;
	StringInfoData message;
	Jsonb *result;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	segment = dsm_attach(DatumGetUInt32(argument));
	if (segment == NULL)
		return;
	briefing = dsm_segment_address(segment);
	BackgroundWorkerInitializeConnectionByOid(briefing->database, briefing->login, 0);
	StartTransactionCommand();
	RestoreGUCState(SETTINGS_OF(briefing));
	CommitTransactionCommand();
	SetClientEncoding(GetDatabaseEncoding());
	SetUserIdAndSecContext(briefing->user, briefing->securityContext);

	/* By attaching to the queue, the worker tells the caller that it has taken the task. */
	queue = (shm_mq *) briefing->queue.bytes;
	shm_mq_set_sender(queue, MyProc);
	pq_redirect_to_shm_mq(segment, shm_mq_attach(queue, segment, NULL));
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	XactIsoLevel = XACT_READ_COMMITTED;
	PushActiveSnapshot(GetTransactionSnapshot());
	pgstat_report_activity(STATE_RUNNING, JsonText(JsonRoot(REQUEST_OF(briefing))));
	MemoryContextSwitchTo(TopMemoryContext);
	result = function(REQUEST_OF(briefing));
	PopActiveSnapshot();
	pq_beginmessage(&message, MESSAGE_RESULT);
	pq_sendbytes(&message, (char *) result, (int) VARSIZE(result));

	/* A task that has committed must be reported as done. */
	CommitTransactionCommand();
	HOLD_INTERRUPTS();
	pq_endmessage(&message);
	RESUME_INTERRUPTS();
}
