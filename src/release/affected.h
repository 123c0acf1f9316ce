/*
 * affected.h
 *		Which objects a release must look at again, beside those that differ.
 */
#ifndef RECONCILE_AFFECTED_H
#define RECONCILE_AFFECTED_H

#include "release/item.h"

extern ReleaseItem *AffectedOwner(const Release *release, const ObjectAddress *part);
extern bool AffectedFind(Release *release);

#endif /* RECONCILE_AFFECTED_H */
