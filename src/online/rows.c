/*
 * rows.c
 *		Copying a table's rows into its shadow, and catching up with its log.
 *
 * The copy reads each range of pages under a snapshot of its own, so it may miss a row that moves,
 * or take it twice.  But the places of such a row are in the log.  Catching up replaces the copies
 * for all logged places under one snapshot, and the shadow then equals the table as that snapshot
 * sees it.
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

/*
 * Throw an error of the work on a shadow again, with the names of the table's indexes and, if
 * there is one, of the row.
 */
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
	ErrorThrowAt(
		error,
		ItemPointerIsValid(row) && ErrorBlamesInput(error)
			? psprintf("cannot convert the row %s of %s", DescribeRow(mapping->relid, row),
					   RelationSql(mapping->relid))
			: psprintf("cannot rewrite %s online", mapping->table),
		ErrorBlamesValue(error, false)
			? "Correct the rows and repeat the call, or call reconcile.abort_online."
			: "The rows are computed before the swap, and so cannot use what only that brings. Correct the cause and repeat the call, or call reconcile.abort_online.");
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

static void
DeleteCopies(const Pass *pass, LogEntries *entries)
{
	Relation shadow =
		table_open(HelperFind(pass->work->mapping->relid, HELPER_SHADOW), RowExclusiveLock);
	LogEntry entry;

	for (CaptureRewind(entries); CaptureNext(entries, &entry);)
	{
		ItemPointerData copy = PlacesGet(pass->places, &entry.place);

		if (!ItemPointerIsValid(&copy))
			continue;
		WriterDelete(pass->work, shadow, &copy, &entry.place, entry.xid);
		PlacesSet(pass->places, &entry.place, NULL);
	}
	table_close(shadow, NoLock);
}

/*
 * The version at this place of the table, unless the snapshot does not see its birth.  Its tuple
 * is then NULL.
 */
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
	List *versions;
} Past;

static bool
WritePast(void *arg)
{
	const Past *past = arg;
	Writer *writer = WriterOpen(past->pass->work, past->pass->table, NULL);

	foreach_ptr(Version, version, past->versions)
		WriterAdd(writer, *version);
	WriterClose(writer);
	return true;
}

/*
 * Give the shadow the versions that were stored and deleted since the last round, which an old
 * snapshot may see.  One that does not convert is left out, since it has been corrected.  So is
 * one whose TOAST data has been vacuumed.
 */
static void
InsertPast(const Pass *pass, List *versions)
{
	int noted = BackdateCount(pass->work->backdating);
	ErrorData *error = ErrorCatch(WritePast, &(Past){pass, versions});

	if (error == NULL)
		return;
	BackdateForget(pass->work->backdating, noted);
	ItemPointerSetInvalid(&pass->work->progress.row);
	if (!ErrorBlamesValue(error, true) && !ErrorBlamesInput(error) &&
		error->sqlerrcode != ERRCODE_DATA_CORRUPTED)
		ReThrowError(error);
	foreach_ptr(Version, version, list_length(versions) > 1 ? versions : NIL)
		InsertPast(pass, list_make1(version));
}

static void
InsertCopies(const Pass *pass, LogEntries *entries)
{
	Writer *writer = WriterOpen(pass->work, pass->table, pass->places);
	List *past = NIL;
	LogEntry entry;

	for (CaptureRewind(entries); CaptureNext(entries, &entry);)
	{
		Version version = entry.stored ? Fetch(pass, entry.place) : (Version){NULL};

		if (version.tuple == NULL)
			continue;
		if (!TransactionIdIsValid(version.xmax))
			WriterAdd(writer, version);
		if (TransactionIdIsValid(version.xmax) && version.xmax != version.xmin &&
			pass->work->backdating != NULL)
			past = lappend(past, memcpy(palloc(sizeof(Version)), &version, sizeof(Version)));
		else
			heap_freetuple(version.tuple);
	}
	WriterClose(writer);
	if (past != NIL)
		InsertPast(pass, past);
}

/*
 * All deletions come first, so that no unique index meets a row's new version beside its old one.
 */
static void
Replay(Pass *pass)
{
	Backdating *backdating = pass->work->backdating;
	LogEntries *entries = CaptureTake(pass->work->mapping->relid, pass->work->snapshot);
	int noted = backdating != NULL ? BackdateCount(backdating) : 0;

	pass->end = RelationGetNumberOfBlocks(pass->table);
	DeleteCopies(pass, entries);
	CommandCounterIncrement();
	InsertCopies(pass, entries);
	CaptureRelease(entries);
	if (backdating != NULL)
		BackdateLink(backdating, noted, pass->table);
}

/* Catch up with the entries that the snapshot sees. */
void
RowsCatchUp(Work *work)
{
	Run(&(Pass){work, Replay});
}
