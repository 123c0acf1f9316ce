/*
 * stand_in.h
 *		Setting existing objects aside in the rehearsal, and giving tables stand-ins.
 */
#ifndef RECONCILE_STAND_IN_H
#define RECONCILE_STAND_IN_H

#include "release/item.h"

extern char *StandInAsideName(const Release *release, Oid namespace, const char *name);
extern void StandInSetAside(Release *release, ReleaseItem *item);
extern void StandInNoteSwap(Release *release, Swap swap);
extern void StandInRestore(const Release *release);
extern void StandInTable(Release *release, ReleaseItem *item);
extern void StandInAddDropped(const ReleaseItem *item);

#endif /* RECONCILE_STAND_IN_H */
