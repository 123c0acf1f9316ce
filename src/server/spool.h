/*
 * spool.h
 *		Rows that are kept for a later statement, in work_mem and then in a temporary file.
 */
#ifndef RECONCILE_SPOOL_H
#define RECONCILE_SPOOL_H

#include "utils/tuplestore.h"
#include "server/query.h"

#define SPOOL_TABLE "reconcile_spool"

typedef struct Spool
{
	Tuplestorestate *rows;
	TupleDesc columns;
} Spool;

extern Spool *SpoolCreate(TupleDesc columns);
extern void SpoolAddSlot(TupleTableSlot *slot, void *arg);
extern QueryInputs SpoolAsTable(const Spool *spool);

#endif /* RECONCILE_SPOOL_H */
