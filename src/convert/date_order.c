/*
 * date_order.c
 *		Reading text whose day and month could be swapped.
 *
 * The server reads 05.01.2026 by the session's DateStyle, so the same feed gives
 * May in one session and January in another.  The policy date_order settles it.
 *
 * The functions here do not change the server's DateOrder; their callers set and restore
 * it.  The list of columns that have been warned of lives in TopMemoryContext, so each
 * process, and each parallel worker, has its own.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "compat.h"
#include "convert/date_order.h"
#include "server/strings.h"
#include "types/sqltype.h"

#define SEPARATORS "./- "

/* The columns that have had a warning, in the statement that started at warnedAt. */
static List *warnedPaths = NIL;
static TimestampTz warnedAt = 0;

/* The value that the server's variable DateOrder must have under the policy. */
int
DateOrderOf(DateOrderPolicy policy)
{
	static const int orders[] = {
		[DATES_DMY] = DATEORDER_DMY, [DATES_MDY] = DATEORDER_MDY, [DATES_YMD] = DATEORDER_YMD};

	return policy == DATES_SESSION ? DateOrder : orders[policy];
}

/* Read one or two digits and a separator.  Return the number if it could be a month, or else 0. */
static int
ReadMonth(const char **cursor)
{
	const char *start = *cursor;
	size_t length = strspn(start, DIGITS);
	int number;

	if (length == 0 || length > 2 || start[length] == '\0' ||
		strchr(SEPARATORS, start[length]) == NULL)
		return 0;
	number = length == 1 ? start[0] - '0' : (start[0] - '0') * 10 + start[1] - '0';
	*cursor = start + length + 1 + strspn(start + length + 1, " ");
	return number <= 12 ? number : 0;
}

/* Does a date in the text start with two different numbers that could each be the month? */
static bool
IsSwappable(const char *string)
{
	for (const char *p = string + strcspn(string, DIGITS); *p != '\0'; p += strcspn(p, DIGITS))
	{
		const char *rest = p;
		int first = ReadMonth(&rest);
		int second = first > 0 ? ReadMonth(&rest) : 0;

		if (second > 0 && first != second && isdigit((unsigned char) *rest))
			return true;
		p += strspn(p, DIGITS "./-:+");
	}
	return false;
}

/*
 * Is this the statement's first warning about the column?  A statement may convert a column
 * in several places, and millions of its values, but should warn only once.
 */
static bool
IsFirstWarning(const char *path)
{
	MemoryContext previous;

	if (warnedAt != GetCurrentStatementStartTimestamp())
	{
		list_free_deep(warnedPaths);
		warnedPaths = NIL;
		warnedAt = GetCurrentStatementStartTimestamp();
	}
	if (StringsContain(warnedPaths, path))
		return false;
	previous = MemoryContextSwitchTo(TopMemoryContext);
	warnedPaths = lappend(warnedPaths, pstrdup(path));
	MemoryContextSwitchTo(previous);
	return true;
}

/* Warn if the text, which the session's DateStyle has read as this value, has another reading. */
void
DateOrderWarn(const char *string, const char *path, Oid type, Datum value)
{
	/* This runs for each value, so leave early for the usual date, which starts with its year. */
	if (SqlTypeHasDate(SqlTypeOf(type)) && isdigit((unsigned char) string[0]) &&
		isdigit((unsigned char) string[1]) && isdigit((unsigned char) string[2]))
		return;
	if (IsSwappable(string) && IsFirstWarning(path))
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("value \"%s\" of column \"%s\" could have the day or the month first", string,
				   path),
			errdetail("By the session's DateStyle, it is read as %s.", SqlTypePrint(type, value)),
			errhint("Give the field a \"format\", or set the policy date_order to DMY or MDY."));
}
