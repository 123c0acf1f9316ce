/*
 * differences.h
 *		Comparing a whole blueprint with the catalog as it is.
 */
#ifndef RECONCILE_DIFFERENCES_H
#define RECONCILE_DIFFERENCES_H

#include "release/item.h"

extern void DifferencesFind(Release *release);
extern void DifferencesComplete(Release *release);

#endif /* RECONCILE_DIFFERENCES_H */
