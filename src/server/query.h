/*
 * query.h
 *		Analyzing and running SQL text.
 */
#ifndef RECONCILE_QUERY_H
#define RECONCILE_QUERY_H

#include "nodes/execnodes.h"

extern char *QueryRequireSelect(const char *text);
extern Query *QueryAnalyze(const char *sql);

/* What a statement processed, and its first row as text. */
typedef struct QueryResult
{
	uint64 processed;
	char **values; /* NULL if it returned no row */
} QueryResult;

extern QueryResult QueryRun(const char *sql);
extern QueryResult QueryRunFresh(const char *sql);
extern void QueryInto(const char *sql, ReturnSetInfo *result);

#endif /* RECONCILE_QUERY_H */
