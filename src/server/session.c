/*
 * session.c
 *		Pinning the session's settings while SQL is printed, parsed or run.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc.h"

#include "server/session.h"

/* Change a setting until the enclosing pin ends. */
void
SessionSet(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
}

/* A document's strings, and ours, mean the same in every session. */
int
SessionPinParsing(void)
{
	int level = NewGUCNestLevel();

	if (!standard_conforming_strings)
		SessionSet("standard_conforming_strings", "on");
	return level;
}

/* Values print with all their digits, and in styles that read back alike in any session. */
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
 * What the server prints from now on is the same in every session, and reads
 * back the same in any: names outside pg_catalog come out qualified.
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

/* The search_path with pg_catalog in front, or NULL if it is there already. */
char *
SessionCatalogFirstPath(void)
{
	const char *found = strstr(namespace_search_path, "pg_catalog");

	return found != NULL && found != namespace_search_path
			   ? psprintf("pg_catalog, %s", namespace_search_path)
			   : NULL;
}

/*
 * For reading what SessionPinPrinting printed, where a bare name is one of
 * pg_catalog.  The rest of the path stays, for the bodies of users' functions.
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

int
SessionPinLockTimeout(int milliseconds)
{
	int level = SessionPinParsing();

	SessionSet("lock_timeout", psprintf("%d", milliseconds));
	return level;
}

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

/* Call a function that reads a time, in a zone where every local time exists. */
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
