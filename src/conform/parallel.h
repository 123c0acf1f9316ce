/*
 * parallel.h
 *		Keeping a plan out of parallel mode, once planning has begun.
 */
#ifndef RECONCILE_PARALLEL_H
#define RECONCILE_PARALLEL_H

#include "nodes/pathnodes.h"

extern void ParallelModeInit(void);
extern void ParallelModeForbid(PlannerInfo *root);

#endif /* RECONCILE_PARALLEL_H */
