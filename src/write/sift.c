/*
 * sift.c
 *		Writing the rows of a load, and rejecting those that the target refuses.
 *
 * Only the server can say which rows break a constraint, since defaults, triggers, partitions and
 * the load's other rows all have a part in that.  So the whole write is tried first, in a
 * subtransaction.  If a row is refused, the rows are collected and written in runs, each in a
 * subtransaction of its own.  A run that fails is shortened, until one row is found to be at
 * fault.
 */
#include "postgres.h"

#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "server/errors.h"
#include "compat.h"
#include "write/sift.h"
#include "server/catalogs.h"
#include "write/statement.h"

/* So many rows are in memory at a time, unless they have more bytes than work_mem. */
#define CHUNK_ROWS 1000

#define ROW_NUMBER "\"reconcile number\""

typedef struct Attempt
{
	const Write *write;
	Tally tally;
	WriteResult result;
} Attempt;

typedef struct Sieve
{
	Write write; /* of one run */
	WriteRequest request;
	Rejects *rejects;
	TupleTableSlot
		*slot;	  /* a row has the written columns, the source's row, and whether its key repeats */
	Spool *later; /* for rows whose parent may be still to come; or NULL */
	int runLength; /* how many rows to try next */
	int sinceRefusal;
	int64 written;
} Sieve;

static bool
RunAttempt(void *arg)
{
	Attempt *attempt = arg;

	attempt->result = WriteRun(attempt->write, &attempt->tally);
	return true;
}

/* Write, and return NULL.  If a row is at fault, leave nothing and return the error. */
static ErrorData *
Try(Attempt *attempt)
{
	ErrorData *error = ErrorCatch(RunAttempt, attempt);

	switch (error != NULL ? ERRCODE_TO_CATEGORY(error->sqlerrcode) : 0)
	{
		case ERRCODE_SUCCESSFUL_COMPLETION:
		case ERRCODE_CARDINALITY_VIOLATION:
		case ERRCODE_DATA_EXCEPTION:
		case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
		case ERRCODE_PLPGSQL_ERROR:
			return error;
		default:
			if (error->sqlerrcode != ERRCODE_PROGRAM_LIMIT_EXCEEDED)
				ReThrowError(error);
			return error;
	}
}

/* The rows with their positions in the source, as after FROM. */
static char *
Numbered(const char *rows)
{
	return psprintf("(SELECT *, row_number() OVER () AS " ROW_NUMBER " FROM (%s) source) source",
					rows);
}

/* Of the rows with one key, keep the latest; of equally late ones, the last. */
static char *
LatestRows(const Write *write)
{
	const char *key = StringsQuoteNames(WriteKey(write));

	return psprintf("SELECT DISTINCT ON (%s) %s, " ROW_SOURCE
					" FROM %s ORDER BY %s, %s DESC NULLS LAST, " ROW_NUMBER " DESC",
					key, StringsQuoteNames(write->columns), Numbered(write->rows), key,
					quote_identifier(write->latest));
}

/*
 * The rows as the Sieve takes them.  In the mode UPDATE, a second row with one key would replace
 * the first without a trace.
 */
static char *
RowsToSift(const Write *write)
{
	const char *columns = StringsQuoteNames(write->columns);

	if (write->request->mode != MODE_UPDATE)
		return psprintf("SELECT %s, " ROW_SOURCE ", false AS " ROW_NUMBER " FROM (%s) source",
						columns, write->rows);
	return psprintf("SELECT %s, " ROW_SOURCE
					", row_number() OVER (PARTITION BY %s ORDER BY " ROW_NUMBER
					") > 1 AS " ROW_NUMBER " FROM %s ORDER BY source." ROW_NUMBER,
					columns, StringsQuoteNames(WriteKey(write)), Numbered(write->rows));
}

/* Reject the row in the slot, or keep it for another pass. */
static void
Refuse(Sieve *sieve, const ErrorData *error)
{
	bool isnull;

	if (sieve->later != NULL && error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION)
		SpoolAddSlot(sieve->slot, sieve->later);
	else
		RejectsAddRefused(sieve->rejects,
						  slot_getattr(sieve->slot, list_length(sieve->write.columns) + 1, &isnull),
						  error);
}

/*
 * Try a run of the first rows, and return how many are done with.  Most errors come while their
 * row is the last that was read.
 */
static int
SiftRun(Sieve *sieve, MinimalTuple *rows, int count)
{
	Spool *run = SpoolCreate(sieve->slot->tts_tupleDescriptor);
	Attempt attempt = {&sieve->write};
	ErrorData *error;

	count = Min(count, sieve->runLength);
	for (int i = 0; i < count; i++)
		SpoolAddSlot(ExecStoreMinimalTuple(rows[i], sieve->slot, false), run);
	sieve->write.inputs = SpoolAsTable(run);
	error = Try(&attempt);
	tuplestore_end(run->rows);
	if (error == NULL)
	{
		sieve->written += attempt.result.written;
		sieve->sinceRefusal = Min(sieve->sinceRefusal + count, CHUNK_ROWS);
		sieve->runLength = Min(2 * sieve->runLength, CHUNK_ROWS);
		return count;
	}
	if (count > 1 && attempt.tally.seen != 1)
	{
		sieve->runLength = attempt.tally.seen > 1 && attempt.tally.seen < count
							   ? (int) attempt.tally.seen - 1
							   : count / 2;
		return 0;
	}
	ExecStoreMinimalTuple(rows[0], sieve->slot, false);
	Refuse(sieve, error);
	sieve->runLength = Max(2 * sieve->sinceRefusal, 2);
	sieve->sinceRefusal = 0;
	return 1;
}

/*
 * Copy the next rows into the current memory context, and return how many.  Those whose key
 * repeats are rejected.
 */
static int
ReadChunk(Sieve *sieve, const Spool *spool, MinimalTuple *rows, bool *more)
{
	ErrorData repeat = {
		.sqlerrcode = ERRCODE_CARDINALITY_VIOLATION,
		.message = pstrdup(
			"an earlier row of the source has the same key; latest_by says which one wins")};
	int count = 0;
	bool isnull;

	while (count < CHUNK_ROWS &&
		   MemoryContextMemAllocated(CurrentMemoryContext, false) / 1024 <= (Size) work_mem &&
		   (*more = tuplestore_gettupleslot(spool->rows, true, false, sieve->slot)))
	{
		if (DatumGetBool(slot_getattr(sieve->slot, list_length(sieve->write.columns) + 2, &isnull)))
			Refuse(sieve, &repeat);
		else
			rows[count++] = ExecCopySlotMinimalTuple(sieve->slot);
		ExecClearTuple(sieve->slot);
	}
	return count;
}

static bool
HasFailed(const Sieve *sieve)
{
	return RejectsCount(sieve->rejects) > sieve->rejects->limit;
}

/* Write or refuse each row, and end the spool. */
static void
SiftAll(Sieve *sieve, Spool *spool)
{
	MemoryContext previous = CurrentMemoryContext;
	MemoryContext chunk =
		AllocSetContextCreate(previous, "reconcile chunk", ALLOCSET_DEFAULT_SIZES);
	MemoryContext run = AllocSetContextCreate(previous, "reconcile run", ALLOCSET_DEFAULT_SIZES);
	MinimalTuple rows[CHUNK_ROWS];
	bool more = true;

	while (more && !HasFailed(sieve))
	{
		int count;

		MemoryContextSwitchTo(chunk);
		count = ReadChunk(sieve, spool, rows, &more);
		MemoryContextSwitchTo(run);
		for (int done = 0; done < count; MemoryContextReset(run))
		{
			CHECK_FOR_INTERRUPTS();
			done += SiftRun(sieve, rows + done, count - done);
		}
		ExecClearTuple(sieve->slot);
		MemoryContextReset(chunk);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(chunk);
	MemoryContextDelete(run);
	tuplestore_end(spool->rows);
}

static bool
RefersToItself(const Schema *table)
{
	foreach_ptr(TableObject, object, table->objects)
		if (object->contype == CONSTRAINT_FOREIGN &&
			CatalogsConstraint(object->constraintOid)->confrelid == table->relid)
			return true;
	return false;
}

/*
 * Return how many rows were written.  In a table that refers to itself, a child may come before
 * its parent, so passes follow while they help.
 */
static int64
Sift(const Write *write, Spool *spool)
{
	Sieve sieve = {*write, *write->request, write->request->load->rejects,
				   MakeSingleTupleTableSlot(spool->columns, &TTSOpsMinimalTuple),
				   .runLength = CHUNK_ROWS};
	bool again = RefersToItself(write->table);

	sieve.write.request = &sieve.request;
	sieve.write.rows = pstrdup("SELECT * FROM " SPOOL_TABLE " WHERE reconcile.admit(true)");
	if (sieve.request.mode == MODE_OVERWRITE)
		sieve.request.mode = MODE_APPEND;
	for (; spool != NULL; spool = sieve.later)
	{
		int64 before = sieve.written;

		sieve.later = again ? SpoolCreate(spool->columns) : NULL;
		SiftAll(&sieve, spool);
		again &= sieve.written > before;
	}
	ExecDropSingleTupleTableSlot(sieve.slot);
	return sieve.written;
}

static bool
DeleteAlone(void *arg)
{
	Attempt *attempt = arg;

	attempt->result.deleted = WriteDelete(attempt->write);
	return true;
}

/*
 * Runs are statements of their own, so the DELETE must be too.  A foreign key to the target may
 * forbid that.
 */
static void
DeleteBeforeSifting(Attempt *attempt, ErrorData *refusal)
{
	ErrorData *error = ErrorCatch(DeleteAlone, attempt);

	if (error == NULL)
		return;
	if (error->sqlerrcode != ERRCODE_FOREIGN_KEY_VIOLATION)
		ReThrowError(error);
	refusal->hint = psprintf(
		"Other rows refer to %s, so it is overwritten only if no row breaks a constraint. Use the mode UPDATE.",
		attempt->write->target->sql);
	ReThrowError(refusal);
}

/*
 * Write the rows of a load.  The tally gets the counts of the pass that has read the source in
 * full.
 */
WriteResult
SiftWrite(Write *write, Tally *tally)
{
	Attempt attempt = {write, *tally};
	ErrorData *refusal;
	Spool *spool;

	if (write->latest != NULL)
		write->rows = LatestRows(write);
	refusal = Try(&attempt);
	if (refusal == NULL)
	{
		*tally = attempt.tally;
		return attempt.result;
	}
	tuplestore_clear(tally->rejects->spool->rows);
	spool = SpoolCreate(NULL);
	TallyRun(tally, RowsToSift(write), write->inputs, spool);

	/* With no row to blame, the error is that of a statement's trigger or of the DELETE. */
	if (spool->columns == NULL)
		ReThrowError(refusal);
	if (write->request->mode == MODE_OVERWRITE)
		DeleteBeforeSifting(&attempt, refusal);
	attempt.result.written = Sift(write, spool);
	return attempt.result;
}
