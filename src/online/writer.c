/*
 * writer.c
 *		Converting rows of a table, and storing them in its shadow.
 *
 * Rows are gathered and stored many at a time, as in COPY, which takes less time and WAL than
 * ALTER TABLE's way.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "online/helpers.h"
#include "online/writer.h"
#include "server/role.h"

#define MAX_ROWS 1000
#define MAX_BYTES 131072

/* How much a row counts if it has a value outside its page. */
#define TOASTED_BYTES 8192

struct Writer
{
	Work *work;
	Places *places; /* NULL if the versions have been deleted already */
	Relation shadow;
	EState *estate;
	ResultRelInfo *target;
	Evaluator *evaluator;
	MemoryContext rowsContext;
	int count;
	size_t bytes;
	Version versions[MAX_ROWS];
	HeapTuple tuples[MAX_ROWS];
	TupleTableSlot *slots[MAX_ROWS];
};

/*
 * Without Places, the Writer is for versions that have been deleted, and that only old snapshots
 * will see.
 */
Writer *
WriterOpen(Work *work, Relation table, Places *places)
{
	EState *estate = CreateExecutorState();
	MemoryContext previous = MemoryContextSwitchTo(estate->es_query_cxt);
	Writer *writer = palloc0(sizeof(Writer));
	RoleSwitch saved;

	writer->work = work;
	writer->places = places;
	writer->estate = estate;
	writer->shadow = table_open(HelperFind(work->mapping->relid, HELPER_SHADOW), RowExclusiveLock);
	writer->target = makeNode(ResultRelInfo);
	InitResultRelInfo(writer->target, writer->shadow, 0, NULL, 0);
	saved = RoleBecomeOwner(RelationGetRelid(writer->shadow));
	ExecOpenIndices(writer->target, false);
	RoleRestore(saved);

	/* A deleted row excludes no other.  A unique index sees that by itself. */
	for (int i = 0; places == NULL && i < writer->target->ri_NumIndices; i++)
		writer->target->ri_IndexRelationInfo[i]->ii_ExclusionOps = NULL;
	writer->evaluator =
		EvaluatorCreate(work->mapping, table, estate, work->snapshot, &work->progress);
	writer->rowsContext =
		AllocSetContextCreate(CurrentMemoryContext, "reconcile rows", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(previous);
	return writer;
}

/* The expressions of an index run as the table's owner, as they do when it is built. */
static void
AddToIndexes(Writer *writer)
{
	RoleSwitch saved = RoleBecomeOwner(RelationGetRelid(writer->shadow));

	for (int i = 0; i < writer->count; i++)
	{
		writer->work->progress.row = writer->versions[i].tuple->t_self;
		ResetPerTupleExprContext(writer->estate);
		InsertIndexTuples(writer->target, writer->slots[i], writer->estate);
	}
	ItemPointerSetInvalid(&writer->work->progress.row);
	RoleRestore(saved);
}

static void
Store(Writer *writer)
{
	for (int i = 0; i < writer->count; i++)
	{
		if (writer->slots[i] == NULL)
		{
			MemoryContextSwitchTo(writer->estate->es_query_cxt);
			writer->slots[i] =
				MakeSingleTupleTableSlot(writer->work->mapping->columns, &TTSOpsHeapTuple);
			MemoryContextSwitchTo(writer->rowsContext);
		}
		ExecStoreHeapTuple(writer->tuples[i], writer->slots[i], true);
	}
	heap_multi_insert(writer->shadow, writer->slots, writer->count, GetCurrentCommandId(true), 0,
					  NULL);
	CommandCounterIncrement();
	for (int i = 0; i < writer->count; i++)
	{
		const Version *version = &writer->versions[i];
		ItemPointer copy = &writer->slots[i]->tts_tid;

		if (writer->work->backdating != NULL)
			BackdateNote(writer->work->backdating, writer->shadow, copy, &version->tuple->t_self,
						 false, version->xmin);
		if (writer->places != NULL)
			PlacesSet(writer->places, &version->tuple->t_self, copy);
		else
			WriterDelete(writer->work, writer->shadow, copy, &version->tuple->t_self,
						 version->xmax);
	}
}

static void
Flush(Writer *writer)
{
	MemoryContext previous = MemoryContextSwitchTo(writer->rowsContext);

	EvaluatorRun(writer->evaluator, writer->tuples, writer->count);
	Store(writer);
	if (writer->target->ri_NumIndices > 0)
		AddToIndexes(writer);
	for (int i = 0; i < writer->count; i++)
		ExecClearTuple(writer->slots[i]);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(writer->rowsContext);
	writer->count = 0;
	writer->bytes = 0;
}

/* The version's tuple is copied, and need only stay pinned for this call. */
void
WriterAdd(Writer *writer, Version version)
{
	MemoryContext previous = MemoryContextSwitchTo(writer->rowsContext);

	version.tuple = heap_copytuple(version.tuple);
	MemoryContextSwitchTo(previous);
	writer->versions[writer->count] = version;
	writer->tuples[writer->count++] = version.tuple;
	writer->bytes += HeapTupleHasExternal(version.tuple) ? TOASTED_BYTES : version.tuple->t_len;
	if (writer->count == MAX_ROWS || writer->bytes >= MAX_BYTES)
		Flush(writer);
}

void
WriterClose(Writer *writer)
{
	if (writer->count > 0)
		Flush(writer);
	ExecCloseIndices(writer->target);
	table_close(writer->shadow, NoLock);
	ExecResetTupleTable(writer->estate->es_tupleTable, false);
	FreeExecutorState(writer->estate);
}

/* Delete a row of the shadow, as the deleter has done in the table. */
void
WriterDelete(const Work *work, Relation shadow, ItemPointer copy, const ItemPointerData *source,
			 TransactionId deleter)
{
	simple_heap_delete(shadow, copy);
	if (work->backdating != NULL)
		BackdateNote(work->backdating, shadow, copy, source, true, deleter);
}
