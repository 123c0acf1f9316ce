/*
 * preflight.h
 *		The rows that would stop a plan, or be lost by it.
 */
#ifndef RECONCILE_PREFLIGHT_H
#define RECONCILE_PREFLIGHT_H

#include "migrate/plan.h"

typedef struct Finding
{
	const char *path;
	const char *problem;
	int64 rows;
	char *example;
} Finding;

extern List *Preflight(const MigrationPlan *plan);

#endif /* RECONCILE_PREFLIGHT_H */
