/*
 * compare_item.h
 *		A migration policy applied to one entry of a blueprint.
 */
#ifndef RECONCILE_COMPARE_ITEM_H
#define RECONCILE_COMPARE_ITEM_H

#include "release/item.h"

extern AccessChanges ItemCompareAccess(const ReleaseItem *item, bool remade);
extern Schema *ItemReadRequest(const Release *release, const ReleaseItem *item);
extern Schema *ItemBindTable(const Release *release, const ReleaseItem *item, Schema *requested);
extern void ItemCompareTable(Release *release, ReleaseItem *item, Schema *requested);
extern char *ItemViewQuery(const ReleaseItem *item, TextSource *source);
extern bool ItemSameDefinition(const ReleaseItem *item, const char *text, TextSource source);
extern void ItemReadOldText(ReleaseItem *item);
extern void ItemCompareViewParts(Release *release, ReleaseItem *item, Schema *requested,
								 List *fields);
extern void ItemCompare(Release *release, ReleaseItem *item);

#endif /* RECONCILE_COMPARE_ITEM_H */
