/*
 * query.c
 *		Analyzing and running SQL text.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "executor/tstoreReceiver.h"
#include "parser/analyze.h"
#include "utils/snapmgr.h"

#include "server/errors.h"
#include "server/query.h"
#include "server/session.h"

static char *
SelectText(const char *text)
{
	List *statements = SessionParse(text, RAW_PARSE_DEFAULT);
	RawStmt *raw = list_length(statements) == 1 ? linitial(statements) : NULL;
	Query *query = NULL;

	if (raw != NULL && IsA(raw->stmt, SelectStmt))
		query = QueryAnalyze(text);
	if (query == NULL || query->commandType != CMD_SELECT || query->hasModifyingCTE)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("expected exactly one SELECT, VALUES or TABLE statement that changes no data"));

	text += raw->stmt_location;
	return raw->stmt_len > 0 ? pnstrdup(text, raw->stmt_len) : pstrdup(text);
}

/*
 * Check a user's query, and return it in parentheses, fit to stand in FROM.
 * The line break ends a trailing comment.
 */
char *
QueryRequireSelect(const char *text)
{
	char *select;

	AT_PLACE("invalid query", "Pass one query, such as 'SELECT * FROM t'.",
			 select = SelectText(text));
	return psprintf("(%s\n)", select);
}

/* Parse and analyze one statement. */
Query *
QueryAnalyze(const char *sql)
{
	RawStmt *raw = linitial(SessionParse(sql, RAW_PARSE_DEFAULT));
	ParseState *pstate = make_parsestate(NULL);

	/* With no text, an error has no position in SQL that the user never saw. */
	pstate->p_sourcetext = "";
	return transformTopLevelStmt(pstate, raw);
}

static void
CheckSpi(int code)
{
	if (code < 0)
		elog(ERROR, "SPI failed: %s", SPI_result_code_string(code));
}

/* Copy what SPI returned to the caller's context, and disconnect. */
static QueryResult
Finish(MemoryContext context)
{
	QueryResult result = {SPI_processed, NULL};

	if (SPI_tuptable != NULL && SPI_tuptable->numvals > 0)
	{
		TupleDesc tupdesc = SPI_tuptable->tupdesc;

		MemoryContextSwitchTo(context);
		result.values = palloc(tupdesc->natts * sizeof(char *));
		for (int i = 0; i < tupdesc->natts; i++)
			result.values[i] = SPI_getvalue(SPI_tuptable->vals[0], tupdesc, i + 1);
	}
	CheckSpi(SPI_finish());
	return result;
}

/* Run statements as a volatile function would. */
QueryResult
QueryRun(const char *sql)
{
	MemoryContext context = CurrentMemoryContext;
	int level = SessionPinParsing();
	QueryResult result;

	CheckSpi(SPI_connect());
	CheckSpi(SPI_execute(sql, false, 0));
	result = Finish(context);
	SessionUnpin(level);
	return result;
}

/* Run one statement so that it sees all that is committed, at any isolation level. */
QueryResult
QueryRunFresh(const char *sql)
{
	MemoryContext context = CurrentMemoryContext;
	int level = SessionPinParsing();
	SPIPlanPtr plan;
	QueryResult result;

	CheckSpi(SPI_connect());
	plan = SPI_prepare(sql, 0, NULL);
	CheckSpi(plan == NULL ? SPI_result : 0);
	CheckSpi(SPI_execute_snapshot(plan, NULL, NULL, GetLatestSnapshot(), InvalidSnapshot, false,
								  true, 0));
	result = Finish(context);
	SessionUnpin(level);
	return result;
}

/* Send a SELECT's rows to the result that InitMaterializedSRF began. */
void
QueryInto(const char *sql, ReturnSetInfo *result)
{
	SPIExecuteOptions options = {.read_only = true};
	int level = SessionPinCatalogFirst();

	options.dest = CreateDestReceiver(DestTuplestore);
	SetTuplestoreDestReceiverParams(options.dest, result->setResult,
									result->econtext->ecxt_per_query_memory, false, result->setDesc,
									"conformed rows do not match the function's result type");
	CheckSpi(SPI_connect());
	CheckSpi(SPI_execute_extended(sql, &options));
	CheckSpi(SPI_finish());
	options.dest->rDestroy(options.dest);
	SessionUnpin(level);
}
