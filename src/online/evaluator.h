/*
 * evaluator.h
 *		Computing a shadow's rows from its table's, by a Mapping.
 */
#ifndef RECONCILE_EVALUATOR_H
#define RECONCILE_EVALUATOR_H

#include "nodes/execnodes.h"

#include "online/mapping.h"

typedef struct Evaluator Evaluator;

/* What the caller can see of the work, even after an error. */
typedef struct Progress
{
	ItemPointerData row; /* the table's row that is being worked on; invalid if there is none */
	int64 numbered;		 /* how many values of each new sequence have been used */
} Progress;

extern Evaluator *EvaluatorCreate(const Mapping *mapping, Relation table, EState *estate,
								  Snapshot snapshot, Progress *progress);
extern int64 EvaluatorNumber(const Numbering *numbering, int64 n);
extern void EvaluatorRun(Evaluator *evaluator, HeapTuple *tuples, int count);

#endif /* RECONCILE_EVALUATOR_H */
