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
#include "server/strings.h"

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
static void
NoticeDrops(const MigrationPlan *plan, const char *subject)
{
	List *drops = PlanDrops(plan);

	if (drops != NIL)
		ereport(NOTICE,
				errmsg("the script for %s loses data: %s", subject, StringsJoin(drops, "; ")));
}

/*
 * The plan as a script, which is empty if there are no steps.  The subject names what the
 * plan is for, in a notice.
 *
 * A plain plan is one transaction.  An online plan has one for each batch, and psql must
 * stop at the first error: otherwise the next step could put a failed index in the place of
 * a good one.
 */
char *
PlanScript(const MigrationPlan *plan, const char *subject)
{
	List *batches = PlanBatches(plan);
	bool online = plan->online;
	StringInfoData script;
	List *settings;

	initStringInfo(&script);
	if (plan->steps == NIL)
		return script.data;

	NoticeDrops(plan, subject);
	appendStringInfoString(&script, online ? "\\set ON_ERROR_STOP on\n" : Begin(batches));
	settings = AppendSettings(&script, plan);
	foreach_ptr(Batch, batch, batches)
	{
		AppendComment(&script, batch->reason);
		if (online && batch->compound)
			appendStringInfo(&script, "%s%s;\nCOMMIT;\n", Begin(list_make1(batch)), batch->sql);
		else
			appendStringInfo(&script, "%s;\n", batch->sql);
	}

	appendStringInfoString(&script, online ? "\n" : "\nCOMMIT;\n");
	foreach_ptr(char, name, online ? settings : NIL)
		appendStringInfo(&script, "RESET %s;\n", name);
	return script.data;
}
