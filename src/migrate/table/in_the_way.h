/*
 * in_the_way.h
 *		Finding what stands on a column, index or key of a table that is altered.
 */
#ifndef RECONCILE_IN_THE_WAY_H
#define RECONCILE_IN_THE_WAY_H

#include "migrate/objects/dependents.h"
#include "migrate/table/alteration.h"

extern bool InTheWayHasKey(const Alteration *alteration, List *built, List *columns);
extern void InTheWayOfObject(const Alteration *alteration, List *built, Dependents *dependents,
							 const TableObject *object);
extern void InTheWayOfColumn(const Alteration *alteration, List *built, Dependents *dependents,
							 ColumnWork *work);
extern void InTheWayOfCopy(const Alteration *alteration, Dependents *dependents);

#endif /* RECONCILE_IN_THE_WAY_H */
