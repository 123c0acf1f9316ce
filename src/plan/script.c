/*
 * script.c
 *		A plan as a script for psql.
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

/* The settings under which the plan is true. */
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

/* A name in the reason may hold a line break, which would end the comment. */
static void
AppendComment(StringInfo script, const char *reason)
{
	appendStringInfoString(script, "\n-- ");
	for (; *reason != '\0'; reason++)
		appendStringInfoChar(script, *reason == '\n' || *reason == '\r' ? ' ' : *reason);
	appendStringInfoChar(script, '\n');
}

/* A step that reads rows needs a snapshot from after its locks. */
static const char *
Begin(List *batches)
{
	foreach_ptr(Batch, batch, batches)
		if (batch->readsRows)
			return "BEGIN ISOLATION LEVEL READ COMMITTED;\n";
	return "BEGIN;\n";
}

/* A script has no allow_drop to ask for, and may be piped into psql unread. */
static void
NoticeDrops(const MigrationPlan *plan, const char *subject)
{
	List *drops = PlanDrops(plan);

	if (drops != NIL)
		ereport(NOTICE,
				errmsg("the script for %s loses data: %s", subject, StringsJoin(drops, "; ")));
}

/*
 * One transaction or, for an online plan, one for each batch.  Then psql must
 * stop at the first error: the next step would put a failed index in place.
 * The subject is what the plan is for, to be named in a notice.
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
