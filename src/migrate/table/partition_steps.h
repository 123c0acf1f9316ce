/*
 * partition_steps.h
 *		The steps that create, attach and drop partitions.
 */
#ifndef RECONCILE_PARTITION_STEPS_H
#define RECONCILE_PARTITION_STEPS_H

#include "migrate/table/alteration.h"

extern void PartitionsRefuseUnmanaged(const Alteration *alteration, List *partitions);
extern void PartitionsPlan(const Alteration *alteration);
extern bool PartitionsBringRows(const Comparison *comparison);

#endif /* RECONCILE_PARTITION_STEPS_H */
