/*
 * backdate.h
 *		Letting an old snapshot see in the shadow what it would see in the table.
 */
#ifndef RECONCILE_BACKDATE_H
#define RECONCILE_BACKDATE_H

#include "storage/itemptr.h"

/*
 * The rows that a round of catching up has inserted or deleted, with the transactions that did so
 * in the table.
 */
typedef struct Backdating Backdating;

extern Backdating *BackdateCreate(void);
extern void BackdateNote(Backdating *backdating, Relation relation, const ItemPointerData *place,
						 const ItemPointerData *source, bool deleted, TransactionId original);
extern int BackdateCount(const Backdating *backdating);
extern void BackdateForget(Backdating *backdating, int count);
extern void BackdateLink(Backdating *backdating, int first, Relation table);
extern bool BackdateIsPossible(const Backdating *backdating);
extern void BackdateApply(const Backdating *backdating);
extern void BackdateBreakSeal(const Backdating *backdating, Oid relid);
extern List *BackdateOldSnapshots(TransactionId committed);
extern List *BackdateStillOld(TransactionId committed, List *old);

#endif /* RECONCILE_BACKDATE_H */
