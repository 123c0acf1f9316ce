/*
 * evaluator.c
 *		Computing a shadow's rows from its table's, by a Mapping.
 *
 * This runs as the caller, like the plain migration.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "common/int.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/params.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rel.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "online/evaluator.h"
#include "server/query.h"
#include "server/role.h"
#include "server/session.h"

struct Evaluator
{
	DestReceiver receiver; /* for the values of a backfill; it must come first */
	const Mapping *mapping;
	Snapshot snapshot;
	Progress *progress;
	ExprContext *context;
	TupleTableSlot *source;
	TupleTableSlot *row;
	ProjectionInfo *values;
	List *generated; /* ExprStates, like the checks */
	List *checks;
	List *fillChecks; /* a List of those for each backfill */

	/* While a backfill runs. */
	int filling;   /* its position */
	List *waiting; /* pointers to the HeapTuples that it is for, in its order */
	int received;
	MemoryContext rowsContext;
};

static List *
PrepareChecks(List *checks, EState *estate)
{
	List *states = NIL;

	foreach_ptr(RowCheck, check, checks)
		states = lappend(states, ExecPrepareCheck(list_make1(check->condition), estate));
	return states;
}

/* The snapshot is the one for the backfills' subqueries. */
Evaluator *
EvaluatorCreate(const Mapping *mapping, Relation table, EState *estate, Snapshot snapshot,
				Progress *progress)
{
	Evaluator *evaluator = palloc0(sizeof(Evaluator));
	List *entries = NIL;

	evaluator->mapping = mapping;
	evaluator->snapshot = snapshot;
	evaluator->progress = progress;
	estate->es_param_list_info = makeParamList(list_length(mapping->numberings));
	evaluator->context = CreateExprContext(estate);
	evaluator->source = ExecInitExtraTupleSlot(estate, RelationGetDescr(table), &TTSOpsHeapTuple);
	evaluator->row = ExecInitExtraTupleSlot(estate, mapping->row, &TTSOpsVirtual);
	foreach_ptr(Expr, value, mapping->values)
		entries = lappend(entries, makeTargetEntry(expression_planner(copyObjectImpl(value)),
												   (AttrNumber) (foreach_current_index(value) + 1),
												   NULL, false));
	evaluator->values = ExecBuildProjectionInfo(entries, evaluator->context, evaluator->row, NULL,
												RelationGetDescr(table));
	foreach_node(TargetEntry, entry, mapping->generated)
		evaluator->generated = lappend(evaluator->generated, ExecPrepareExpr(entry->expr, estate));
	evaluator->checks = PrepareChecks(mapping->checks, estate);
	foreach_ptr(Backfill, backfill, mapping->backfills)
		evaluator->fillChecks =
			lappend(evaluator->fillChecks, PrepareChecks(backfill->checks, estate));
	return evaluator;
}

/* The value that a new sequence gives when it is called for the n-th time, counted from 0. */
int64
EvaluatorNumber(const Numbering *numbering, int64 n)
{
	const FormData_pg_sequence *options = &numbering->options;
	int64 value;

	if (pg_mul_s64_overflow(n, options->seqincrement, &value) ||
		pg_add_s64_overflow(value, options->seqstart, &value) || value < options->seqmin ||
		value > options->seqmax)
		ereport(
			ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
			errmsg("the new sequence has no more values"),
			errhint(
				"Give it a wider range. A row that is written during the rewrite uses up another value."));
	return value;
}

static void
Generate(Evaluator *evaluator)
{
	TupleTableSlot *row = evaluator->row;

	row->tts_tableOid = evaluator->mapping->relid;
	evaluator->context->ecxt_scantuple = row;
	foreach_node(TargetEntry, entry, evaluator->mapping->generated)
		row->tts_values[entry->resno - 1] =
			ExecEvalExprSwitchContext(list_nth(evaluator->generated, foreach_current_index(entry)),
									  evaluator->context, &row->tts_isnull[entry->resno - 1]);
}

static void
Project(Evaluator *evaluator, HeapTuple source)
{
	ParamListInfo numbers = evaluator->context->ecxt_param_list_info;

	CHECK_FOR_INTERRUPTS();
	ResetExprContext(evaluator->context);
	evaluator->progress->row = source->t_self;
	foreach_ptr(Numbering, numbering, evaluator->mapping->numberings)
		numbers->params[foreach_current_index(numbering)] = (ParamExternData){
			Int64GetDatum(EvaluatorNumber(numbering, evaluator->progress->numbered)), false, 0,
			INT8OID};
	evaluator->progress->numbered += numbers->numParams > 0;
	evaluator->context->ecxt_scantuple = ExecStoreHeapTuple(source, evaluator->source, false);
	ExecProject(evaluator->values);
	Generate(evaluator);
}

static void
Load(Evaluator *evaluator, HeapTuple tuple)
{
	ResetExprContext(evaluator->context);
	evaluator->progress->row = tuple->t_self;
	ExecForceStoreHeapTuple(tuple, evaluator->row, false);
	evaluator->row->tts_tableOid = evaluator->mapping->relid;
}

/* The row at hand as a tuple, which keeps the place of its source. */
static HeapTuple
Form(const Evaluator *evaluator, TupleDesc columns)
{
	HeapTuple tuple =
		heap_form_tuple(columns, evaluator->row->tts_values, evaluator->row->tts_isnull);

	tuple->t_self = evaluator->progress->row;
	return tuple;
}

static void
Check(const Evaluator *evaluator, List *checks, List *states)
{
	foreach_ptr(RowCheck, check, checks)
		if (!ExecCheck(list_nth(states, foreach_current_index(check)), evaluator->context))
			ereport(ERROR, errcode(check->sqlstate), errmsg_internal("%s", check->message));
}

static HeapTuple
Finish(Evaluator *evaluator)
{
	const Mapping *mapping = evaluator->mapping;

	Check(evaluator, mapping->checks, evaluator->checks);
	for (int i = 0; mapping->backfills != NIL && i < mapping->columns->natts; i++)
		evaluator->row->tts_isnull[i] |= TupleDescAttr(mapping->columns, i)->attisdropped;
	return Form(evaluator, mapping->columns);
}

/* An error in the query is about the row whose value comes next. */
static void
AwaitValue(Evaluator *evaluator)
{
	if (evaluator->received < list_length(evaluator->waiting))
		evaluator->progress->row =
			(*(HeapTuple *) list_nth(evaluator->waiting, evaluator->received))->t_self;
}

static bool
ReceiveValue(TupleTableSlot *slot, DestReceiver *receiver)
{
	Evaluator *evaluator = (Evaluator *) receiver;
	HeapTuple *tuple = list_nth(evaluator->waiting, evaluator->received++);
	MemoryContext previous = MemoryContextSwitchTo(evaluator->rowsContext);
	const Backfill *backfill = list_nth(evaluator->mapping->backfills, evaluator->filling);
	int column = backfill->attnum - 1;

	Load(evaluator, *tuple);
	evaluator->row->tts_values[column] = slot_getattr(slot, 1, &evaluator->row->tts_isnull[column]);
	Generate(evaluator);
	Check(evaluator, backfill->checks, list_nth(evaluator->fillChecks, evaluator->filling));
	*tuple = Form(evaluator, evaluator->mapping->row);
	MemoryContextSwitchTo(previous);
	AwaitValue(evaluator);
	return true;
}

/*
 * As in the plain migration, row security hides nothing from a backfill: its owner is exempt, and
 * anyone else gets an error.
 */
static void
Fill(Evaluator *evaluator, HeapTuple *tuples, int count)
{
	const Backfill *backfill = list_nth(evaluator->mapping->backfills, evaluator->filling);
	Tuplestorestate *rows = tuplestore_begin_heap(false, false, work_mem);
	Query *query = copyObjectImpl(backfill->query);
	int level = SessionPinParsing();
	RoleSwitch saved;
	List *queries;

	evaluator->receiver = *None_Receiver;
	evaluator->receiver.receiveSlot = ReceiveValue;
	evaluator->waiting = NIL;
	evaluator->received = 0;
	evaluator->rowsContext = CurrentMemoryContext;
	for (int i = 0; i < count; i++)
	{
		if (backfill->onlyNull && !heap_attisnull(tuples[i], backfill->attnum, NULL))
			continue;
		tuplestore_puttuple(rows, tuples[i]);
		evaluator->waiting = lappend(evaluator->waiting, &tuples[i]);
	}
	SessionSet("row_security", "off");
	SessionSet("jit", "off");
	saved = RoleLiftForcing();
	AcquireRewriteLocks(query, true, false);
	queries = QueryRewrite(query);
	RoleRestore(saved);
	AwaitValue(evaluator);
	QueryRunRewritten(queries, "", evaluator->snapshot,
					  MappingEnvironment(evaluator->mapping, rows, list_length(evaluator->waiting)),
					  &evaluator->receiver);
	if (evaluator->received != list_length(evaluator->waiting))
		elog(ERROR, "a backfill gave too few values");
	tuplestore_end(rows);
	SessionUnpin(level);
}

/* Replace each of these tuples of the table by one for the shadow, with the same t_self. */
void
EvaluatorRun(Evaluator *evaluator, HeapTuple *tuples, int count)
{
	const Mapping *mapping = evaluator->mapping;

	for (int i = 0; i < count; i++)
	{
		Project(evaluator, tuples[i]);
		tuples[i] = mapping->backfills != NIL ? Form(evaluator, mapping->row) : Finish(evaluator);
	}
	for (evaluator->filling = 0; evaluator->filling < list_length(mapping->backfills);
		 evaluator->filling++)
		Fill(evaluator, tuples, count);
	for (int i = 0; mapping->backfills != NIL && i < count; i++)
	{
		Load(evaluator, tuples[i]);
		evaluator->context->ecxt_scantuple = evaluator->row;
		tuples[i] = Finish(evaluator);
	}
	ItemPointerSetInvalid(&evaluator->progress->row);
}
