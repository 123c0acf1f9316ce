/*
 * constant_call.h
 *		Reading a conforming call off an expression, before it runs.
 */
#ifndef RECONCILE_CONSTANT_CALL_H
#define RECONCILE_CONSTANT_CALL_H

#include "nodes/pathnodes.h"

#include "conform/conform_call.h"

extern List *ConstantCallFunctions(void);
extern ConformCall *ConstantCallOf(PlannerInfo *root, const FuncExpr *expression);

#endif /* RECONCILE_CONSTANT_CALL_H */
