/*
 * query.h
 *		Analyzing and running SQL text.
 */
#ifndef RECONCILE_SERVER_QUERY_H
#define RECONCILE_SERVER_QUERY_H

#include "nodes/execnodes.h"
#include "nodes/parsenodes.h"

extern Query *QueryAnalyzeUsers(const char *text);
extern Query *QueryAnalyze(const char *sql);
extern char *QueryPrint(Query *query);

/* What a statement processed, and its first row as text. */
typedef struct QueryResult
{
	uint64 processed;
	char **values; /* NULL if it returned no row */
} QueryResult;

extern QueryResult QueryRun(const char *sql);
extern QueryResult QueryRunFresh(const char *sql);
extern void QueryInto(Query *rewritten, const char *sql, ReturnSetInfo *result);
extern void QueryRunCommands(const char *sql);

#endif /* RECONCILE_SERVER_QUERY_H */
