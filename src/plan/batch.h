/*
 * batch.h
 *		A Plan as people see it: one row for each batch of Steps that commit together.
 */
#ifndef RECONCILE_BATCH_H
#define RECONCILE_BATCH_H

#include "storage/lockdefs.h"

#include "plan/plan.h"
#include "server/call.h"

/* A row of reconcile.plan, and a paragraph of a script. */
typedef struct Batch
{
	List *steps;
	const char *object; /* as in Step */
	int transaction;	/* counted from 1 */
	char *sql;
	char *reason;
	LOCKMODE lock; /* the strongest that a step takes on its target */
	bool rewrite;
	bool scan;
	int64 bytes; /* the size of what it scans or rewrites */
	bool destructive;
	bool transactional; /* it can run in a transaction block */
	bool compound;		/* it has several statements */
	bool readsRows;		/* StepReadsRows holds for one of them */
} Batch;

extern List *PlanBatches(const MigrationPlan *plan);
extern List *BatchesByTransaction(List *batches);
extern List *BatchesSteps(List *batches);
extern void BatchAddColumns(ResultRow *row, const Batch *batch, int number);

#endif /* RECONCILE_BATCH_H */
