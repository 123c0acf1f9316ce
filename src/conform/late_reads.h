/*
 * late_reads.h
 *		The relations that a conforming call finds by name, when it is planned.
 */
#ifndef RECONCILE_LATE_READS_H
#define RECONCILE_LATE_READS_H

#include "nodes/parsenodes.h"

extern bool LateIsCall(const Node *node);
extern char *LateSourceOf(const FuncExpr *call);
extern List *LateReadsOf(const char *source);
extern bool LateBindsAnything(Oid view);
extern void LateRefuseCycle(Oid source, Oid view);

#endif /* RECONCILE_LATE_READS_H */
