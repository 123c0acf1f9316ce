/*
 * match.h
 *		The one way that requested fields are paired with actual ones.
 */
#ifndef RECONCILE_MATCH_H
#define RECONCILE_MATCH_H

#include "schema/schema.h"

/* One of the two may be NULL. */
typedef struct FieldPair
{
	Field *actual;
	Field *requested;
	int position; /* of actual in its list */
	bool renamed; /* they met through renamedFrom */
} FieldPair;

extern List *MatchFields(List *actual, List *requested, bool caseSensitive, const char *path);

#endif /* RECONCILE_MATCH_H */
