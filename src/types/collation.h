/*
 * collation.h
 *		Collations, from and to their names.
 */
#ifndef RECONCILE_COLLATION_H
#define RECONCILE_COLLATION_H

#include "types/sqltype.h"

extern Oid CollationResolve(const char *name);
extern char *CollationName(Oid collation);
extern char *CollationSql(Oid collation);
extern char *CollationClause(Oid collation, SqlType type);

#endif /* RECONCILE_COLLATION_H */
