/*
 * partition.h
 *		The "partition" of a write: which of the target's rows it is about.
 */
#ifndef RECONCILE_PARTITION_H
#define RECONCILE_PARTITION_H

#include "schema/schema.h"
#include "server/relation.h"

/* One column of a partition, such as day = '2026-01-01'. */
typedef struct PartitionValue
{
	Field *column;
	char *sql;	 /* a typed literal; sql and json are NULL for a null value */
	Jsonb *json; /* the same for every spelling of the value */
} PartitionValue;

extern List *WritePartition(const Schema *table, Jsonb *partition, DateOrderPolicy dateOrder);
extern Jsonb *WritePartitionJson(List *partition);
extern char *WritePartitionCondition(List *partition, const char *alias);
extern char *WriteTargetRows(const NamedRelation *target, List *partition);
extern bool WriteTargetHasRows(const NamedRelation *target, List *partition);

#endif /* RECONCILE_PARTITION_H */
