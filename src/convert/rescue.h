/*
 * rescue.h
 *		Gathering the columns and JSON keys that no field reads.
 */
#ifndef RECONCILE_RESCUE_H
#define RECONCILE_RESCUE_H

#include "convert/supply.h"

extern Supply *RescueSupply(const Scope *scope, const Field *rescue, List *columns, List *taken);
extern List *RescuePrepare(Jsonb *paths);
extern Jsonb *RescueApply(List *trees, Datum array);

#endif /* RECONCILE_RESCUE_H */
