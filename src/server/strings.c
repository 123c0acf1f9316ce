/*
 * strings.c
 *		Lists of C strings, and a hash map keyed by them.
 *
 * Everything is allocated in the current memory context.  A map keeps growing in the context in
 * which it was created, and its keys and values must live as long as it does.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/varlena.h"

#include "compat.h"
#include "server/strings.h"

/* A misspelling adds or leaves out at most this many characters. */
#define MAX_MISSPELLING 4

typedef struct StringMapEntry
{
	const char *key;
	void *value;
	uint32 hash;
	char status;
} StringMapEntry;

#define SH_PREFIX stringmap
#define SH_ELEMENT_TYPE StringMapEntry
#define SH_KEY_TYPE const char *
#define SH_KEY key
#define SH_HASH_KEY(table, key) hash_bytes((const unsigned char *) (key), (int) strlen(key))
#define SH_EQUAL(table, a, b) (strcmp(a, b) == 0)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) ((entry)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

char *
StringsJoin(List *strings, const char *separator)
{
	StringInfoData result;

	initStringInfo(&result);
	foreach_ptr(char, string, strings)
	{
		if (foreach_current_index(string) > 0)
			appendStringInfoString(&result, separator);
		appendStringInfoString(&result, string);
	}
	return result.data;
}

/* The names as an SQL list of identifiers. */
char *
StringsQuoteNames(List *names)
{
	List *quoted = NIL;

	foreach_ptr(char, name, names)
		quoted = lappend(quoted, pstrdup(quote_identifier(name)));
	return StringsJoin(quoted, ", ");
}

static int
CompareStrings(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

/* Sort the list in place, by bytes, so that the order is the same in every locale. */
void
StringsSort(List *strings)
{
	list_sort(strings, CompareStrings);
}

bool
StringsContain(List *strings, const char *string)
{
	foreach_ptr(char, candidate, strings)
		if (strcmp(candidate, string) == 0)
			return true;
	return false;
}

/* Equality, where NULL equals only NULL. */
bool
StringsSame(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* Does the string match a pattern in which * stands for any text? */
bool
StringsMatch(const char *pattern, const char *string)
{
	StringInfoData like;

	initStringInfo(&like);
	for (; *pattern != '\0'; pattern++)
	{
		if (strchr("%_\\", *pattern) != NULL)
			appendStringInfoChar(&like, '\\');
		appendStringInfoChar(&like, (char) (*pattern == '*' ? '%' : *pattern));
	}
	return DatumGetBool(DirectFunctionCall2Coll(
		textlike, C_COLLATION_OID, CStringGetTextDatum(string), CStringGetTextDatum(like.data)));
}

/*
 * The one of the strings of which this one is most likely a misspelling, or NULL if none is near.
 *
 * Case does not count.  A wrong character counts twice, as one left out and one added, so that it
 * costs the same as two that are swapped.  Up to a quarter of the two strings may differ.
 */
const char *
StringsNearest(List *strings, const char *string)
{
	int length = (int) strlen(string);
	char *lower = asc_tolower(string, length);
	const char *nearest = NULL;
	int best = MAX_MISSPELLING + 1;

	foreach_ptr(char, other, length < NAMEDATALEN ? strings : NIL)
	{
		int otherLength = (int) strlen(other);
		int limit = Min(best - 1, (length + otherLength) / 4);
		int distance = varstr_levenshtein_less_equal(lower, length, asc_tolower(other, otherLength),
													 otherLength, 1, 1, 2, limit, true);

		if (distance == 0)
			return other;
		if (distance <= limit)
		{
			best = distance;
			nearest = other;
		}
	}
	return nearest;
}

/* An empty map.  size is only an estimate of the number of keys. */
StringMap *
StringMapCreate(int size)
{
	return stringmap_create(CurrentMemoryContext, Max(size, 2), NULL);
}

/* Add a key and return NULL.  If the key is there already, keep its value and return that. */
void *
StringMapAdd(StringMap *map, const char *key, void *value)
{
	bool found;
	StringMapEntry *entry = stringmap_insert(map, key, &found);

	if (found)
		return entry->value;
	entry->value = value;
	return NULL;
}

void *
StringMapGet(StringMap *map, const char *key)
{
	StringMapEntry *entry = stringmap_lookup(map, key);

	return entry != NULL ? entry->value : NULL;
}
