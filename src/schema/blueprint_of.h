/*
 * blueprint_of.h
 *		The blueprint of some schemas, as they are.
 */
#ifndef RECONCILE_BLUEPRINT_OF_H
#define RECONCILE_BLUEPRINT_OF_H

#include "catalog/objectaddress.h"

#include "schema/blueprint.h"

extern Entry *BlueprintEntryOf(const ObjectAddress *object);
extern Blueprint *BlueprintOf(List *names, bool all, bool relative);

#endif /* RECONCILE_BLUEPRINT_OF_H */
