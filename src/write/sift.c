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

#include "compat.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "write/sift.h"
#include "write/statement.h"

/* So many rows are in memory at a time, unless they have more bytes than work_mem. */
#define CHUNK_ROWS 1000

#define ROW_NUMBER "\"reconcile number\""

/* What a sifted row has after the written columns, by position. */
typedef enum SiftedPart
{
	SIFTED_SOURCE = 1,
	SIFTED_REPEATS, /* a row that comes before it has its key */
	SIFTED_NUMBER
} SiftedPart;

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
	TupleTableSlot *slot;
	Spool *later;	  /* for rows whose parent may be still to come; or NULL */
	int runLength;	  /* how many rows to try next */
	int sinceRefusal; /* how many rows have been written since the last was refused */
	int64 written;
	Bitmapset *refused; /* the numbers of rejected rows, for SiftRepeats to replace */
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

	if (error != NULL && !ErrorBlamesValue(error, true) &&
		error->sqlerrcode != ERRCODE_CARDINALITY_VIOLATION &&
		error->sqlerrcode != ERRCODE_PROGRAM_LIMIT_EXCEEDED)
		ReThrowError(error);
	return error;
}

/* The rows with their positions in the source, as after FROM. */
static char *
Numbered(const char *rows)
{
	return psprintf("(SELECT *, row_number() OVER () AS " ROW_NUMBER " FROM (%s) source) source",
					rows);
}

/* The order of the rows by their keys.  The row that wins is the first of its key. */
static char *
Precedence(const Write *write)
{
	const char *key = StringsQuoteNames(WriteKey(write));

	if (write->latest == NULL)
		return psprintf("%s, source." ROW_NUMBER, key);
	return psprintf("%s, %s DESC NULLS LAST, source." ROW_NUMBER " DESC", key,
					quote_identifier(write->latest));
}

/* Of the rows with one key, keep the latest; of equally late ones, the last. */
static char *
LatestRows(const Write *write)
{
	return psprintf("SELECT DISTINCT ON (%s) %s, " ROW_SOURCE " FROM %s ORDER BY %s",
					StringsQuoteNames(WriteKey(write)), StringsQuoteNames(write->columns),
					Numbered(write->rows), Precedence(write));
}

/*
 * Do rows of the source compete for their key?  Otherwise only a constraint refuses a second one.
 */
static bool
GoesByKey(const Write *write)
{
	return write->request->mode == MODE_UPDATE || write->latest != NULL;
}

/* The rows as the Sieve takes them: the written columns, and the SiftedParts. */
static char *
RowsToSift(const Write *write)
{
	const char *columns = StringsQuoteNames(write->columns);

	if (!GoesByKey(write))
		return psprintf("SELECT %s, " ROW_SOURCE
						", false AS \"reconcile repeats\", 0 AS " ROW_NUMBER " FROM (%s) source",
						columns, write->rows);
	return psprintf(
		"SELECT %s, " ROW_SOURCE
		", row_number() OVER (PARTITION BY %s ORDER BY %s) > 1 AS \"reconcile repeats\", " ROW_NUMBER
		"::integer FROM %s ORDER BY %s",
		columns, StringsQuoteNames(WriteKey(write)), Precedence(write), Numbered(write->rows),
		Precedence(write));
}

/* A part of the row in the slot. */
static Datum
PartOf(const Sieve *sieve, SiftedPart part)
{
	bool isnull;

	return slot_getattr(sieve->slot, list_length(sieve->write.columns) + (int) part, &isnull);
}

/* Reject the row in the slot, or keep it for another pass. */
static void
Refuse(Sieve *sieve, const ErrorData *error)
{
	MemoryContext previous;

	if (sieve->later != NULL && error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION)
	{
		SpoolAddSlot(sieve->slot, sieve->later);
		return;
	}
	RejectsAddRefused(sieve->rejects, PartOf(sieve, SIFTED_SOURCE), error);
	previous = MemoryContextSwitchTo(GetMemoryChunkContext(sieve->slot));
	sieve->refused = bms_add_member(sieve->refused, DatumGetInt32(PartOf(sieve, SIFTED_NUMBER)));
	MemoryContextSwitchTo(previous);
}

/*
 * Try a run of the first rows, and return how many are done with.  Most errors come while their
 * row is the last that was read, so after a failure the next run stops just before that row.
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
 * repeats are left to SiftRepeats.
 */
static int
ReadChunk(Sieve *sieve, const Spool *spool, MinimalTuple *rows, bool *more)
{
	int count = 0;

	while (count < CHUNK_ROWS &&
		   MemoryContextMemAllocated(CurrentMemoryContext, false) / 1024 <= (Size) work_mem &&
		   (*more = tuplestore_gettupleslot(spool->rows, true, false, sieve->slot)))
	{
		if (!DatumGetBool(PartOf(sieve, SIFTED_REPEATS)))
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

/* Write or refuse each row that is the first of its key. */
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
}

/*
 * Go through the rows that are not the first of their key.  One takes the place of a row that was
 * rejected.  The others are superseded under latest_by, and are rejected without it, since in the
 * mode UPDATE they would replace a row without a trace.
 */
static void
SiftRepeats(Sieve *sieve, const Spool *spool)
{
	ErrorData repeat = {
		.sqlerrcode = ERRCODE_CARDINALITY_VIOLATION,
		.message = pstrdup(
			"an earlier row of the source has the same key; latest_by says which one wins")};
	MemoryContext previous = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "reconcile run", ALLOCSET_DEFAULT_SIZES));
	bool vacant = false; /* every row of the current key has been rejected so far */

	tuplestore_rescan(spool->rows);
	while (!HasFailed(sieve) && tuplestore_gettupleslot(spool->rows, true, false, sieve->slot))
	{
		int number = DatumGetInt32(PartOf(sieve, SIFTED_NUMBER));
		bool repeats = DatumGetBool(PartOf(sieve, SIFTED_REPEATS));

		CHECK_FOR_INTERRUPTS();
		if (repeats && vacant)
			SiftRun(sieve, &(MinimalTuple){ExecCopySlotMinimalTuple(sieve->slot)}, 1);
		else if (repeats && sieve->write.latest == NULL)
			Refuse(sieve, &repeat);
		vacant = (vacant || !repeats) && bms_is_member(number, sieve->refused);
		ExecClearTuple(sieve->slot);
		MemoryContextReset(CurrentMemoryContext);
	}
	MemoryContextDelete(MemoryContextSwitchTo(previous));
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
Sift(const Write *write, Spool *all)
{
	Sieve sieve = {*write, *write->request, write->request->load->rejects,
				   MakeSingleTupleTableSlot(all->columns, &TTSOpsMinimalTuple),
				   .runLength = CHUNK_ROWS};
	bool again = RefersToItself(write->table);

	sieve.write.request = &sieve.request;
	sieve.write.counts = false;
	sieve.write.rows = pstrdup("SELECT * FROM " SPOOL_TABLE " WHERE reconcile.admit(true)");
	if (sieve.request.mode == MODE_OVERWRITE)
		sieve.request.mode = MODE_APPEND;
	for (Spool *spool = all; spool != NULL; spool = sieve.later)
	{
		int64 before = sieve.written;

		sieve.later = again ? SpoolCreate(spool->columns) : NULL;
		SiftAll(&sieve, spool);
		again &= sieve.written > before;
		if (spool != all)
			tuplestore_end(spool->rows);
	}
	if (GoesByKey(write))
		SiftRepeats(&sieve, all);
	tuplestore_end(all->rows);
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
SiftWrite(const Write *write, Tally *tally)
{
	Write whole = *write;
	Attempt attempt = {&whole, *tally};
	ErrorData *refusal;
	Spool *spool;

	if (write->latest != NULL)
		whole.rows = LatestRows(write);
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
