/*
 * script.c
 *		A plan as a script for psql.
 *
 * The plan must be ordered.  The script may run in another session, so it sets what its SQL
 * relies on: the lock timeout, standard strings, and the planning session's date settings
 * if a value is converted.  It sets the search_path only if the planning session's has
 * another schema before pg_catalog.  Unlike the runner, it takes no locks beforehand.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"

#include "compat.h"
#include "plan/batch.h"
#include "plan/script.h"
#include "server/session.h"

static void
AppendSetting(StringInfo script, const MigrationPlan *plan, const char *name, const char *value)
{
	appendStringInfo(script, "SET %s%s = %s;\n", plan->online ? "" : "LOCAL ", name,
					 quote_literal_cstr(value));
}

/* Append the settings that the plan's SQL relies on, and return their names, for RESET. */
static List *
AppendSettings(StringInfo script, const MigrationPlan *plan)
{
	List *names = list_make2("lock_timeout", "standard_conforming_strings");

	AppendSetting(script, plan, "lock_timeout",
				  SettingValueName(SETTING_LOCK_TIMEOUT, plan->lockTimeout));
	AppendSetting(script, plan, "standard_conforming_strings", "on");
	if (SessionCatalogFirstPath() != NULL)
	{
		appendStringInfo(script, "SELECT FROM pg_catalog.set_config('search_path', %s, %s);\n",
						 quote_literal_cstr(SessionCatalogFirstPath()),
						 plan->online ? "false" : "true");
		names = lappend(names, "search_path");
	}
	foreach_ptr(Step, step, plan->steps)
	{
		if (step->kind != STEP_CREATE_FUNCTION)
			continue;
		AppendSetting(script, plan, "check_function_bodies", "off");
		names = lappend(names, "check_function_bodies");
		break;
	}
	if (!plan->converts)
		return names;
	foreach_ptr(char, name, list_make3("datestyle", "intervalstyle", "timezone"))
	{
		AppendSetting(script, plan, name, GetConfigOption(name, false, false));
		names = lappend(names, name);
	}
	return names;
}

/*
 * Append the reason as an SQL comment.  A name in it may hold a line break, after which the
 * rest would run as SQL, so line breaks become blanks.
 */
static void
AppendComment(StringInfo script, const char *reason)
{
	appendStringInfoString(script, "\n-- ");
	for (; *reason != '\0'; reason++)
		appendStringInfoChar(script, *reason == '\n' || *reason == '\r' ? ' ' : *reason);
	appendStringInfoChar(script, '\n');
}

/*
 * The BEGIN for these batches.  A step that reads rows must see all that was committed
 * before it got its locks, which only READ COMMITTED ensures.
 */
static const char *
Begin(List *batches)
{
	foreach_ptr(Batch, batch, batches)
		if (batch->readsRows)
			return "BEGIN ISOLATION LEVEL READ COMMITTED;\n";
	return "BEGIN;\n";
}

/* Tell the user of any data loss: plan_sql has no allow_drop, and a script may run unread. */
void
PlanNoticeDrops(const MigrationPlan *plan, const char *subject)
{
	List *drops = PlanDrops(plan);

	if (drops != NIL)
		ereport(NOTICE,
				errmsg("the script for %s loses data: %s", subject, StringsJoin(drops, "; ")));
}

/* Append a transaction of an online plan.  One statement on its own needs no BEGIN. */
static void
AppendOnline(StringInfo script, List *batches)
{
	bool compound = list_length(batches) > 1 || ((Batch *) linitial(batches))->compound;

	foreach_ptr(Batch, batch, batches)
	{
		AppendComment(script, batch->reason);
		appendStringInfo(script, "%s%s;\n",
						 compound && foreach_current_index(batch) == 0 ? Begin(batches) : "",
						 batch->sql);
	}
	appendStringInfoString(script, compound ? "COMMIT;\n" : "");
}

static void
AppendPlain(StringInfo script, const MigrationPlan *plan, List *batches)
{
	appendStringInfoString(script, Begin(batches));
	AppendSettings(script, plan);
	foreach_ptr(Batch, batch, batches)
	{
		AppendComment(script, batch->reason);
		appendStringInfo(script, "%s;\n", batch->sql);
	}
	appendStringInfoString(script, "\nCOMMIT;\n");
}

/*
 * The plan with these Batches as a script, which is empty if there are none.
 *
 * With several transactions, psql must stop at the first error: otherwise the next step could put a
 * failed index in the place of a good one.
 */
char *
PlanScript(const MigrationPlan *plan, List *batches)
{
	List *transactions = BatchesByTransaction(batches);
	StringInfoData script;
	List *settings;

	initStringInfo(&script);
	if (batches == NIL)
		return script.data;
	if (plan->online || list_length(transactions) > 1)
		appendStringInfoString(&script, "\\set ON_ERROR_STOP on\n");
	if (!plan->online)
	{
		foreach_ptr(List, transaction, transactions)
			AppendPlain(&script, plan, transaction);
		return script.data;
	}
	settings = AppendSettings(&script, plan);
	foreach_ptr(List, transaction, transactions)
		AppendOnline(&script, transaction);
	appendStringInfoChar(&script, '\n');
	foreach_ptr(char, name, settings)
		appendStringInfo(&script, "RESET %s;\n", name);
	return script.data;
}
