/*
 * aftermath.h
 *		What a load does when its rows are written: it stores the rejects, and moves the sequences.
 */
#ifndef RECONCILE_AFTERMATH_H
#define RECONCILE_AFTERMATH_H

#include "server/relation.h"
#include "write/rejects.h"

extern void AftermathStoreRejects(const NamedRelation *target, const Rejects *rejects);
extern void AftermathMoveSequences(const NamedRelation *target, List *columns);

#endif /* RECONCILE_AFTERMATH_H */
