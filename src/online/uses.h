/*
 * uses.h
 *		The objects on which the new rows of an online rewrite depend.
 */
#ifndef RECONCILE_USES_H
#define RECONCILE_USES_H

#include "catalog/objectaddress.h"
#include "nodes/pg_list.h"

/* A function, a type, a relation or one of its columns. */
typedef struct Use
{
	ObjectAddress object;
	bool deep; /* for a type: its labels, rules and fields matter, and not only that it exists */
	char *description; /* as it was noted, like the state */
	char *state;
} Use;

extern char *UseState(const Use *use);
extern void UsesNoteType(List **uses, Oid type, bool deep);
extern void UsesNote(List **uses, Node *node);
extern const Use *UsesChanged(List *uses);

#endif /* RECONCILE_USES_H */
