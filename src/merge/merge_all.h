/*
 * merge_all.h
 *		One schema that holds many.
 */
#ifndef RECONCILE_MERGE_ALL_H
#define RECONCILE_MERGE_ALL_H

#include "schema/schema.h"

typedef struct MergeTally MergeTally;

extern MergeTally *MergeAllBegin(MemoryContext context);
extern void MergeAllAdd(MergeTally *tally, const Schema *schema);
extern Schema *MergeAllSchema(const MergeTally *tally);

#endif /* RECONCILE_MERGE_ALL_H */
