/*
 * keys.h
 *		The foreign keys that the plan makes while their tables are empty.
 */
#ifndef RECONCILE_KEYS_H
#define RECONCILE_KEYS_H

#include "nodes/pg_list.h"

extern List *KeysOf(List *tables);
extern bool KeysUnprovenOn(Oid relid, AttrNumber attnum);
extern List *KeysDoubtful(List *tables, List *before, List *mappings);
extern List *KeysInvalidate(List *keys);
extern void KeysCheck(List *keys, List *mappings, Snapshot snapshot);

#endif /* RECONCILE_KEYS_H */
