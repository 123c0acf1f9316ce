/*
 * match.h
 *		The one way that requested fields are paired with actual ones.
 */
#ifndef RECONCILE_MATCH_H
#define RECONCILE_MATCH_H

#include "schema/names.h"

/* Two fields that belong together. actual is NULL for a missing one, requested for an extra. */
typedef struct FieldPair
{
	Field *actual;
	Field *requested;
	int position; /* of actual in its list, if there is an actual */
	bool renamed; /* does the requested field's renamedFrom name the actual one? */
} FieldPair;

extern List *MatchFields(List *actual, List *requested, NameRule rule, const char *path);

#endif /* RECONCILE_MATCH_H */
