/*
 * partition_steps.h
 *		The steps that create, attach and drop partitions.
 */
#ifndef RECONCILE_PARTITION_STEPS_H
#define RECONCILE_PARTITION_STEPS_H

#include "migrate/table/alteration.h"

extern void PartitionsPlan(const Alteration *alteration);

#endif /* RECONCILE_PARTITION_STEPS_H */
