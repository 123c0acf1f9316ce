/*
 * union_view.h
 *		A view of several sources that differ in shape, as a UNION ALL of late-binding branches.
 */
#ifndef RECONCILE_UNION_VIEW_H
#define RECONCILE_UNION_VIEW_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

extern Oid UnionViewCreate(const char *name, List *sources, Jsonb *requested,
						   const char *sourceColumn);

#endif /* RECONCILE_UNION_VIEW_H */
