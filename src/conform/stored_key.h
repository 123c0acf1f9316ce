/*
 * stored_key.h
 *		Finding the stored column behind a converted value.
 */
#ifndef RECONCILE_STORED_KEY_H
#define RECONCILE_STORED_KEY_H

#include "nodes/pathnodes.h"

typedef struct StoredKey
{
	Node *column; /* a Var, or the expression of an index; NULL if there is nothing to gain */
	Oid type;
	bool keepsNull; /* the column is NULL exactly when the value is */
} StoredKey;

extern void StoredKeyMark(Query *query);
extern StoredKey StoredKeyOf(PlannerInfo *root, Node *value);

#endif /* RECONCILE_STORED_KEY_H */
