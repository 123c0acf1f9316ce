/*
 * tally.h
 *		Counting the rows of a write while it streams.
 */
#ifndef RECONCILE_TALLY_H
#define RECONCILE_TALLY_H

#include "write/rejects.h"

typedef struct Tally
{
	int64 seen;
	int64 skipped;
	Rejects *rejects; /* NULL unless it is a load */
} Tally;

extern QueryResult TallyRun(Tally *tally, const char *sql, QueryInputs inputs, Spool *into);
extern void TallyCount(bool good);
extern Rejects *TallyRejects(void);

#endif /* RECONCILE_TALLY_H */
