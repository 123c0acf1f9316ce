/*
 * column_names.c
 *		Naming the new columns of a feed.
 *
 * A name depends only on the source's own, wherever that is possible, so that every batch finds
 * the same column.
 */
#include "postgres.h"

#include "merge/infer.h"
#include "schema/names.h"
#include "types/pattern.h"
#include "compat.h"
#include "load/column_names.h"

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
 * The name in snake_case, which matches the original loosely.  One without letters or digits is
 * named by its position.
 */
static char *
SnakeCase(const char *name, int position)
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
	return snake.len > 0 ? NameFold(snake.data) : psprintf("column_%d", position);
}

/*
 * The name for a column of the feed, which has these Fields and has it at this position.  If two
 * of them match loosely, each keeps its own spelling.  "taken" has the folded names of the other
 * fields, and gets this one.
 */
char *
ColumnNameOf(const Field *column, int position, FieldIndex *feed, StringMap *taken)
{
	bool alone = list_length(FieldIndexLookalikes(feed, column->name)) <= 1;

	return InferFreeName(alone ? SnakeCase(column->name, position) : column->name, taken);
}
