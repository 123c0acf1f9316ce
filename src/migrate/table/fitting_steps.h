/*
 * fitting_steps.h
 *		The steps that give a table its requested Fittings.
 */
#ifndef RECONCILE_FITTING_STEPS_H
#define RECONCILE_FITTING_STEPS_H

#include "migrate/table/alteration.h"

extern void FittingsPlanDrops(const Comparison *comparison, Section section);
extern void FittingsPlan(const Alteration *alteration);

#endif /* RECONCILE_FITTING_STEPS_H */
