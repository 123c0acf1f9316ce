/*
 * places.c
 *		Where in the shadow the copy of each of the table's rows is.
 *
 * A helper table has one row for each page of the table, with an array of the places in the
 * shadow.  That costs six bytes a row.  One page's array is kept in memory, so callers should go
 * through the table in order.
 *
 * One more row is the seal.  If it is gone, the shadow cannot be trusted: a crash has emptied an
 * unlogged relation, or a swap has failed after backdating.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "online/helpers.h"
#include "online/places.h"
#include "server/session.h"

#define SEAL_PAGE InvalidBlockNumber

struct Places
{
	Relation relation;
	Oid index;
	CatalogIndexState indexState;

	/* The page at hand. */
	int64 page;			 /* -1 if there is none */
	ItemPointerData row; /* of its array; invalid if that is not stored yet */
	bool changed;
	int count;
	ItemPointerData copies[MaxHeapTuplesPerPage];
};

Places *
PlacesOpen(Oid relid)
{
	Places *places = palloc0(sizeof(Places));

	places->relation = table_open(HelperFind(relid, HELPER_PLACES), RowExclusiveLock);
	places->index = HelperFind(relid, HELPER_PLACES_INDEX);
	places->indexState = CatalogOpenIndexes(places->relation);
	places->page = -1;
	return places;
}

static void
Store(Places *places)
{
	size_t size = places->count * sizeof(ItemPointerData);
	bytea *array;
	HeapTuple tuple;

	if (!places->changed)
		return;
	array = palloc(VARHDRSZ + size);
	SET_VARSIZE(array, VARHDRSZ + size);
	memcpy(VARDATA(array), places->copies, size);
	tuple = heap_form_tuple(RelationGetDescr(places->relation),
							(Datum[]){Int64GetDatum(places->page), PointerGetDatum(array)},
							(bool[]){false, false});
	if (ItemPointerIsValid(&places->row))
	{
		/* The row may be this very command's. */
		CommandCounterIncrement();
		CatalogTupleUpdateWithInfo(places->relation, &places->row, tuple, places->indexState);
	}
	else
		CatalogTupleInsertWithInfo(places->relation, tuple, places->indexState);
	pfree(tuple);
	pfree(array);
	places->changed = false;
}

static void
TurnTo(Places *places, BlockNumber page)
{
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	if (places->page == page)
		return;
	Store(places);
	places->page = page;
	places->count = 0;
	ItemPointerSetInvalid(&places->row);
	MemSet(places->copies, 0, sizeof(places->copies));
	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(page));
	scan = systable_beginscan(places->relation, places->index, true, SnapshotSelf, 1, &key);
	tuple = systable_getnext(scan);
	if (tuple != NULL)
	{
		bool isnull;
		const char *array =
			DatumGetPointer(heap_getattr(tuple, 2, RelationGetDescr(places->relation), &isnull));
		size_t size = Min(VARSIZE_ANY_EXHDR(array), sizeof(places->copies));

		places->row = tuple->t_self;
		places->count = (int) (size / sizeof(ItemPointerData));
		memcpy(places->copies, VARDATA_ANY(array), size);
	}
	systable_endscan(scan);
}

/* The place of the copy of the row at this place; an invalid one if it has no copy. */
ItemPointerData
PlacesGet(Places *places, const ItemPointerData *row)
{
	TurnTo(places, ItemPointerGetBlockNumber(row));
	return places->copies[ItemPointerGetOffsetNumber(row) - 1];
}

/* Record the place of a row's copy or, with NULL, that it has none. */
void
PlacesSet(Places *places, const ItemPointerData *row, const ItemPointerData *copy)
{
	TurnTo(places, ItemPointerGetBlockNumber(row));
	places->copies[ItemPointerGetOffsetNumber(row) - 1] =
		copy != NULL ? *copy : (ItemPointerData){0};
	places->count = Max(places->count, ItemPointerGetOffsetNumber(row));
	places->changed = true;
}

void
PlacesClose(Places *places)
{
	Store(places);
	CatalogCloseIndexes(places->indexState);
	table_close(places->relation, NoLock);
	pfree(places);
	CommandCounterIncrement();
}

/* Create the helper, with its seal. */
void
PlacesCreate(Oid relid, char persistence)
{
	TupleDesc columns = CreateTemplateTupleDesc(2);
	IndexStmt *index = castNode(
		IndexStmt,
		linitial_node(RawStmt, SessionParse("CREATE INDEX ON places (page)", RAW_PARSE_DEFAULT))
			->stmt);
	Places *places;

	TupleDescInitEntry(columns, 1, "page", INT8OID, -1, 0);
	TupleDescInitEntry(columns, 2, "copies", BYTEAOID, -1, 0);
	TupleDescAttr(columns, 1)->attstorage = TYPSTORAGE_PLAIN;
	HelperBuildIndex(relid, HelperCreate(relid, HELPER_PLACES, columns, persistence, NIL),
					 HELPER_PLACES_INDEX, index);
	places = PlacesOpen(relid);
	TurnTo(places, SEAL_PAGE);
	places->changed = true;
	PlacesClose(places);
}

/* The place of the seal; an invalid one if that is gone. */
ItemPointerData
PlacesSeal(Oid relid)
{
	ItemPointerData seal = {0};
	Places *places;

	if (!OidIsValid(HelperFind(relid, HELPER_PLACES)))
		return seal;
	places = PlacesOpen(relid);
	TurnTo(places, SEAL_PAGE);
	seal = places->row;
	PlacesClose(places);
	return seal;
}
