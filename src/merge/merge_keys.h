/*
 * merge_keys.h
 *		Keeping a merged document's other keys true.
 */
#ifndef RECONCILE_MERGE_KEYS_H
#define RECONCILE_MERGE_KEYS_H

#include "schema/schema.h"

/* The id of a field that is to get a fresh one, if the schema has ids. */
#define PENDING_ID (-2)

extern int MergeHighestId(List *exploded, int highest);
extern int MergeNextNumber(int number, const char *key);
extern void MergeNumberType(DataType *type, int *highest);
extern int MergeNumberFields(List *fields, int highest);
extern void MergeMakeNullable(Field *field);
extern List *MergeFormerNames(const char *name, List *some, List *more);
extern void MergeRefuseOldNames(List *fields, List *oldNames);
extern void MergeFollowNames(Schema *merged, const Schema *base);

#endif /* RECONCILE_MERGE_KEYS_H */
