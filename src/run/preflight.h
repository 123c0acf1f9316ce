/*
 * preflight.h
 *		The rows that would stop a plan, or be lost by it.
 */
#ifndef RECONCILE_PREFLIGHT_H
#define RECONCILE_PREFLIGHT_H

#include "migrate/table/strategy.h"

/* A row of reconcile.preflight. */
typedef struct Finding
{
	const char *path;
	const char *problem;
	int64 rows;
	char *example;
} Finding;

extern List *Preflight(const Migration *migration);
extern List *PreflightCount(const char *path, const char *problem, const char *example,
							const char *rows);
extern void FindingAddColumns(ResultRow *row, const Finding *finding);

#endif /* RECONCILE_PREFLIGHT_H */
