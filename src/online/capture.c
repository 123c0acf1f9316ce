/*
 * capture.c
 *		The trigger that logs the key of every row that is written.
 *
 * The trigger is internal, so that no dump has it and no owner disables it by accident.  It fires for logical
 * replication too.  It must never make a write fail: if the log is gone, or the key's columns have changed, it
 * does nothing, and the job's fingerprint sees to it that the shadow is not used.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "executor/tuptable.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/rel.h"

#include "compat.h"
#include "online/capture.h"
#include "server/catalogs.h"

PG_FUNCTION_INFO_V1(reconcile_log_key);

/* The server adds the trigger's OID to this. */
#define CAPTURE_TRIGGER TEMPORARY_PREFIX "capture"

/* The trigger's arguments are the log's OID, and then the number of each of the key's columns. */
static AttrNumber
KeyColumn(const Trigger *trigger, int i)
{
	return pg_strtoint16(trigger->tgargs[i + 1]);
}

/* Is this still the table's log, with the key's present types? */
static bool
Fits(const TriggerData *data, Relation log)
{
	TupleDesc table = RelationGetDescr(data->tg_relation);
	TupleDesc key = RelationGetDescr(log);

	if (log->rd_rel->relrewrite != RelationGetRelid(data->tg_relation) ||
		key->natts != data->tg_trigger->tgnargs - 1)
		return false;
	for (int i = 0; i < key->natts; i++)
		if (TupleDescAttr(key, i)->attisdropped ||
			TupleDescAttr(key, i)->atttypid !=
				TupleDescAttr(table, KeyColumn(data->tg_trigger, i) - 1)->atttypid)
			return false;
	return true;
}

static bool
HasSameKey(const TriggerData *data, TupleDesc key)
{
	for (int i = 0; i < key->natts; i++)
	{
		bool oldIsNull;
		bool newIsNull;
		Datum old = slot_getattr(data->tg_trigslot, KeyColumn(data->tg_trigger, i), &oldIsNull);
		Datum new = slot_getattr(data->tg_newslot, KeyColumn(data->tg_trigger, i), &newIsNull);

		if (oldIsNull || newIsNull ||
			!datumIsEqual(old, new, TupleDescAttr(key, i)->attbyval, TupleDescAttr(key, i)->attlen))
			return false;
	}
	return true;
}

static void
LogKey(const Trigger *trigger, Relation log, TupleTableSlot *row)
{
	TupleTableSlot *slot = table_slot_create(log, NULL);

	for (int i = 0; i < RelationGetDescr(log)->natts; i++)
		slot->tts_values[i] = slot_getattr(row, KeyColumn(trigger, i), &slot->tts_isnull[i]);
	simple_table_tuple_insert(log, ExecStoreVirtualTuple(slot));
	ExecDropSingleTupleTableSlot(slot);
}

Datum
reconcile_log_key(PG_FUNCTION_ARGS)
{
	const TriggerData *data = (TriggerData *) fcinfo->context;
	Relation log;

	/* It writes past all privileges, so it must not serve a trigger that a user has made. */
	if (!CALLED_AS_TRIGGER(fcinfo) || !data->tg_trigger->tgisinternal)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("reconcile.log_key is only for the trigger of an online rewrite"));
	log = try_relation_open(atooid(data->tg_trigger->tgargs[0]), RowExclusiveLock);
	if (log == NULL)
		return PointerGetDatum(NULL);
	if (Fits(data, log))
	{
		LogKey(data->tg_trigger, log, data->tg_trigslot);
		if (TRIGGER_FIRED_BY_UPDATE(data->tg_event) && !HasSameKey(data, RelationGetDescr(log)))
			LogKey(data->tg_trigger, log, data->tg_newslot);
	}
	relation_close(log, NoLock);
	return PointerGetDatum(NULL);
}

/* Start logging.  The table is locked, so every write that is not logged has committed. */
void
CaptureStart(const Mapping *mapping, Oid log)
{
	CreateTrigStmt *statement = makeNode(CreateTrigStmt);

	statement->trigname = CAPTURE_TRIGGER;
	statement->funcname = list_make2(makeString("reconcile"), makeString("log_key"));
	statement->args = list_make1(makeString(psprintf("%u", log)));
	foreach_ptr(Field, field, mapping->key)
		statement->args =
			lappend(statement->args, makeString(psprintf("%d", field->stored->attnum)));
	statement->row = true;
	statement->timing = TRIGGER_TYPE_AFTER;
	statement->events = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;
	CreateTriggerFiringOn(statement, NULL, mapping->relid, InvalidOid, InvalidOid, InvalidOid,
						  InvalidOid, InvalidOid, NULL, true, false, TRIGGER_FIRES_ALWAYS);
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
