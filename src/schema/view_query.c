/*
 * view_query.c
 *		Parsing and printing the queries of views, and of functions with a body in SQL.
 */
#include "postgres.h"

#include "nodes/params.h"
#include "parser/analyze.h"
#include "utils/fmgrprotos.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "schema/view_query.h"
#include "server/catalogs.h"
#include "server/session.h"

/* A view's query, as the server prints it. */
char *
ViewQueryOf(Oid view)
{
	char *sql = CatalogsPrint(pg_get_viewdef, view);

	sql[strlen(sql) - strlen(";")] = '\0';
	return sql + strspn(sql, " ");
}

/* The raw tree of exactly one query. */
Node *
ViewQueryParse(const char *sql)
{
	List *statements = SessionParse(sql, RAW_PARSE_DEFAULT);

	if (list_length(statements) != 1 || !IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("the text is not exactly one query"),
				errhint("Write the SELECT that follows AS in CREATE VIEW."));
	return linitial_node(RawStmt, statements)->stmt;
}

static char *
Reprint(Node *raw, TextSource source, ParserSetupHook setup, void *arg)
{
	ParseState *pstate = make_parsestate(NULL);
	int level = ExpressionPinFor(source);
	Query *query;
	char *sql;

	pstate->p_sourcetext = "";
	if (setup != NULL)
		setup(pstate, arg);
	query = transformStmt(pstate, raw);
	if (query->commandType == CMD_UTILITY)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a utility statement is not allowed here"));

	/* The names of a function's result columns mean nothing. */
	foreach_node(TargetEntry, entry,
				 setup != NULL && query->commandType == CMD_SELECT ? query->targetList : NIL)
		entry->resname = psprintf("result %d", entry->resno);
	SessionPinPrinting();
	sql = pg_get_querydef(query, false);
	SessionUnpin(level);
	return sql;
}

/*
 * A text that two statements share if they mean the same; see ExpressionKey.  The setup is NULL
 * for a view, and makes a function's parameters known to the parser.  What the statement reads
 * stays locked.
 */
char *
ViewQueryKey(Node *raw, TextSource source, ParserSetupHook setup, void *arg)
{
	char *key = Reprint(raw, source, setup, arg);

	for (int round = 0; round < MAX_PRINT_ROUNDS; round++)
	{
		char *previous = key;

		key = Reprint(linitial_node(RawStmt, SessionParse(key, RAW_PARSE_DEFAULT))->stmt,
					  TEXT_PRINTED, setup, arg);
		if (strcmp(key, previous) == 0)
			break;
	}
	return key;
}
