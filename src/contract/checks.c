/*
 * checks.c
 *		Running the "checks" of a table's document, all in one scan.
 *
 * A user's expression is never pasted into SQL.  Our statement has a parameter in its place, and
 * the parser is given the expression when it meets that.  This runs under ContractRun, and the
 * caller has locked the table.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "parser/parse_coerce.h"
#include "parser/parse_expr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "contract/checks.h"
#include "schema/expression.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/query.h"
#include "server/role.h"
#include "server/session.h"

#define MAX_EXAMPLE_BYTES 1000

static const char *
HintFor(const DataCheck *check, const ErrorData *error)
{
	if (error->sqlerrcode != ERRCODE_GROUPING_ERROR && error->sqlerrcode != ERRCODE_SYNTAX_ERROR)
		return ErrorTextHint(error, NULL);
	return check->overall
			   ? "Write one condition over aggregates, such as \"count(*) > 0\"."
			   : "Write one condition over the row's columns. Aggregates belong in \"overall\".";
}

/* The parser hook.  Parameter n stands for the nth check. */
static Node *
Substitute(ParseState *pstate, ParamRef *parameter)
{
	const DataCheck *check = list_nth(pstate->p_ref_hook_state, parameter->number - 1);
	Node *condition;

	pstate->p_paramref_hook = NULL;
	condition = transformExpr(pstate, ExpressionParseRaw(check->sql), pstate->p_expr_kind);
	condition = coerce_to_boolean(pstate, condition, check->overall ? "overall" : "eachRow");
	pstate->p_paramref_hook = Substitute;
	return condition;
}

static void
InstallHook(ParseState *pstate, void *checks)
{
	pstate->p_paramref_hook = Substitute;
	pstate->p_ref_hook_state = checks;
}

/*
 * The query's row has two columns for each check: how often it is broken, and a row that does so.
 */
static Query *
Analyze(const NamedRelation *table, List *checks)
{
	List *targets = NIL;
	char *sql;

	foreach_ptr(DataCheck, check, checks)
	{
		int number = foreach_current_index(check) + 1;

		targets = lappend(
			targets,
			check->overall
				? psprintf("CASE WHEN $%d THEN 0 ELSE 1 END, NULL", number)
				: psprintf(
					  "pg_catalog.count(*) FILTER (WHERE NOT $%d), pg_catalog.min(pg_catalog.to_jsonb(%s.*)::pg_catalog.text COLLATE pg_catalog.\"C\") FILTER (WHERE NOT $%d)",
					  number, quote_identifier(table->name), number));
	}
	sql = psprintf("SELECT %s FROM %s GROUP BY ()", StringsJoin(targets, ", "), table->sql);
	return parse_analyze_withcb(linitial(SessionParse(sql, RAW_PARSE_DEFAULT)), "", InstallHook,
								checks, NULL);
}

/*
 * Raise an error for a check that is not valid.  The table is NULL if it is not yet as the checks
 * expect.
 */
void
ChecksValidate(const NamedRelation *table, List *checks)
{
	foreach_ptr(DataCheck, check, checks)
		AT_PLACE(psprintf("invalid check \"%s\"", check->name), HintFor(check, placeError),
				 table != NULL ? (void) Analyze(table, list_make1(check))
							   : (void) ExpressionParseRaw(check->sql));
}

/*
 * Scan the table.  Its owner's code, such as a view's, must not run with the rights of a mightier
 * role that has registered a blueprint.  And no row may be hidden from a check.
 */
static char **
ScanTable(const NamedRelation *table, List *checks)
{
	Oid owner = RoleOwning(table->relid);
	RoleSwitch saved = RoleBecome(member_can_set_role(GetUserId(), owner) ? owner : GetUserId(),
								  namespace_search_path);
	char **values;

	/* RoleRestore undoes these too. */
	RoleLiftForcing();
	SessionPinParsing();
	if (get_rel_relkind(table->relid) != RELKIND_VIEW)
		SessionSet("row_security", "off");
	ChecksValidate(table, checks);
	values = QueryFirstRow(Analyze(table, checks), InvalidSnapshot);
	RoleRestore(saved);
	return values;
}

/*
 * Return a Difference for each broken check, and append a line about it to "lines".  As with a
 * CHECK constraint, a row passes if the condition is NULL.  An overall condition must be true.
 */
List *
ChecksRun(const NamedRelation *table, List *checks, List **lines)
{
	char **values = checks != NIL ? ScanTable(table, checks) : NULL;
	List *broken = NIL;

	foreach_ptr(DataCheck, check, checks)
	{
		int64 rows = pg_strtoint64(*values++);
		char *example = *values++;
		Difference *difference = palloc(sizeof(Difference));
		JsonBuilder json = {0};

		if (rows == 0)
			continue;
		*difference = (Difference){
			"check", check->name, "failed", JsonOfBool(false), JsonOfString(check->sql), true};
		broken = lappend(broken, difference);
		if (check->overall)
		{
			*lines =
				lappend(*lines, psprintf("check %s: %s does not hold", check->name, check->sql));
			continue;
		}

		/* A volatile condition is evaluated anew for the example, and may then find none. */
		example = example != NULL ? example : pstrdup("one that passed when it was read again");
		example[pg_mbcliplen(example, (int) strlen(example), MAX_EXAMPLE_BYTES)] = '\0';
		JsonBeginObject(&json, NULL);
		JsonAddInteger(&json, "rows", rows);
		JsonAddString(&json, "example", example);
		JsonEndObject(&json);
		difference->actual = JsonFinish(&json);
		*lines = lappend(*lines, psprintf("check %s: broken by %lld %s, such as %s", check->name,
										  (long long) rows, rows == 1 ? "row" : "rows", example));
	}
	return broken;
}
