/*
 * batch.h
 *		A Plan as people see it: one row for each batch of Steps that commit together.
 */
#ifndef RECONCILE_BATCH_H
#define RECONCILE_BATCH_H

#include "storage/lockdefs.h"

#include "plan/plan.h"

/* A row of reconcile.plan, and a paragraph of a script. */
typedef struct Batch
{
	List *steps;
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

#endif /* RECONCILE_BATCH_H */
