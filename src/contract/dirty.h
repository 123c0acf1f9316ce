/*
 * dirty.h
 *		The build policies, and the history of writes that can stand in for the rows.
 */
#ifndef RECONCILE_DIRTY_H
#define RECONCILE_DIRTY_H

#include "contract/build_item.h"

extern void DirtyRecordWrite(const BuildItem *item);
extern void DirtyForgetWrites(const Contract *contract);
extern TimestampTz DirtyLastWrite(const BuildItem *item);
extern Upstream DirtyUpstream(const BuildItem *item);
extern void DirtyDecide(BuildItem *item, Upstream upstream);

#endif /* RECONCILE_DIRTY_H */
