/*
 * merge_types.h
 *		What merging asks about unbound types.
 */
#ifndef RECONCILE_MERGE_TYPES_H
#define RECONCILE_MERGE_TYPES_H

#include "schema/explode.h"

extern char *MergePlace(const PathStep *step);
extern void MergeRefuse(const DataType *a, const DataType *b, const PathStep *step,
						const char *detail, const char *hint);
extern bool MergeLivesInJson(const DataType *type);
extern SqlType MergeSqlType(const DataType *type, const PathStep *step);
extern bool MergeWidens(SqlType from, SqlType to);
extern bool MergeIsSerial(const DataType *type);
extern DataType *MergeWithoutSerial(DataType *type);
extern DataType *MergeExpand(DataType *type, const PathStep *step);

#endif /* RECONCILE_MERGE_TYPES_H */
