/*
 * sentinel.h
 *		The "nullIf" of values that are not text, such as -999 in a number column.
 */
#ifndef RECONCILE_TYPES_SENTINEL_H
#define RECONCILE_TYPES_SENTINEL_H

#include "types/sqltype.h"

typedef struct Sentinels Sentinels;

extern Sentinels *SentinelsCreate(SqlType type, List *nullIf);
extern bool SentinelsMatch(const Sentinels *sentinels, Datum value);
extern bool SentinelsPossible(SqlType type, List *nullIf);

#endif /* RECONCILE_TYPES_SENTINEL_H */
