/*
 * rows.c
 *		Copying a table's rows into its shadow, and catching up with its log.
 *
 * The copy reads each range of pages under a snapshot of its own, so it may miss a row that moves, or take it
 * twice.  But the places of such a row are in the log.  Catching up replaces the copies for all logged places under one
 * snapshot, and the shadow then equals the table as that snapshot sees it.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/transam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "online/capture.h"
#include "online/helpers.h"
#include "online/rows.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/relation.h"
#include "server/role.h"
#include "server/session.h"
#include "server/strings.h"

/* One call's work on one table. */
typedef struct Pass
{
	Work *work;
	void (*run)(struct Pass *pass);
	Relation table;
	Places *places;
	BlockNumber first;
	BlockNumber end;
	int64 copied;
} Pass;

/* Words for the row at this place: its key if the table has one, and the user may see that. */
static char *
DescribeRow(Oid relid, const ItemPointerData *place)
{
	char *ctid =
		psprintf("(%u,%u)", ItemPointerGetBlockNumber(place), ItemPointerGetOffsetNumber(place));
	Relation table = table_open(relid, AccessShareLock);
	Bitmapset *key = RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_PRIMARY_KEY);
	List *names = NIL;
	char **values = NULL;

	table_close(table, NoLock);
	for (int bit = bms_next_member(key, -1); bit >= 0; bit = bms_next_member(key, bit))
		names = lappend(
			names,
			get_attname(relid, (AttrNumber) (bit + FirstLowInvalidHeapAttributeNumber), false));
	if (names != NIL && pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
	{
		RoleSwitch saved = RoleLiftForcing();

		values = QueryRun(psprintf("SELECT ROW(%s)::text FROM ONLY %s WHERE ctid = '%s'",
								   StringsQuoteNames(names), RelationSql(relid), ctid))
					 .values;
		RoleRestore(saved);
	}
	return values != NULL ? psprintf("(%s)=%s", StringsQuoteNames(names), values[0])
						  : psprintf("with ctid %s", ctid);
}

/* Throw an error of the work on a shadow again, with the names of the table's indexes and, if there is one, of the row. */
NORETURN void
RowsBlame(const Mapping *mapping, ErrorData *error, const ItemPointerData *row)
{
	foreach_ptr(MappedIndex, index, mapping->indexes)
	{
		char *helper = HelperName(mapping->relid, HelperIndexPurpose(foreach_current_index(index)));
		const char *at = strstr(error->message, helper);

		if (at == NULL)
			continue;
		error->message = psprintf("%.*s%s%s", (int) (at - error->message), error->message,
								  index->name, at + strlen(helper));
		error->constraint_name = index->name;
		error->schema_name = get_namespace_name(get_rel_namespace(mapping->relid));
		error->table_name = get_rel_name(mapping->relid);
	}
	ErrorThrowAt(error,
				 ItemPointerIsValid(row) && ErrorBlamesInput(error)
					 ? psprintf("cannot convert the row %s of %s", DescribeRow(mapping->relid, row),
								RelationSql(mapping->relid))
					 : psprintf("cannot rewrite %s online", mapping->table),
				 "Correct the rows and repeat the call, or call reconcile.abort_online.");
}

static bool
RunPass(void *arg)
{
	Pass *pass = arg;
	int level = SessionPinCatalogFirst();

	pass->table = table_open(pass->work->mapping->relid, AccessShareLock);
	pass->places = PlacesOpen(pass->work->mapping->relid);
	pass->run(pass);
	PlacesClose(pass->places);
	table_close(pass->table, NoLock);
	SessionUnpin(level);
	return true;
}

static void
Run(Pass *pass)
{
	ErrorData *error = ErrorCatch(RunPass, pass);

	if (error != NULL)
		RowsBlame(pass->work->mapping, error, &pass->work->progress.row);
}

static void
CopyPages(Pass *pass)
{
	BlockNumber end = Min(pass->end, RelationGetNumberOfBlocks(pass->table));
	TableScanDesc scan;
	Writer *writer;
	HeapTuple tuple;

	if (pass->first >= end)
		return;
	writer = WriterOpen(pass->work, pass->table, pass->places);
	scan = table_beginscan_strat(pass->table, pass->work->snapshot, 0, NULL, true, false);
	heap_setscanlimits(scan, pass->first, end - pass->first);
	for (; (tuple = heap_getnext(scan, ForwardScanDirection)) != NULL; pass->copied++)
		WriterAdd(writer, (Version){tuple});
	table_endscan(scan);
	WriterClose(writer);
}

/* Copy the rows of the pages from first up to end, and return how many they are. */
int64
RowsCopy(Work *work, BlockNumber first, BlockNumber end)
{
	Pass pass = {work, CopyPages, .first = first, .end = end};

	Run(&pass);
	return pass.copied;
}

/* Merge the entries that have the first one's place, and return how many they are.  If the place was used again, the oldest has deleted the row that has a copy. */
static int
Merge(const LogEntry *entries, int count, LogEntry *merged)
{
	int same = 1;

	*merged = entries[0];
	for (; same < count &&
		   ItemPointerEquals(unconstify(ItemPointerData *, &entries[same].place), &merged->place);
		 same++)
	{
		merged->stored |= entries[same].stored;
		if (TransactionIdPrecedes(entries[same].xid, merged->xid))
			merged->xid = entries[same].xid;
	}
	return same;
}

static void
DeleteCopies(const LogEntry *entries, int count, void *arg)
{
	const Pass *pass = arg;
	Relation shadow =
		table_open(HelperFind(pass->work->mapping->relid, HELPER_SHADOW), RowExclusiveLock);
	LogEntry entry;

	for (int i = 0; i < count;)
	{
		ItemPointerData copy;

		CHECK_FOR_INTERRUPTS();
		i += Merge(&entries[i], count - i, &entry);
		copy = PlacesGet(pass->places, &entry.place);
		if (!ItemPointerIsValid(&copy))
			continue;
		WriterDelete(pass->work, shadow, &copy, entry.xid);
		PlacesSet(pass->places, &entry.place, NULL);
	}
	table_close(shadow, NoLock);
}

/* The version at this place of the table, unless the snapshot does not see its birth.  Its tuple is then NULL. */
static Version
Fetch(const Pass *pass, ItemPointerData place)
{
	Snapshot snapshot = pass->work->snapshot;
	HeapTupleData tuple = {.t_self = place};
	Version version = {NULL};
	Buffer buffer;

	if (ItemPointerGetBlockNumber(&place) >= pass->end ||
		!heap_fetch(pass->table, SnapshotAny, &tuple, &buffer, false))
		return version;
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	version.xmin = HeapTupleHeaderGetXmin(tuple.t_data);
	if (HeapTupleSatisfiesVisibility(&tuple, snapshot, buffer))
		version.tuple = heap_copytuple(&tuple);
	else if (!XidInMVCCSnapshot(version.xmin, snapshot) && TransactionIdDidCommit(version.xmin))
	{
		version.tuple = heap_copytuple(&tuple);
		version.xmax = HeapTupleHeaderGetUpdateXid(tuple.t_data);
	}
	UnlockReleaseBuffer(buffer);
	return version;
}

typedef struct Past
{
	const Pass *pass;
	const Version *versions;
	int count;
} Past;

static bool
WritePast(void *arg)
{
	const Past *past = arg;
	Writer *writer = WriterOpen(past->pass->work, past->pass->table, NULL);

	for (int i = 0; i < past->count; i++)
		WriterAdd(writer, past->versions[i]);
	WriterClose(writer);
	return true;
}

/*
 * Give the shadow the versions that were stored and deleted since the last round, which an old snapshot may see.
 * One that does not convert is left out, since it has been corrected.  So is one whose TOAST data has been vacuumed.
 */
static void
InsertPast(const Pass *pass, const Version *versions, int count)
{
	int noted = BackdateCount(pass->work->backdating);
	ErrorData *error = ErrorCatch(WritePast, &(Past){pass, versions, count});

	if (error == NULL)
		return;
	BackdateForget(pass->work->backdating, noted);
	ItemPointerSetInvalid(&pass->work->progress.row);
	if (!ErrorBlamesValue(error, true) && !ErrorBlamesInput(error) &&
		error->sqlerrcode != ERRCODE_DATA_CORRUPTED)
		ReThrowError(error);
	for (int i = 0; count > 1 && i < count; i++)
		InsertPast(pass, &versions[i], 1);
}

static void
InsertCopies(const LogEntry *entries, int count, void *arg)
{
	const Pass *pass = arg;
	Writer *writer = WriterOpen(pass->work, pass->table, pass->places);
	Version *past = palloc(count * sizeof(Version));
	int pastCount = 0;
	LogEntry entry;

	for (int i = 0; i < count;)
	{
		ItemPointerData copy;
		Version version;

		CHECK_FOR_INTERRUPTS();
		i += Merge(&entries[i], count - i, &entry);
		if (!entry.stored)
			continue;

		/* An earlier portion may have had this place too. */
		copy = pass->work->backdating == NULL ? PlacesGet(pass->places, &entry.place)
											  : (ItemPointerData){0};
		version = ItemPointerIsValid(&copy) ? (Version){NULL} : Fetch(pass, entry.place);
		if (version.tuple == NULL)
			continue;
		if (!TransactionIdIsValid(version.xmax))
			WriterAdd(writer, version);
		if (TransactionIdIsValid(version.xmax) && version.xmax != version.xmin &&
			pass->work->backdating != NULL)
			past[pastCount++] = version;
		else
			heap_freetuple(version.tuple);
	}
	WriterClose(writer);
	if (pastCount > 0)
		InsertPast(pass, past, pastCount);
	pfree(past);
}

/* All deletions come first, so that no unique index meets a row's new version beside its old one. */
static void
Replay(Pass *pass)
{
	Oid relid = pass->work->mapping->relid;

	pass->end = RelationGetNumberOfBlocks(pass->table);
	CaptureRead(relid, pass->work->snapshot, false, DeleteCopies, pass);
	CommandCounterIncrement();
	CaptureRead(relid, pass->work->snapshot, true, InsertCopies, pass);
}

/* Catch up with the entries that the snapshot sees.  If the work is backdated, they must fit in one portion. */
void
RowsCatchUp(Work *work)
{
	Run(&(Pass){work, Replay});
}
