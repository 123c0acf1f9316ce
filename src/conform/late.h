/*
 * late.h
 *		The relations that a conforming call finds by name, when it is planned.
 */
#ifndef RECONCILE_CONFORM_LATE_H
#define RECONCILE_CONFORM_LATE_H

#include "nodes/parsenodes.h"

extern List *LateReadsOf(const char *source);
extern bool LateBindsAnything(Oid view);
extern void LateRefuseCycle(Oid source, Oid view);
extern List *LateRangeTable(Query *query);
extern Query *LateRewrite(Query *query);

#endif /* RECONCILE_CONFORM_LATE_H */
