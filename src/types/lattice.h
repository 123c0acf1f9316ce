/*
 * lattice.h
 *		Which casts keep every value.
 */
#ifndef RECONCILE_LATTICE_H
#define RECONCILE_LATTICE_H

#include "types/sqltype.h"

/* From best to worst. */
typedef enum CastKind
{
	CAST_IDENTICAL,
	CAST_WIDENING,
	CAST_TO_TEXT,
	CAST_LOSSY,
	CAST_IMPOSSIBLE
} CastKind;

static inline bool
CastIsSafe(CastKind kind)
{
	return kind <= CAST_TO_TEXT;
}

extern bool CastIsUsers(Oid from, Oid to);
extern bool CastIsFlag(SqlType from, SqlType to);
extern CastKind CastClassify(SqlType from, SqlType to);
extern const char *CastKindName(CastKind kind);

#endif /* RECONCILE_LATTICE_H */
