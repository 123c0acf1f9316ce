/*
 * query.c
 *		Analyzing and running SQL text.
 *
 * In the SQL that we print, an unqualified name belongs to pg_catalog, so that SQL is analyzed
 * with pg_catalog first in the search_path.  But it must run under the session's own path, by
 * which users' triggers and functions find their names.  SPI would analyze a statement again
 * when the path changes, so a portal runs it instead.
 *
 * Only QueryAnalyzeUsers checks what kind of statement it is given.  The other functions trust
 * their text: the caller must have quoted every name and value in it.  Statements run as the
 * current user, with the usual privilege checks, and keep their locks until the transaction
 * ends.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "executor/tstoreReceiver.h"
#include "parser/analyze.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "server/author.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/relation.h"
#include "server/session.h"
#include "server/strings.h"

#define QUERY_HINT "Pass one query, such as 'SELECT * FROM t'."

static Query *
Analyze(RawStmt *raw, QueryEnvironment *environment)
{
	ParseState *pstate = make_parsestate(NULL);
	Query *query;

	/* An empty source text keeps errors from pointing into SQL that the user never saw. */
	pstate->p_sourcetext = "";
	pstate->p_queryEnv = environment;
	query = transformTopLevelStmt(pstate, raw);
	free_parsestate(pstate);
	return query;
}

static Query *
AnalyzeSelect(const char *text)
{
	List *statements = SessionParse(text, RAW_PARSE_DEFAULT);
	RawStmt *raw = list_length(statements) == 1 ? linitial(statements) : NULL;
	Query *query = NULL;

	if (raw != NULL && IsA(raw->stmt, SelectStmt))
		query = Analyze(raw, NULL);
	if (query == NULL || query->commandType != CMD_SELECT || query->hasModifyingCTE)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("expected exactly one SELECT, VALUES or TABLE statement that changes no data"),
			errhint(QUERY_HINT));
	return query;
}

/* Analyze a query that a user wrote, under the session's own search_path. */
Query *
QueryAnalyzeUsers(const char *text)
{
	Query *query;

	AT_TEXT("invalid query", QUERY_HINT, query = AnalyzeSelect(text));
	return query;
}

/*
 * A tree walker that puts a copy of the query in place of each subquery named
 * QUERY_PLACEHOLDER.  The placeholder must have the query's columns and types, so that the Vars
 * which refer to it stay valid.  An entry is visited after its contents, so the inserted query
 * is not searched.
 */
static bool
FillPlaceholder(Node *node, void *query)
{
	RangeTblEntry *entry = (RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, FillPlaceholder, query, QTW_EXAMINE_RTES_AFTER);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, FillPlaceholder, query);
	if (entry->rtekind == RTE_SUBQUERY && strcmp(entry->eref->aliasname, QUERY_PLACEHOLDER) == 0)
		entry->subquery = copyObjectImpl(query);
	return false;
}

/* Analyze one statement that we printed, and that reads these inputs. */
Query *
QueryAnalyzeOver(const char *sql, QueryInputs inputs)
{
	int level = SessionPinCatalogFirst();
	Query *query = Analyze(linitial(SessionParse(sql, RAW_PARSE_DEFAULT)), inputs.spools);

	SessionUnpin(level);
	if (inputs.query != NULL)
		FillPlaceholder((Node *) query, inputs.query);
	return query;
}

Query *
QueryAnalyze(const char *sql)
{
	return QueryAnalyzeOver(sql, (QueryInputs){0});
}

/* Print a query, with every * spelled out, so that QueryAnalyze reads it back in this session. */
char *
QueryPrint(Query *query)
{
	int level = SessionPinCatalogFirst();
	char *sql;

	/* This inner pin ends together with the outer one. */
	SessionPinStyles();
	sql = pg_get_querydef(query, false);
	SessionUnpin(level);
	return sql;
}

/*
 * Plan and run what the rewriter made of a statement, and return how many rows
 * it processed.  A SELECT may be given its snapshot; otherwise one is taken
 * after planning, when all the locks are held.
 */
uint64
QueryRunRewritten(List *queries, const char *sql, Snapshot snapshot, QueryEnvironment *environment,
				  DestReceiver *destination)
{
	List *plans = pg_plan_queries(queries, sql, CURSOR_OPT_PARALLEL_OK, NULL);
	Portal portal = CreateNewPortal();
	QueryCompletion completion;

	portal->visible = false;
	portal->queryEnv = environment;
	PortalDefineQuery(portal, NULL, sql,
					  plans != NIL ? CreateCommandTag(linitial(plans)) : CMDTAG_UNKNOWN, plans,
					  NULL);
	PortalStart(portal, NULL, 0, snapshot);
	PortalRunAll(portal, destination, &completion);
	PortalDrop(portal, false);
	return completion.nprocessed;
}

/* Hands each row of a statement to a callback. */
typedef struct RowReceiver
{
	DestReceiver receiver;
	MemoryContext context;
	QueryRowCallback callback;
	void *arg;
} RowReceiver;

/* The executor calls this in its own memory context, and the callback runs in the caller's. */
static bool
ReceiveRow(TupleTableSlot *slot, DestReceiver *receiver)
{
	RowReceiver *rows = (RowReceiver *) receiver;
	MemoryContext previous = MemoryContextSwitchTo(rows->context);

	rows->callback(slot, rows->arg);
	MemoryContextSwitchTo(previous);
	return true;
}

static uint64
RunAnalyzed(Query *query, const char *sql, Snapshot snapshot, QueryEnvironment *environment,
			QueryRowCallback callback, void *arg)
{
	RowReceiver rows = {*None_Receiver, CurrentMemoryContext, callback, arg};

	rows.receiver.receiveSlot = ReceiveRow;
	return QueryRunRewritten(QueryRewrite(query), sql, snapshot, environment, &rows.receiver);
}

/* Keep the first row as text, in a char ** that starts as NULL. */
static void
KeepFirstRow(TupleTableSlot *slot, void *arg)
{
	char ***values = arg;
	TupleDesc tupdesc = slot->tts_tupleDescriptor;
	HeapTuple tuple;

	if (*values != NULL)
		return;
	tuple = ExecCopySlotHeapTuple(slot);
	*values = palloc(tupdesc->natts * sizeof(char *));
	for (int i = 0; i < tupdesc->natts; i++)
		(*values)[i] = SPI_getvalue(tuple, tupdesc, i + 1);
}

/* Run an analyzed SELECT under a snapshot, and return its first row as text, or NULL. */
char **
QueryFirstRow(Query *query, Snapshot snapshot)
{
	char **values = NULL;

	RunAnalyzed(query, "", snapshot, NULL, KeepFirstRow, &values);
	return values;
}

/* The name of the table that the statement or one of its CTEs changes, or NULL. */
static char *
TargetName(const Query *query)
{
	if (query->resultRelation > 0)
		return RelationSql(rt_fetch(query->resultRelation, query->rtable)->relid);
	foreach_node(CommonTableExpr, cte, query->cteList)
		if (castNode(Query, cte->ctequery)->resultRelation > 0)
			return TargetName((Query *) cte->ctequery);
	return NULL;
}

static void
NameTarget(void *name)
{
	if (name != NULL)
		errcontext("writing to %s", (char *) name);
}

/*
 * Analyze and run a statement, call back for each row that it returns, and return how many it
 * processed.  It sees the transaction's earlier changes, and later commands see its own.  The
 * context of an error names the table that it changes, and does not quote the statement.
 */
uint64
QueryEachRow(const char *sql, QueryInputs inputs, QueryRowCallback callback, void *arg)
{
	ErrorContextCallback context = {error_context_stack, NameTarget};
	Query *query;
	uint64 processed;

	CommandCounterIncrement();
	query = QueryAnalyzeOver(sql, inputs);
	context.arg = TargetName(query);
	error_context_stack = &context;
	processed = RunAnalyzed(query, sql, InvalidSnapshot, inputs.spools, callback, arg);
	error_context_stack = context.previous;
	CommandCounterIncrement();
	return processed;
}

/* The same for a statement of which only the first row matters. */
QueryResult
QueryRunOver(const char *sql, QueryInputs inputs)
{
	QueryResult result = {0};

	result.processed = QueryEachRow(sql, inputs, KeepFirstRow, &result.values);
	return result;
}

/* Run one SELECT, INSERT, UPDATE or DELETE as a volatile function would. */
QueryResult
QueryRun(const char *sql)
{
	return QueryRunOver(sql, (QueryInputs){0});
}

/*
 * Run a SELECT that has been through the rewriter, under the active snapshot, and send its rows
 * to the result that InitMaterializedSRF began.
 */
void
QueryInto(Query *rewritten, const char *sql, ReturnSetInfo *result)
{
	DestReceiver *destination = CreateDestReceiver(DestTuplestore);

	SetTuplestoreDestReceiverParams(destination, result->setResult,
									result->econtext->ecxt_per_query_memory, false, result->setDesc,
									"conformed rows do not match the function's result type");
	QueryRunRewritten(list_make1(rewritten), sql, GetActiveSnapshot(), NULL, destination);
	destination->rDestroy(destination);
}

/*
 * Run statements through SPI, and return how many rows the last one processed.  Without a
 * snapshot, each takes its own as usual.
 */
static uint64
RunThroughSpi(const char *sql, Snapshot snapshot)
{
	int level = SessionPinCatalogFirst();
	uint64 processed;
	int code;

	SPI_connect();
	code = snapshot == InvalidSnapshot
			   ? SPI_execute(sql, false, 0)
			   : SPI_execute_snapshot(SPI_prepare(sql, 0, NULL), NULL, NULL, snapshot,
									  InvalidSnapshot, false, true, 0);
	if (code < 0)
		elog(ERROR, "SPI failed: %s", SPI_result_code_string(code));
	processed = SPI_processed;
	SPI_finish();
	SessionUnpin(level);
	return processed;
}

/*
 * Run DDL and other utility commands.  These look up their names while they run, so pg_catalog
 * stays first in the search_path until they finish.
 */
void
QueryRunCommands(const char *sql)
{
	AS_AUTHOR(AUTHOR_MIGRATION, RunThroughSpi(sql, InvalidSnapshot));
}

/* Take the line that quotes the statement out of the error's context, in whatever language. */
static void
Unquote(ErrorData *error, const char *sql)
{
	char *start = error->context != NULL ? strstr(error->context, sql) : NULL;
	char *end = start != NULL ? strchr(start + strlen(sql), '\n') : NULL;

	if (StringsSame(error->internalquery, sql))
	{
		error->internalquery = NULL;
		error->internalpos = 0;
	}
	if (start == NULL)
		return;
	while (start > error->context && start[-1] != '\n')
		start--;
	if (end != NULL)
		memmove(start, end + 1, strlen(end));
	else if (start > error->context)
		start[-1] = '\0';
	else
		error->context = NULL;
}

/* QueryRunCommands, but an error does not quote the statement.  The rest of its context stays. */
void
QueryRunUnquoted(const char *sql)
{
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		QueryRunCommands(sql);
	}
	PG_CATCH();
	{
		ErrorData *error = ErrorTake(context);

		Unquote(error, sql);
		ReThrowError(error);
	}
	PG_END_TRY();
}

/*
 * Run a SELECT or UPDATE under the latest snapshot, so that it sees all that is committed, at any
 * isolation level.  Return how many rows it gave or changed.
 */
uint64
QueryRunFresh(const char *sql)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	uint64 processed = RunThroughSpi(sql, snapshot);

	UnregisterSnapshot(snapshot);
	return processed;
}

/* Hand a parsed utility statement to the server. */
void
QueryRunUtility(Node *statement, const char *sql, ProcessUtilityContext context)
{
	PlannedStmt *planned = makeNode(PlannedStmt);

	planned->commandType = CMD_UTILITY;
	planned->utilityStmt = statement;
	planned->stmt_location = -1;
	AS_AUTHOR(AUTHOR_MIGRATION,
			  ProcessUtility(planned, sql, true, context, NULL, NULL, None_Receiver, NULL));
}

/*
 * Run utility statements that we printed as parts of another command, so that no event trigger
 * fires for them.
 */
void
QueryRunUnnoticed(const char *sql)
{
	int level = SessionPinCatalogFirst();

	foreach_node(RawStmt, raw, SessionParse(sql, RAW_PARSE_DEFAULT))
	{
		QueryRunUtility(raw->stmt, sql, PROCESS_UTILITY_SUBCOMMAND);
		CommandCounterIncrement();
	}
	SessionUnpin(level);
}

/*
 * Run a statement that commits by itself, such as CREATE INDEX CONCURRENTLY.  No snapshot may be
 * active, and no SPI connection open.  The statement looks up its names before its first commit,
 * which resets the search_path.
 */
void
QueryRunAtTopLevel(const char *sql)
{
	MemoryContext context = CurrentMemoryContext;
	Node *statement = linitial_node(RawStmt, SessionParse(sql, RAW_PARSE_DEFAULT))->stmt;
	char *path = SessionCatalogFirstPath();

	if (path != NULL)
		(void) set_config_option("search_path", path, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
								 true, 0, false);
	PushActiveSnapshot(GetTransactionSnapshot());
	QueryRunUtility(statement, sql, PROCESS_UTILITY_TOPLEVEL);
	if (ActiveSnapshotSet())
		PopActiveSnapshot();
	MemoryContextSwitchTo(context);
}

/*
 * Commit inside a procedure, and start the next transaction.  No snapshot is active afterwards.
 * Return the commit's error, or NULL.
 */
ErrorData *
QueryTryCommit(void)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	/*
	 * If the commit fails, SPI rolls back and starts a new transaction before it raises the error.
	 */
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	PG_TRY();
	{
		SPI_commit();
	}
	PG_CATCH();
	{
		error = ErrorTake(context);
	}
	PG_END_TRY();
	SPI_finish();
	MemoryContextSwitchTo(context);
	return error;
}

/* QueryTryCommit, but raise the error of a commit that fails. */
void
QueryCommit(void)
{
	ErrorData *error = QueryTryCommit();

	if (error != NULL)
		ReThrowError(error);
}
