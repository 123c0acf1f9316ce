/*
 * history.h
 *		Recording deployments, each with the blueprint that would undo it.
 */
#ifndef RECONCILE_HISTORY_H
#define RECONCILE_HISTORY_H

#include "release/item.h"

extern Jsonb *HistoryPrevious(const Release *release);
extern char *HistoryBegin(const Release *release, Jsonb *previous);
extern void HistoryAdd(const char *id, List *batches, bool finished);
extern void HistoryClose(const Release *release);

#endif /* RECONCILE_HISTORY_H */
