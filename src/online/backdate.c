/*
 * backdate.c
 *		Letting an old snapshot see in the shadow what it would see in the table.
 *
 * A transaction may take its snapshot before the swap, and read the table only after it.  It would
 * not see what the last rounds of catching up have done.  So each round notes who made each change
 * in the table, and once it has committed, that transaction's ID takes the place of its own in the
 * row's header.  Both have committed, so the only difference is to old snapshots, and a crash in
 * between does no harm.
 *
 * The earlier work is not backdated.  Instead, the swap waits for the snapshots that were taken
 * before it.
 */
#include "postgres.h"

#include "access/generic_xlog.h"
#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "online/backdate.h"
#include "online/helpers.h"
#include "online/places.h"

typedef struct Stamp
{
	Oid relid;
	ItemPointerData place;
	ItemPointerData source; /* its place in the table */
	bool deleted;
	TransactionId own;
	TransactionId original;
	ItemPointerData successor; /* if it was updated, the place of the next version */
} Stamp;

struct Backdating
{
	Stamp *stamps;
	int count;
	int room;
};

Backdating *
BackdateCreate(void)
{
	Backdating *backdating = palloc(sizeof(Backdating));

	*backdating = (Backdating){palloc(sizeof(Stamp)), 0, 1};
	return backdating;
}

/*
 * Note that this subtransaction has inserted or deleted a row on behalf of the original
 * transaction.
 */
void
BackdateNote(Backdating *backdating, Relation relation, const ItemPointerData *place,
			 const ItemPointerData *source, bool deleted, TransactionId original)
{
	if (backdating->count == backdating->room)
	{
		backdating->room *= 2;
		backdating->stamps = repalloc(backdating->stamps, backdating->room * sizeof(Stamp));
	}
	backdating->stamps[backdating->count++] = (Stamp){
		RelationGetRelid(relation), *place, *source, deleted, GetCurrentTransactionId(), original};
}

int
BackdateCount(const Backdating *backdating)
{
	return backdating->count;
}

/*
 * Keep only the first so many notes.  The work for the others has been rolled back, or has been
 * backdated.
 */
void
BackdateForget(Backdating *backdating, int count)
{
	backdating->count = count;
}

/* Insertions come first, by their sources. */
static int
CompareSources(const void *a, const void *b)
{
	Stamp *first = unconstify(void *, a);
	Stamp *second = unconstify(void *, b);

	return first->deleted != second->deleted ? first->deleted - second->deleted
											 : ItemPointerCompare(&first->source, &second->source);
}

/*
 * Move to the version that this transaction has made of the one at this place, or return false if
 * there is none.
 */
static bool
FollowUpdate(Relation table, ItemPointer place, TransactionId updater)
{
	HeapTupleData tuple = {.t_self = *place};
	Buffer buffer;
	bool updated;

	if (ItemPointerGetBlockNumber(place) >= RelationGetNumberOfBlocks(table) ||
		!heap_fetch(table, SnapshotAny, &tuple, &buffer, false))
		return false;
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	updated = !(tuple.t_data->t_infomask & HEAP_XMAX_INVALID) &&
			  !HEAP_XMAX_IS_LOCKED_ONLY(tuple.t_data->t_infomask) &&
			  HeapTupleHeaderGetUpdateXid(tuple.t_data) == updater &&
			  !ItemPointerEquals(place, &tuple.t_data->t_ctid);
	*place = tuple.t_data->t_ctid;
	UnlockReleaseBuffer(buffer);
	return updated;
}

/*
 * Let each updated version point to its successor, as it does in the table.  A READ COMMITTED
 * statement that locks a row follows that link, and would otherwise take the row for deleted.  The
 * notes from "first" on are for this table.
 */
void
BackdateLink(Backdating *backdating, int first, Relation table)
{
	Stamp *stamps = backdating->stamps + first;
	int count = backdating->count - first;

	qsort(stamps, count, sizeof(Stamp), CompareSources);
	for (int i = 0; i < count; i++)
	{
		Stamp next = {.source = stamps[i].source};

		/* A version that its own transaction has updated again has no copy. */
		while (stamps[i].deleted && !ItemPointerIsValid(&stamps[i].successor) &&
			   FollowUpdate(table, &next.source, stamps[i].original))
		{
			const Stamp *copy = bsearch(&next, stamps, count, sizeof(Stamp), CompareSources);

			CHECK_FOR_INTERRUPTS();
			if (ItemPointerIndicatesMovedPartitions(&next.source))
				stamps[i].successor = next.source;
			else if (copy != NULL && copy->original == stamps[i].original)
				stamps[i].successor = copy->place;
		}
	}
}

/* A row that has been pruned or frozen since then looks the same to every snapshot already. */
static void
Restamp(Relation relation, const Stamp *stamp)
{
	Buffer buffer = ReadBuffer(relation, ItemPointerGetBlockNumber(&stamp->place));
	OffsetNumber offset = ItemPointerGetOffsetNumber(&stamp->place);
	GenericXLogState *record;
	Page page;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	record = GenericXLogStart(relation);
	page = GenericXLogRegisterBuffer(record, buffer, 0);
	if (offset <= PageGetMaxOffsetNumber(page) && ItemIdIsNormal(PageGetItemId(page, offset)))
	{
		HeapTupleHeader header = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offset));

		if (stamp->deleted && HeapTupleHeaderGetRawXmax(header) == stamp->own)
		{
			HeapTupleHeaderSetXmax(header, stamp->original);
			if (ItemPointerIsValid(&stamp->successor))
				header->t_ctid = stamp->successor;
		}
		else if (!stamp->deleted && HeapTupleHeaderGetXmin(header) == stamp->own)
			HeapTupleHeaderSetXmin(header, stamp->original);
	}
	GenericXLogFinish(record);
	UnlockReleaseBuffer(buffer);
}

/*
 * Can the rows be backdated?  Not if a VACUUM has recorded that a shadow has no such old ID.  The
 * lock keeps the next one out.
 */
bool
BackdateIsPossible(const Backdating *backdating)
{
	bool possible = true;

	for (int i = 0; possible && i < backdating->count; i++)
	{
		const Stamp *stamp = &backdating->stamps[i];
		Relation relation = table_open(stamp->relid, ShareUpdateExclusiveLock);

		possible = !TransactionIdPrecedes(stamp->original, relation->rd_rel->relfrozenxid);
		table_close(relation, NoLock);
	}
	return possible;
}

/* BackdateIsPossible has said yes in this transaction.  No rollback undoes this. */
void
BackdateApply(const Backdating *backdating)
{
	for (int i = 0; i < backdating->count; i++)
	{
		const Stamp *stamp = &backdating->stamps[i];
		Relation relation = table_open(stamp->relid, NoLock);

		CHECK_FOR_INTERRUPTS();
		if (ItemPointerGetBlockNumber(&stamp->place) < RelationGetNumberOfBlocks(relation))
			Restamp(relation, stamp);
		table_close(relation, NoLock);
	}
}

/*
 * The last round shares its transaction with the swap, and so is backdated before it has
 * committed.  If it then fails, the shadow is wrong.  So first delete its seal, in the name of a
 * transaction that has committed.
 */
void
BackdateBreakSeal(const Backdating *backdating, Oid relid)
{
	Oid shadow = HelperFind(relid, HELPER_SHADOW);
	ItemPointerData seal = PlacesSeal(relid);
	bool changed = false;
	Relation places;

	for (int i = 0; i < backdating->count; i++)
		changed |= backdating->stamps[i].relid == shadow;
	if (!changed)
		return;
	places = table_open(HelperFind(relid, HELPER_PLACES), AccessExclusiveLock);
	simple_heap_delete(places, &seal);
	Restamp(places, &(Stamp){RelationGetRelid(places), seal, seal, true, GetCurrentTransactionId(),
							 backdating->stamps[0].original});
	table_close(places, NoLock);
}

static VirtualTransactionId *
FindOldSnapshots(TransactionId committed, int *count)
{
	return GetCurrentVirtualXIDs(committed, true, false,
								 PROC_IS_AUTOVACUUM | PROC_IN_VACUUM | PROC_IN_SAFE_IC, count);
}

/*
 * The VirtualTransactionIds of those in this database that may have a snapshot from before this
 * transaction committed.
 */
List *
BackdateOldSnapshots(TransactionId committed)
{
	int count;
	VirtualTransactionId *found = FindOldSnapshots(committed, &count);
	List *old = NIL;

	for (int i = 0; i < count; i++)
		old = lappend(old, &found[i]);
	return old;
}

/* Take those out of that list that have ended, or have let go of their snapshots. */
List *
BackdateStillOld(TransactionId committed, List *old)
{
	int count;
	VirtualTransactionId *found = FindOldSnapshots(committed, &count);

	for (int n = list_length(old) - 1; n >= 0; n--)
	{
		const VirtualTransactionId *known = list_nth(old, n);
		bool remains = false;

		for (int i = 0; i < count; i++)
			remains |= VirtualTransactionIdEquals(*known, found[i]);
		if (!remains)
			old = list_delete_nth_cell(old, n);
	}
	pfree(found);
	return old;
}
