/*
 * place.h
 *		Taking values out of a document, with errors that say where they stand.
 */
#ifndef RECONCILE_PLACE_H
#define RECONCILE_PLACE_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "compat.h"

/* A value in a document, and the way to it.  Its text is made only for an error. */
typedef struct Place
{
	const struct Place *parent; /* NULL at the top */
	const char *key;			/* NULL in an array */
	int index;
	JsonbValue *value;
} Place;

/* How the message of an error in a document starts.  The PlaceText follows. */
#define INVALID_DOCUMENT_AT "invalid schema document at "

/* The place of a member inside foreach_ptr over JsonMembers. */
#define MEMBER_PLACE(parent, member) \
	((Place){parent, (member)->key, foreach_current_index(member), &(member)->value})

extern char *PlacePath(const Place *place);
extern char *PlaceText(const Place *place);
extern char *PlaceInvalid(const Place *place);
NORETURN extern void PlaceError(const Place *place, const char *problem, const char *hint);
extern int PlaceKey(const Place *place, const char *const *keys);
extern List *PlaceObject(const Place *place);
extern List *PlaceArray(const Place *place);
extern char *PlaceString(const Place *place);
extern char *PlaceName(const Place *place);
extern List *PlaceNames(const Place *place);
extern char *PlaceScalar(const Place *place);
extern bool PlaceBool(const Place *place);
extern int64 PlaceInteger(const Place *place, int64 min, int64 max);
extern Place PlaceRequired(const Place *object, const char *key);

#endif /* RECONCILE_PLACE_H */
