/*
 * backfill.h
 *		Filling a column by its "backfill".
 */
#ifndef RECONCILE_BACKFILL_H
#define RECONCILE_BACKFILL_H

#include "migrate/objects/dependents.h"
#include "migrate/table/alteration.h"

extern bool BackfillIsDue(const ColumnChange *change);
extern Expression *BackfillParse(const Comparison *comparison, const NamedRelation *table,
								 const ColumnChange *change);
extern void BackfillDecide(const Alteration *alteration);
extern const Field *BackfillAddedColumn(const ColumnWork *work);
extern void BackfillFindDependents(const Alteration *alteration, Dependents *dependents);
extern void BackfillPlan(const Alteration *alteration);

#endif /* RECONCILE_BACKFILL_H */
