/*
 * session.c
 *		Pinning the session's settings while SQL is printed, parsed or run.
 *
 * To "pin" is to open a GUC nest level and override settings within it, as a function's SET
 * clause does.  Pins nest, and must be inside a transaction, whose abort ends them after an
 * error.  Most settings are left alone if they have a suitable value, because changing one is
 * not free.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "parser/scanner.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc.h"

#include "server/session.h"

/* Change a setting until the enclosing pin, or RoleBecome, ends.  The caller must have one open. */
void
SessionSet(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
}

/* The same for a setting that only a superuser may change. */
void
SessionSetPrivileged(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
}

/*
 * Make a backslash in a string literal an ordinary character, so that a document's SQL, and
 * ours, means the same in every session.
 */
int
SessionPinParsing(void)
{
	int level = NewGUCNestLevel();

	if (!standard_conforming_strings)
		SessionSet("standard_conforming_strings", "on");
	return level;
}

/*
 * Like SessionPinParsing, and values print with all their digits, in styles that any session
 * reads back alike.
 */
int
SessionPinStyles(void)
{
	int level = SessionPinParsing();

	if (DateStyle != USE_ISO_DATES)
		SessionSet("datestyle", "ISO");
	if (IntervalStyle != INTSTYLE_POSTGRES)
		SessionSet("intervalstyle", "postgres");
	if (extra_float_digits < 1)
		SessionSet("extra_float_digits", "1");
	if (bytea_output != BYTEA_OUTPUT_HEX)
		SessionSet("bytea_output", "hex");
	return level;
}

/*
 * Like SessionPinStyles, and what the server prints does not depend on the session: names
 * outside pg_catalog come out qualified, and times are in UTC.
 */
int
SessionPinPrinting(void)
{
	int level = SessionPinStyles();
	long offset;

	if (strcmp(namespace_search_path, "pg_catalog") != 0)
		SessionSet("search_path", "pg_catalog");
	if (quote_all_identifiers)
		SessionSet("quote_all_identifiers", "off");
	if (!pg_get_timezone_offset(session_timezone, &offset) || offset != 0)
		SessionSet("timezone", "UTC");
	return level;
}

/*
 * The search_path with pg_catalog put in front, or NULL if it comes first already.  A path that
 * does not name pg_catalog has it first implicitly.
 */
char *
SessionCatalogFirstPath(void)
{
	Oid first;

	/* This leaves out the temporary schema, which holds no functions or operators for us. */
	fetch_search_path_array(&first, 1);
	return first != PG_CATALOG_NAMESPACE ? psprintf("pg_catalog, %s", namespace_search_path) : NULL;
}

/*
 * Pin the settings for parsing what was printed under SessionPinPrinting, where an unqualified
 * name belongs to pg_catalog.  The rest of the path stays, because the bodies of users'
 * functions may rely on it.
 */
int
SessionPinCatalogFirst(void)
{
	int level = SessionPinParsing();
	char *path = SessionCatalogFirstPath();

	if (path != NULL)
		SessionSet("search_path", path);
	return level;
}

/* Like SessionPinParsing, with this lock_timeout. */
int
SessionPinLockTimeout(int milliseconds)
{
	int level = SessionPinParsing();

	SessionSet("lock_timeout", psprintf("%d", milliseconds));
	return level;
}

/*
 * End the pin that returned this level, and any inside it.  A SET that users' code has run
 * meanwhile stays in effect.
 */
void
SessionUnpin(int level)
{
	AtEOXact_GUC(true, level);
}

/* The server's raw parser, under SessionPinParsing. */
List *
SessionParse(const char *sql, RawParseMode mode)
{
	int level = SessionPinParsing();
	List *statements = raw_parser(sql, mode);

	SessionUnpin(level);
	return statements;
}

/* For each token of the text, the rest of the text from there on.  The last one is empty. */
List *
SessionTokens(const char *sql)
{
	int level = SessionPinParsing();
	core_yy_extra_type extra;
	core_yyscan_t scanner = scanner_init(sql, &extra, &ScanKeywords, ScanKeywordTokens);
	core_YYSTYPE value;
	YYLTYPE location;
	List *tokens = NIL;

	while (core_yylex(&value, &location, scanner) != 0)
		tokens = lappend(tokens, unconstify(char *, sql + location));
	scanner_finish(scanner);
	SessionUnpin(level);
	return lappend(tokens, unconstify(char *, sql + strlen(sql)));
}

/*
 * Call to_timestamp or a type's input function in UTC, where daylight saving time skips no
 * local time.  second is the function's second argument, and its third is a typmod of -1.
 *
 * This runs for each value, so it swaps the server's variable instead of changing the setting.
 * No abort would undo that, which is why PG_FINALLY does.
 */
Datum
SessionReadInUtc(PGFunction reader, Datum string, Datum second)
{
	pg_tz *zone = session_timezone;
	Datum result;

	PG_TRY();
	{
		session_timezone = pg_tzset("GMT");
		result = DirectFunctionCall3Coll(reader, DEFAULT_COLLATION_OID, string, second,
										 Int32GetDatum(-1));
	}
	PG_FINALLY();
	{
		session_timezone = zone;
	}
	PG_END_TRY();
	return result;
}
