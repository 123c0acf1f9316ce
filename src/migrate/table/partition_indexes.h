/*
 * partition_indexes.h
 *		Keeping what a partition's index has of its own, when the parent's is built anew.
 */
#ifndef RECONCILE_PARTITION_INDEXES_H
#define RECONCILE_PARTITION_INDEXES_H

#include "migrate/table/alteration.h"

extern void PartitionIndexesPlan(Section section, Oid old, const char *successor,
								 const Definition *definition);
extern void PartitionIndexesPlanRetyped(const Alteration *alteration);

#endif /* RECONCILE_PARTITION_INDEXES_H */
