/*
 * anchor.h
 *		The form of the call in a view that reads with its owner's rights.
 */
#ifndef RECONCILE_ANCHOR_H
#define RECONCILE_ANCHOR_H

#include "nodes/parsenodes.h"

extern Query *AnchorQuery(const FuncExpr *call);
extern List *AnchorArguments(const FuncExpr *call);

#endif /* RECONCILE_ANCHOR_H */
