/*
 * constants.h
 *		Giving now() and its kind one value for all rows, as in the plain plan's one statement.
 */
#ifndef RECONCILE_CONSTANTS_H
#define RECONCILE_CONSTANTS_H

#include "online/mapping.h"

extern void ConstantsFold(Mapping *mapping, List **constants);

#endif /* RECONCILE_CONSTANTS_H */
