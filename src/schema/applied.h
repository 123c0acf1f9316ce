/*
 * applied.h
 *		Which "using" or "from" a column's values have been through.
 */
#ifndef RECONCILE_SCHEMA_APPLIED_H
#define RECONCILE_SCHEMA_APPLIED_H

#include "schema/schema.h"

extern bool AppliedCanBeKept(void);
extern bool AppliedTo(Oid relid, const char *column, const Field *requested);
extern Jsonb *AppliedExpression(const Field *requested);
extern char *AppliedMarkSql(const char *table, const char *column, const Field *requested);
extern void AppliedMark(Oid relid, const char *column, Jsonb *expression);

#endif /* RECONCILE_SCHEMA_APPLIED_H */
