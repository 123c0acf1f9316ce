/*
 * common.h
 *		The one rule for a type that holds the values of two others.
 */
#ifndef RECONCILE_COMMON_H
#define RECONCILE_COMMON_H

#include "types/sqltype.h"

/* What a caller is willing to count as holding a value.  Zeroed, only widenings count. */
typedef struct CommonRule
{
	bool textHolds; /* a string type holds the values that it can print, as text does an integer */
	bool invents;	/* if neither of the two holds the other, a third type will do */
	bool keepsKind; /* the first type may only become a larger one of its own kind */
} CommonRule;

/* Which type holds both. */
typedef enum CommonChoice
{
	COMMON_NONE,
	COMMON_EITHER, /* each holds the other */
	COMMON_FIRST,
	COMMON_SECOND,
	COMMON_THIRD /* a type that was invented */
} CommonChoice;

extern CommonChoice CommonType(SqlType first, SqlType second, CommonRule rule, SqlType *common);

#endif /* RECONCILE_COMMON_H */
