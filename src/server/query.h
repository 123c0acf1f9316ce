/*
 * query.h
 *		Analyzing and running SQL text.
 */
#ifndef RECONCILE_QUERY_H
#define RECONCILE_QUERY_H

#include "nodes/execnodes.h"
#include "nodes/parsenodes.h"
#include "tcop/utility.h"

/* The alias of the subquery that QueryRunOver replaces. */
#define QUERY_PLACEHOLDER "reconcile query"

/* What a statement reads beside relations.  Either may be NULL. */
typedef struct QueryInputs
{
	Query *query;			  /* it takes the place of the subquery QUERY_PLACEHOLDER */
	QueryEnvironment *spools; /* see spool.c */
} QueryInputs;

typedef void (*QueryRowCallback)(TupleTableSlot *slot, void *arg);

/* What a statement processed, and its first row as text. */
typedef struct QueryResult
{
	uint64 processed;
	char **values; /* NULL if it returned no row */
} QueryResult;

extern Query *QueryAnalyzeUsers(const char *text);
extern Query *QueryAnalyzeOver(const char *sql, QueryInputs inputs);
extern Query *QueryAnalyze(const char *sql);
extern char *QueryPrint(Query *query);
extern uint64 QueryRunRewritten(List *queries, const char *sql, Snapshot snapshot,
								QueryEnvironment *environment, DestReceiver *destination);
extern char **QueryFirstRow(Query *query, Snapshot snapshot);
extern uint64 QueryEachRow(const char *sql, QueryInputs inputs, QueryRowCallback callback,
						   void *arg);
extern QueryResult QueryRunOver(const char *sql, QueryInputs inputs);
extern QueryResult QueryRun(const char *sql);
extern void QueryInto(Query *rewritten, const char *sql, ReturnSetInfo *result);
extern void QueryRunCommands(const char *sql);
extern void QueryRunUnquoted(const char *sql);
extern uint64 QueryRunFresh(const char *sql);
extern void QueryRunUtility(Node *statement, const char *sql, ProcessUtilityContext context);
extern void QueryRunUnnoticed(const char *sql);
extern void QueryRunAtTopLevel(const char *sql);
extern ErrorData *QueryTryCommit(void);
extern void QueryCommit(void);

#endif /* RECONCILE_QUERY_H */
