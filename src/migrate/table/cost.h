/*
 * cost.h
 *		Whether ALTER TABLE will rewrite or scan the table.
 */
#ifndef RECONCILE_COST_H
#define RECONCILE_COST_H

#include "migrate/table/alteration.h"

extern bool CostRetypeScans(const Alteration *alteration, const ColumnWork *work);
extern bool CostAddRewrites(const Field *field, bool *scans);
extern bool CostRewrites(const Alteration *alteration);
extern bool CostNotNullScans(const Alteration *alteration, const ColumnWork *work);

#endif /* RECONCILE_COST_H */
