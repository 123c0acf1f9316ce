/*
 * tally.c
 *		Counting the rows of a write while it streams.
 *
 * The write's SELECT calls reconcile.admit for each row, and reconcile.set_aside for one that is
 * rejected.  Those find the Tally of the innermost write that is running.
 */
#include "postgres.h"

#include "compat.h"
#include "write/tally.h"

static Tally *running = NULL;

/*
 * Run a statement, and count in the tally what it admits.  Its result goes into the spool, unless
 * that is NULL.
 */
QueryResult
TallyRun(Tally *tally, const char *sql, QueryInputs inputs, Spool *into)
{
	Tally *outer = running;
	QueryResult result = {0};

	PG_TRY();
	{
		running = tally;
		if (into != NULL)
			QueryEachRow(sql, inputs, SpoolAddSlot, into);
		else
			result = QueryRunOver(sql, inputs);
	}
	PG_FINALLY();
	{
		running = outer;
	}
	PG_END_TRY();
	return result;
}

NORETURN static void
RefuseCall(void)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("this function works only inside a write"),
			errhint("Let write or load call it."));
}

void
TallyCount(bool good)
{
	if (running == NULL)
		RefuseCall();
	running->seen++;
	running->skipped += !good;
}

/* The Rejects of the running load. */
Rejects *
TallyRejects(void)
{
	if (running == NULL || running->rejects == NULL)
		RefuseCall();
	return running->rejects;
}
