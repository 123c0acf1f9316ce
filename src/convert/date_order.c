/*
 * date_order.c
 *		Reading text whose day and month could be swapped.
 *
 * The server reads 05.01.2026 by the session's DateStyle, so the same feed gives
 * May in one session and January in another.  The policy date_order settles it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "compat.h"
#include "convert/date_order.h"
#include "server/strings.h"
#include "types/sqltype.h"

#define DIGITS "0123456789"
#define SEPARATORS "./- "

/* The columns that the statement which began at warnedAt has warned of. */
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

/* Step over one or two digits and a separator, and return their number; 0 if it is no month. */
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

/* Has the text a date that starts with two different numbers, either of which could be the month? */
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

/* A statement may convert a column twice, and millions of its values, but warns of it once. */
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
	/* Nearly every date is written the ISO way, and this runs for each. */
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
