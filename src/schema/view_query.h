/*
 * view_query.h
 *		Parsing and printing the queries of views, and of functions with a body in SQL.
 */
#ifndef RECONCILE_VIEW_QUERY_H
#define RECONCILE_VIEW_QUERY_H

#include "nodes/params.h"

#include "schema/expression.h"

extern char *ViewQueryOf(Oid view);
extern Node *ViewQueryParse(const char *sql);
extern char *ViewQueryKey(Node *raw, TextSource source, ParserSetupHook setup, void *arg);

#endif /* RECONCILE_VIEW_QUERY_H */
