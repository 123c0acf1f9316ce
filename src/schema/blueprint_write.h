/*
 * blueprint_write.h
 *		From a Blueprint to a JSON document.
 */
#ifndef RECONCILE_BLUEPRINT_WRITE_H
#define RECONCILE_BLUEPRINT_WRITE_H

#include "schema/blueprint.h"

extern Jsonb *BlueprintWriteEntry(const Entry *entry);
extern Jsonb *BlueprintWrite(const Blueprint *blueprint);

#endif /* RECONCILE_BLUEPRINT_WRITE_H */
