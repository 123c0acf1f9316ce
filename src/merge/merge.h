/*
 * merge.h
 *		Merging schemas.  The trees are unbound, and so are the results.
 */
#ifndef RECONCILE_MERGE_H
#define RECONCILE_MERGE_H

#include "schema/schema.h"

typedef struct MergeOptions
{
	bool allowExplicitCast; /* take the incoming type even if the cast is no widening */
	bool keepWider;			/* keep the base's type if it holds the incoming one */
} MergeOptions;

extern Schema *MergeSchemas(Schema *base, Schema *incoming, MergeOptions options);
extern DataType *MergeTypes(DataType *base, DataType *incoming, MergeOptions options);

#endif /* RECONCILE_MERGE_H */
