/*
 * ddl_log.c
 *		Recording who has changed what a contract covers, and telling of it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "contract/ddl_log.h"
#include "run/registry.h"
#include "server/strings.h"

#define MAX_STATEMENT_BYTES 10000

/* How much of the log monitor's message has for one contract, as SQL. */
#define MAX_TOLD_CHANGES "3"
#define MAX_TOLD_CHARACTERS "200"

/* The time that DdlLogAdd passes to its statement. */
#define CHANGED_AT REGISTRY_TIME("$9")

/*
 * The statement that the client is running, or NULL.  "direct" says whether that is the command
 * itself.  A block or a call that runs it may hold more, which is not for everyone to see.
 */
static char *
ClientStatement(const Node *command, bool *direct)
{
	Portal portal = ActivePortal;
	const PlannedStmt *statement =
		portal != NULL && portal->stmts != NIL ? linitial(portal->stmts) : NULL;
	const char *text;
	int length;

	*direct = statement != NULL && statement->utilityStmt != NULL &&
			  nodeTag(statement->utilityStmt) == nodeTag(command);
	if (statement == NULL)
		return NULL;
	text = portal->sourceText + Max(statement->stmt_location, 0);
	length = statement->stmt_len > 0 ? statement->stmt_len : (int) strlen(text);
	return pnstrdup(text, pg_mbcliplen(text, length, MAX_STATEMENT_BYTES));
}

/*
 * When the client's statement was first seen to change something as this role.  The time is part of
 * the log's key, so all its commands make one row for each contract.  Looking for that row instead
 * would let serializable transactions conflict over the log.
 */
static TimestampTz
TimeOfChange(const char *statement)
{
	static TimestampTz start = 0;
	static TimestampTz seen;
	static uint32 known;
	uint32 identity = hash_combine(
		GetUserId(), statement != NULL ? string_hash(statement, MAX_STATEMENT_BYTES) : 0);

	if (start != GetCurrentStatementStartTimestamp() || identity != known)
		seen = GetCurrentTimestamp();
	start = GetCurrentStatementStartTimestamp();
	known = identity;
	return seen;
}

void
DdlLogAdd(const ContractName *name, const char *owner, const EventTriggerData *event)
{
	bool direct;
	const char *statement = ClientStatement(event->parsetree, &direct);

	RegistryRun(
		"INSERT INTO reconcile.contract_ddl "
		"VALUES ($2, $3, $4, " CHANGED_AT ", $1, $5, $6, btrim($7, E' \\t\\r\\n'), $8::boolean) "
		"ON CONFLICT DO NOTHING",
		REGISTRY_ARGUMENTS(name->schema, name->table, owner,
						   GetUserNameFromId(GetAuthenticatedUserId(), false),
						   GetCommandTagName(event->tag), statement, direct ? "true" : "false",
						   psprintf(INT64_FORMAT, TimeOfChange(statement))));
}

/*
 * The lines of monitor's message about the last changes since the contract's version was
 * registered, newest first; NULL if there are none.
 */
char *
DdlLogTell(const Contract *contract)
{
	List *changes = NIL;

	if (!RegistryIsCurrent())
		return NULL;
	foreach_ptr(
		ResultRow, row,
		RegistryRun(
			"SELECT format('changed by %I at %s: %s', changed_by, date_trunc('second', changed_at), "
			"coalesce(CASE WHEN direct OR reconcile.acts_for($1, login) THEN "
			"left(regexp_replace(statement, '\\s+', ' ', 'g'), " MAX_TOLD_CHARACTERS
			") END, command)) "
			"FROM reconcile.contract_ddl JOIN reconcile.contract_versions USING (schema_name, table_name, owner) "
			"WHERE (schema_name, table_name, version) = ($2::name, $3::name, $4::integer) "
			"AND changed_at > registered_at ORDER BY changed_at DESC LIMIT " MAX_TOLD_CHANGES,
			REGISTRY_ARGUMENTS(contract->name.schema, contract->name.table,
							   psprintf("%d", contract->version))))
		changes = lappend(changes, RegistryText(row, 0));
	return changes != NIL ? StringsJoin(changes, "\n  ") : NULL;
}
