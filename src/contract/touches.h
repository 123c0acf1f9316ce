/*
 * touches.h
 *		The objects that a DDL command touches, by the names under which a contract would know them.
 */
#ifndef RECONCILE_TOUCHES_H
#define RECONCILE_TOUCHES_H

#include "nodes/pg_list.h"

typedef struct Touch
{
	char *schema;
	char *name; /* NULL for the schema itself */
	bool isRelation;
	Oid owner; /* invalid for a schema */
	Oid schemaOwner;
	SubTransactionId subtransaction;
} Touch;

extern void TouchesBegin(void);
extern List *TouchesEnd(bool renames);
extern void TouchesClose(void);

#endif /* RECONCILE_TOUCHES_H */
