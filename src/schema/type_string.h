/*
 * type_string.h
 *		Nested types written as one string: T[], array<T>, map<K,V>, struct<a:T,...>.
 */
#ifndef RECONCILE_TYPE_STRING_H
#define RECONCILE_TYPE_STRING_H

#include "schema/schema.h"

extern DataType *TypeStringParse(const char *text, int depth, int *fieldCount);

#endif /* RECONCILE_TYPE_STRING_H */
