/*
 * sentinel.h
 *		The "nullIf" of values that are not text, such as -999 in a number column.
 */
#ifndef RECONCILE_SENTINEL_H
#define RECONCILE_SENTINEL_H

#include "settings.h"
#include "types/sqltype.h"

typedef struct Sentinels Sentinels;

extern Sentinels *SentinelsCreate(SqlType type, List *nullIf, DateOrderPolicy order);
extern bool SentinelsMatch(const Sentinels *sentinels, Datum value);
extern bool SentinelsPossible(SqlType type, List *nullIf);

#endif /* RECONCILE_SENTINEL_H */
