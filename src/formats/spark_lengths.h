/*
 * spark_lengths.h
 *		The lengths of char and varchar, which Spark keeps in a field's metadata.
 */
#ifndef RECONCILE_SPARK_LENGTHS_H
#define RECONCILE_SPARK_LENGTHS_H

#include "formats/walk.h"

#define CHAR_TYPE_KEY "__CHAR_VARCHAR_TYPE_STRING"

extern void SparkLengthsHide(Tree *field);
extern void SparkLengthsRestore(Walk *walk, Tree *field);

#endif /* RECONCILE_SPARK_LENGTHS_H */
