/*
 * avro_values.h
 *		Avro's encodings of default values.
 */
#ifndef RECONCILE_AVRO_VALUES_H
#define RECONCILE_AVRO_VALUES_H

#include "formats/tree.h"
#include "types/sqltype.h"

extern Tree *AvroValueRead(SqlType type, int64 unit, const Tree *value);
extern Tree *AvroValueWrite(SqlType type, int64 unit, const Tree *value);

#endif /* RECONCILE_AVRO_VALUES_H */
