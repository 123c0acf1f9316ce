/*
 * lattice.h
 *		Which casts keep every value.
 */
#ifndef RECONCILE_LATTICE_H
#define RECONCILE_LATTICE_H

#include "types/sqltype.h"

/* From best to worst; callers compare these by order. */
typedef enum CastKind
{
	CAST_IDENTICAL, /* the same type and modifier */
	CAST_WIDENING,	/* keeps every value */
	CAST_TO_TEXT,	/* keeps every value, but as a string */
	CAST_LOSSY,		/* may change or refuse some values */
	CAST_IMPOSSIBLE /* there is no conversion */
} CastKind;

static inline bool
CastIsSafe(CastKind kind)
{
	return kind <= CAST_TO_TEXT;
}

extern bool CastIsUsers(Oid from, Oid to);
extern bool CastIsFlag(SqlType from, SqlType to);
extern CastKind CastClassify(SqlType from, SqlType to);
extern CastKind CastClassifyFormatted(SqlType from, SqlType to, bool formatted);
extern const char *CastKindName(CastKind kind);

#endif /* RECONCILE_LATTICE_H */
