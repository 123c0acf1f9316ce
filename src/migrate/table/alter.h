/*
 * alter.h
 *		The steps that change an existing table's columns, with all that has to give way.
 */
#ifndef RECONCILE_ALTER_H
#define RECONCILE_ALTER_H

#include "migrate/table/alteration.h"

extern void AlterPlanCore(const Alteration *alteration, List *drops, List *built);
extern void AlterPlan(const Alteration *alteration);

#endif /* RECONCILE_ALTER_H */
