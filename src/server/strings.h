/*
 * strings.h
 *		Lists of C strings, and a hash map keyed by them.
 */
#ifndef RECONCILE_STRINGS_H
#define RECONCILE_STRINGS_H

#include "nodes/pg_list.h"

/* A set of characters, for strspn and its kin. */
#define DIGITS "0123456789"

/*
 * A map from strings to pointers.  Keys are not copied.  No value may be NULL, which means
 * absent.
 */
typedef struct stringmap_hash StringMap;

extern char *StringsJoin(List *strings, const char *separator);
extern char *StringsQuoteNames(List *names);
extern void StringsSort(List *strings);
extern bool StringsContain(List *strings, const char *string);
extern bool StringsSame(const char *a, const char *b);
extern bool StringsMatch(const char *pattern, const char *string);
extern const char *StringsNearest(List *strings, const char *string);
extern StringMap *StringMapCreate(int size);
extern void *StringMapAdd(StringMap *map, const char *key, void *value);
extern void *StringMapGet(StringMap *map, const char *key);

#endif /* RECONCILE_STRINGS_H */
