/*
 * capture.c
 *		The log of the rows that are written, and the trigger that keeps it.
 *
 * The log has the place (ctid) of the old and of the new version of each row, so a table needs no
 * key.  A version never moves while the table keeps its file.
 *
 * The trigger is internal, so that no dump has it and no owner disables it by accident.  It fires
 * for logical replication too.  It must never make a write fail: if the log is gone it does
 * nothing, and the job's fingerprint sees to it that the shadow is not used.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/tuplesort.h"

#include "compare/comparison.h"
#include "compat.h"
#include "online/capture.h"
#include "online/helpers.h"
#include "server/catalogs.h"

PG_FUNCTION_INFO_V1(reconcile_log_row);

/* The server adds the trigger's OID to this. */
#define CAPTURE_TRIGGER TEMPORARY_PREFIX "capture"

/* The columns of the log. */
enum
{
	LOG_OLD,
	LOG_NEW,
	LOG_COLUMNS
};

/* The trigger's argument is the log's OID. */
Datum
reconcile_log_row(PG_FUNCTION_ARGS)
{
	const TriggerData *data = (TriggerData *) fcinfo->context;
	Datum values[LOG_COLUMNS];
	bool nulls[LOG_COLUMNS];
	Relation log;

	/* It writes past all privileges, so it must not serve a trigger that a user has made. */
	if (!CALLED_AS_TRIGGER(fcinfo) || !data->tg_trigger->tgisinternal)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("reconcile.log_row is only for the trigger of an online rewrite"));
	log = try_relation_open(atooid(data->tg_trigger->tgargs[0]), RowExclusiveLock);
	if (log == NULL)
		return PointerGetDatum(NULL);
	values[LOG_OLD] = PointerGetDatum(&data->tg_trigslot->tts_tid);
	nulls[LOG_OLD] = TRIGGER_FIRED_BY_INSERT(data->tg_event);
	values[LOG_NEW] = TRIGGER_FIRED_BY_UPDATE(data->tg_event)
						  ? PointerGetDatum(&data->tg_newslot->tts_tid)
						  : values[LOG_OLD];
	nulls[LOG_NEW] = TRIGGER_FIRED_BY_DELETE(data->tg_event);
	if (log->rd_rel->relrewrite == RelationGetRelid(data->tg_relation))
		simple_heap_insert(log, heap_form_tuple(RelationGetDescr(log), values, nulls));
	relation_close(log, NoLock);
	return PointerGetDatum(NULL);
}

/* Start logging.  The table is locked, so every write that is not logged has committed. */
void
CaptureStart(Oid relid, char persistence)
{
	CreateTrigStmt *statement = makeNode(CreateTrigStmt);
	TupleDesc columns = CreateTemplateTupleDesc(LOG_COLUMNS);

	TupleDescInitEntry(columns, LOG_OLD + 1, "old", TIDOID, -1, 0);
	TupleDescInitEntry(columns, LOG_NEW + 1, "new", TIDOID, -1, 0);
	statement->trigname = CAPTURE_TRIGGER;
	statement->funcname = list_make2(makeString("reconcile"), makeString("log_row"));
	statement->args = list_make1(
		makeString(psprintf("%u", HelperCreate(relid, HELPER_LOG, columns, persistence, NIL))));
	statement->row = true;
	statement->timing = TRIGGER_TYPE_AFTER;
	statement->events = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;
	CreateTriggerFiringOn(statement, NULL, relid, InvalidOid, InvalidOid, InvalidOid, InvalidOid,
						  InvalidOid, NULL, true, false, TRIGGER_FIRES_ALWAYS);
	CommandCounterIncrement();
}

/* The table's row of pg_trigger for that trigger, or NULL. */
HeapTuple
CaptureTrigger(Oid relid)
{
	foreach_ptr(HeapTupleData, tuple, CatalogsTriggers(relid))
	{
		Form_pg_trigger form = (Form_pg_trigger) GETSTRUCT(tuple);

		if (form->tgisinternal &&
			strncmp(NameStr(form->tgname), CAPTURE_TRIGGER, strlen(CAPTURE_TRIGGER)) == 0)
			return tuple;
	}
	return NULL;
}

/* Stop logging.  The table is locked exclusively. */
void
CaptureStop(Oid relid)
{
	HeapTuple trigger = CaptureTrigger(relid);

	if (trigger != NULL)
		performDeletion(
			CatalogsAddress(TriggerRelationId, ((Form_pg_trigger) GETSTRUCT(trigger))->oid),
			DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

/* How many writes the snapshot sees in the table's log.  The count stops at the limit. */
int
CaptureCount(Oid relid, Snapshot snapshot, int limit)
{
	Relation log = table_open(HelperFind(relid, HELPER_LOG), AccessShareLock);
	TableScanDesc scan = table_beginscan(log, snapshot, 0, NULL);
	int count = 0;

	while (count < limit && heap_getnext(scan, ForwardScanDirection) != NULL)
		count++;
	table_endscan(scan);
	table_close(log, NoLock);
	return count;
}

struct LogEntries
{
	Tuplesortstate *sort;
	TupleTableSlot *slot; /* the next one, with the members of a LogEntry as its columns */
};

/*
 * Take the entries that the snapshot sees out of the log, and sort them.  They spill to disk
 * beyond work_mem.
 */
LogEntries *
CaptureTake(Oid relid, Snapshot snapshot)
{
	Relation log = table_open(HelperFind(relid, HELPER_LOG), RowExclusiveLock);
	TableScanDesc scan = table_beginscan(log, snapshot, 0, NULL);
	LogEntries *entries = palloc(sizeof(LogEntries));
	TupleDesc columns = CreateTemplateTupleDesc(3);
	TupleTableSlot *slot;
	HeapTuple tuple;

	TupleDescInitEntry(columns, 1, "place", TIDOID, -1, 0);
	TupleDescInitEntry(columns, 2, "stored", BOOLOID, -1, 0);
	TupleDescInitEntry(columns, 3, "xid", XIDOID, -1, 0);
	slot = entries->slot = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	entries->sort = tuplesort_begin_heap(columns, 1, (AttrNumber[]){1}, (Oid[]){TIDLessOperator},
										 (Oid[]){InvalidOid}, (bool[]){false}, work_mem, NULL,
										 TUPLESORT_RANDOMACCESS);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		for (int i = 0; i < LOG_COLUMNS; i++)
		{
			ExecClearTuple(slot);
			slot->tts_values[0] =
				heap_getattr(tuple, i + 1, RelationGetDescr(log), &slot->tts_isnull[0]);
			slot->tts_values[1] = BoolGetDatum(i == LOG_NEW);
			slot->tts_values[2] = TransactionIdGetDatum(HeapTupleHeaderGetXmin(tuple->t_data));
			slot->tts_isnull[1] = slot->tts_isnull[2] = false;
			if (!slot->tts_isnull[0])
				tuplesort_puttupleslot(entries->sort, ExecStoreVirtualTuple(slot));
		}
		simple_heap_delete(log, &tuple->t_self);
	}
	table_endscan(scan);
	table_close(log, NoLock);
	tuplesort_performsort(entries->sort);
	return entries;
}

/* Go to the first entry. */
void
CaptureRewind(LogEntries *entries)
{
	tuplesort_rescan(entries->sort);
	tuplesort_gettupleslot(entries->sort, true, false, entries->slot, NULL);
}

/*
 * Merge the entries for the next place into one, or return false at the end.  It has the oldest of
 * their transactions.  If the place was used again, that is still the one that deleted its first
 * row, since a place is freed only once that is older than all that run.
 */
bool
CaptureNext(LogEntries *entries, LogEntry *merged)
{
	TupleTableSlot *slot = entries->slot;
	bool found = false;

	for (; !TupIsNull(slot);
		 tuplesort_gettupleslot(entries->sort, true, false, slot, NULL), found = true)
	{
		LogEntry entry;

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slot);
		entry = (LogEntry){*(ItemPointer) DatumGetPointer(slot->tts_values[0]),
						   DatumGetBool(slot->tts_values[1]),
						   DatumGetTransactionId(slot->tts_values[2])};
		if (!found)
			*merged = entry;
		if (!ItemPointerEquals(&entry.place, &merged->place))
			break;
		merged->stored |= entry.stored;
		if (TransactionIdPrecedes(entry.xid, merged->xid))
			merged->xid = entry.xid;
	}
	return found;
}

void
CaptureRelease(LogEntries *entries)
{
	ExecDropSingleTupleTableSlot(entries->slot);
	tuplesort_end(entries->sort);
}
