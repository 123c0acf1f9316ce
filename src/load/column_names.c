/*
 * column_names.c
 *		Naming the new columns of a feed.
 *
 * A name depends only on the source's own, so that every batch finds the same column.
 */
#include "postgres.h"

#include "compat.h"
#include "load/column_names.h"
#include "merge/infer.h"
#include "schema/names.h"
#include "types/pattern.h"

/* Does a word begin at p, as in orderId, or before the Server of HTTPServer? */
static bool
StartsWord(const char *name, const char *p)
{
	return p > name && *p >= 'A' && *p <= 'Z' &&
		   ((p[-1] >= 'a' && p[-1] <= 'z') ||
			(p[-1] >= 'A' && p[-1] <= 'Z' && p[1] >= 'a' && p[1] <= 'z' &&
			 !(p[1] == 's' && (p[2] < 'a' || p[2] > 'z'))));
}

/*
 * The name in snake_case, which matches the original loosely.  One without letters or digits stays
 * as it is.
 */
static char *
SnakeCase(const char *name)
{
	StringInfoData snake;
	bool gap = false;

	initStringInfo(&snake);
	for (const char *p = name; *p != '\0'; p += pg_mblen(p))
	{
		bool letter =
			IS_HIGHBIT_SET(*p) ? !PatternIsBlank(PatternCodeAt(p)) : isalnum((unsigned char) *p);

		gap |= !letter || StartsWord(name, p);
		if (!letter)
			continue;
		if (gap && snake.len > 0)
			appendStringInfoChar(&snake, '_');
		appendBinaryStringInfo(&snake, p, pg_mblen(p));
		gap = false;
	}
	return snake.len == 0
			   ? pstrdup(name)
			   : psprintf("%.*s%s", NamePrefix(name) != '\0', name, NameFold(snake.data));
}

/*
 * The name for a column of the feed, which has these Fields.  If two of them match loosely, each
 * keeps its own spelling, even if only their case differs.  "taken" has the folded names of the
 * other fields, and gets this one.
 */
char *
ColumnNameOf(const Field *column, FieldIndex *feed, StringMap *taken)
{
	const char *rival = StringMapGet(taken, NameFold(column->name));

	if (list_length(FieldIndexLookalikes(feed, column->name)) <= 1)
		return InferFreeName(SnakeCase(column->name), taken);
	if (rival != NULL && strcmp(rival, column->name) != 0 && FieldIndexExact(feed, rival) != NULL)
		taken = StringMapCreate(0);
	return InferFreeName(column->name, taken);
}
