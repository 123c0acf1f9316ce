/*
 * merge.h
 *		Merging schemas.  The trees are unbound, and so are the results.
 */
#ifndef RECONCILE_MERGE_H
#define RECONCILE_MERGE_H

#include "schema/explode.h"

/* The id of a field that is to get a fresh one, if the schema has ids. */
#define PENDING_ID (-2)

typedef struct MergeOptions
{
	bool allowExplicitCast;
	bool keepWider;
} MergeOptions;

/* merge.c */
extern Schema *MergeSchemas(Schema *base, Schema *incoming, MergeOptions options);
extern DataType *MergeTypes(DataType *base, DataType *incoming, MergeOptions options);

/* merge_all.c */
typedef struct MergeTally MergeTally;

extern MergeTally *MergeAllBegin(MemoryContext context);
extern void MergeAllAdd(MergeTally *tally, const Schema *schema);
extern Schema *MergeAllSchema(const MergeTally *tally);

/* merge_keys.c */
extern int MergeHighestId(List *exploded, int highest);
extern int MergeNumberFields(List *fields, int highest);
extern void MergeNumberType(DataType *type, int *highest);
extern int MergeNextNumber(int number, const char *key);
extern void MergeMakeNullable(Field *field);
extern List *MergeFormerNames(const char *name, List *some, List *more);
extern void MergeRefuseOldNames(List *fields, List *oldNames);
extern void MergeFollowNames(Schema *merged, const Schema *base);

/* merge_types.c */
extern SqlType MergeSqlType(const DataType *type, const PathStep *step);
extern bool MergeWidens(SqlType from, SqlType to);
extern bool MergeLivesInJson(const DataType *type);
extern bool MergeIsSerial(const DataType *type);
extern DataType *MergeWithoutSerial(DataType *type);
extern DataType *MergeExpand(DataType *type, const PathStep *step);
extern char *MergePlace(const PathStep *step);
extern void MergeRefuse(const DataType *a, const DataType *b, const PathStep *step,
						const char *detail, const char *hint);

#endif /* RECONCILE_MERGE_H */
