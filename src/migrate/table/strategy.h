/*
 * strategy.h
 *		A migration strategy applied to the Comparison of one table.
 */
#ifndef RECONCILE_STRATEGY_H
#define RECONCILE_STRATEGY_H

#include "migrate/table/alteration.h"

/* What was decided for a table.  Its steps are in the plan, which may hold others' too. */
typedef struct Migration
{
	MigrationPlan *plan;
	const Comparison *comparison;
	const Alteration *alteration; /* NULL unless the table is altered */
	bool replaces;				  /* the table is dropped, and created anew */
} Migration;

extern void StrategyReport(MigrationStrategy strategy, const char *subject, const char *summary);
extern Migration *StrategyPlan(MigrationPlan *plan, const Comparison *comparison,
							   const MigrationOptions *options);
extern List *StrategyPlanViewParts(MigrationPlan *plan, const Comparison *comparison,
								   const MigrationOptions *options, bool created);

#endif /* RECONCILE_STRATEGY_H */
