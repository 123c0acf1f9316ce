/*
 * applied.h
 *		Which "using" or "from" a column's values have been through.
 */
#ifndef RECONCILE_APPLIED_H
#define RECONCILE_APPLIED_H

#include "schema/schema.h"

extern bool AppliedCanBeKept(void);
extern Jsonb *AppliedExpression(const Field *requested);
extern Jsonb *AppliedLast(Oid relid, const char *column);
extern bool AppliedTo(Oid relid, const char *column, const Field *requested);
extern bool AppliedUnderOtherNames(Oid relid, const char *column, const Field *requested);
extern void AppliedMark(Oid relid, const char *column, Jsonb *expression, bool once);

#endif /* RECONCILE_APPLIED_H */
