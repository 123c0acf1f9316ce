/*
 * emptied.c
 *		Running the steps of a plan while the tables that it copies are empty.
 *
 * The tables get new, empty files, and the plain steps run on them.  So the catalog ends exactly
 * as the plain migration would leave it, and each table keeps its OID.  The start of a rewrite
 * does this and rolls it back, to learn the Mappings.  The swap does it for good.
 *
 * A new rule of a domain is the one check that still meets rows: the server finds them in the
 * shadow, which has the domain too.
 *
 * SQL's TRUNCATE would not do: it fires triggers, and empties a logical subscriber.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_publication.h"
#include "commands/tablecmds.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "online/emptied.h"
#include "online/keys.h"
#include "online/mapping.h"
#include "online/uses.h"
#include "run/runner.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "server/role.h"

static void
CheckTable(const Mapping *mapping)
{
	Form_pg_class form = CatalogsClass(mapping->relid);

	RelationRequireOwner(mapping->relid);
	if (form->relam != HEAP_TABLE_AM_OID || form->relpersistence == RELPERSISTENCE_TEMP)
		MappingRefuse(mapping->table,
					  psprintf("%s is temporary, or has an access method of its own",
							   RelationSql(mapping->relid)));
}

static void
Empty(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	ReindexParams params = {0};

	CheckTableNotInUse(table, "migrate_online");
	TransferPredicateLocksToHeapRelation(table);
	RelationSetNewRelfilenumber(table, table->rd_rel->relpersistence);
	table_close(table, NoLock);
	ReindexAll(relid, &params);
	CommandCounterIncrement();
}

/* The Mappings of this relation's family. */
static List *
MappingsUnder(const Emptied *emptied, Oid relid)
{
	List *mappings = NIL;

	foreach_oid(member, get_rel_name(relid) != NULL ? RelationFamily(relid) : NIL)
		if (MappingFind(emptied->mappings, member) != NULL)
			mappings = lappend(mappings, MappingFind(emptied->mappings, member));
	return mappings;
}

/* The server checks rows when partitions come and go, and would find none. */
static void
CheckPartitions(const Emptied *emptied, const Step *step)
{
	bool moves = StepHasCommand(step, COMMAND_ATTACH_PARTITION) ||
				 StepHasCommand(step, COMMAND_DETACH_PARTITION);
	bool drops = step->kind == STEP_DROP && step->target.part == NULL;

	foreach_ptr(Mapping, mapping,
				list_concat(moves || drops ? MappingsUnder(emptied, step->target.relid) : NIL,
							moves || step->kind == STEP_CREATE_PARTITION
								? MappingsUnder(emptied, step->reads)
								: NIL))
		MappingRefuse(mapping->table, psprintf("its plan also has the step \"%s\"", step->reason));
}

static void
CheckBackfill(const Emptied *emptied, const Mapping *mapping, const Step *step,
			  const Backfill *backfill)
{
	Relation table = table_open(mapping->relid, NoLock);
	PublicationDesc publication;
	List *uses = NIL;

	RelationBuildPublicationDesc(table, &publication);
	table_close(table, NoLock);
	if (publication.pubactions.pubupdate)
		MappingRefuse(
			mapping->table,
			psprintf(
				"it is published, and no subscriber would get the \"backfill\" of column \"%s\"",
				step->target.part));
	if (RelationHasInPartitionKey(step->target.relid, step->target.part))
		MappingRefuse(
			mapping->table,
			psprintf("the \"backfill\" of column \"%s\" would move rows to other partitions",
					 step->target.part));

	if (KeysUnprovenOn(mapping->relid, backfill->attnum))
		MappingRefuse(
			mapping->table,
			psprintf(
				"the \"backfill\" of column \"%s\" would escape a foreign key that is NOT VALID",
				step->target.part));

	/* Its subqueries will read the tables as they are before the swap. */
	UsesNote(&uses, (Node *) backfill->query);
	foreach_ptr(Use, use, uses)
		foreach_ptr(Mapping, read,
					use->object.objectSubId != 0 ? MappingsUnder(emptied, use->object.objectId)
												 : NIL)
			if (!MappingKeeps(read,
							  get_attnum(read->relid,
										 get_attname(use->object.objectId,
													 (AttrNumber) use->object.objectSubId, false)),
							  false))
				MappingRefuse(
					mapping->table,
					psprintf(
						"the \"backfill\" of column \"%s\" reads %s, which gets new values too",
						step->target.part, use->description));
}

static void
NoteBackfill(const Emptied *emptied, const Step *step)
{
	List *mappings = MappingsUnder(emptied, step->target.relid);
	List *backfills = NIL;

	foreach_ptr(Mapping, mapping, mappings)
	{
		backfills = lappend(backfills, MappingAnalyzeBackfill(mapping, step));
		CheckBackfill(emptied, mapping, step, llast(backfills));
	}
	foreach_ptr(Mapping, mapping, mappings)
		mapping->backfills =
			lappend(mapping->backfills, list_nth(backfills, foreach_current_index(mapping)));
}

static void
RunAlter(const Emptied *emptied, const MigrationPlan *plan, Step *step)
{
	bool shapes = StepHasCommand(step, COMMAND_SET_TYPE) ||
				  StepHasCommand(step, COMMAND_ADD_COLUMN) ||
				  StepHasCommand(step, COMMAND_ADD_BARE_COLUMN);
	List *mappings = shapes ? MappingsUnder(emptied, step->target.relid) : NIL;
	List *conversions = NIL;

	foreach_ptr(Mapping, mapping, mappings)
		conversions = lappend(conversions, MappingBeforeAlter(mapping, step));
	step->unchecked = StepHasCommand(step, COMMAND_ADD_FOREIGN_KEY);
	RunnerStep(plan, step);
	foreach_ptr(Mapping, mapping, mappings)
		MappingAfterAlter(mapping, list_nth(conversions, foreach_current_index(mapping)));
}

static void
RunOne(Emptied *emptied, const MigrationPlan *plan, Step *step)
{
	CheckPartitions(emptied, step);
	if (step->kind == STEP_ALTER)
		RunAlter(emptied, plan, step);
	else if (step->kind == STEP_BACKFILL)
		NoteBackfill(emptied, step);
	else if (step->kind == STEP_REFRESH)
		emptied->refreshes = lappend(emptied->refreshes, step);
	else if (step->kind == STEP_ADVANCE_SEQUENCE &&
			 MappingsUnder(emptied, step->target.relid) != NIL)
	{
		Advance *advance = palloc(sizeof(Advance));

		*advance = (Advance){step, RelationFind(step->text, NoLock, false)->relid,
							 get_attnum(step->target.relid, step->target.part)};
		emptied->advances = lappend(emptied->advances, advance);
	}
	else if (step->kind != STEP_SWAP)
		RunnerStep(plan, step);
}

/* Set while RunWatched runs a step. */
static const Emptied *watched = NULL;
static ExecutorStart_hook_type previousExecutorStart = NULL;

static void
RefuseReading(QueryDesc *query, int flags)
{
	foreach_node(RangeTblEntry, entry, watched != NULL ? query->plannedstmt->rtable : NIL)
		foreach_ptr(Mapping, mapping, entry->rtekind == RTE_RELATION ? watched->mappings : NIL)
			if (entry->relid == mapping->relid || entry->relid == mapping->root)
				MappingRefuse(mapping->table,
							  "this step reads it, and would do so while it is empty");
	(previousExecutorStart != NULL ? previousExecutorStart : standard_ExecutorStart)(query, flags);
}

void
EmptiedInit(void)
{
	previousExecutorStart = ExecutorStart_hook;
	ExecutorStart_hook = RefuseReading;
}

/*
 * A step for another object may read a copied table, through a default, a check or a foreign key.
 * Only running it tells.
 */
static void
RunWatched(Emptied *emptied, const MigrationPlan *plan, Step *step)
{
	watched = emptied;
	PG_TRY();
	{
		RunOne(emptied, plan, step);
	}
	PG_FINALLY();
	{
		watched = NULL;
	}
	PG_END_TRY();
}

/* The swap would lose a row that the steps have written, as an event trigger may. */
static void
CheckStillEmpty(const Mapping *mapping)
{
	Relation table = table_open(mapping->relid, NoLock);

	if (RelationGetNumberOfBlocks(table) > 0)
		MappingRefuse(mapping->table, "a trigger or function writes to it while its plan runs");
	table_close(table, NoLock);
}

/* The values of a new sequence are counted for one column of one table. */
static void
CheckNumberings(const Emptied *emptied, const Mapping *mapping)
{
	foreach_ptr(Numbering, numbering, mapping->numberings)
		foreach_ptr(Mapping, other, emptied->mappings)
			foreach_ptr(Numbering, its,
						other == mapping || other->root != mapping->root ? other->numberings : NIL)
				if (its != numbering && its->sequence == numbering->sequence)
					MappingRefuse(mapping->table,
								  psprintf("the new sequence %s fills several columns",
										   RelationSql(its->sequence)));
}

/* The steps that run at the swap: the core of an online plan, or all of a plain one. */
List *
EmptiedSteps(const MigrationPlan *plan)
{
	List *steps = NIL;

	foreach_ptr(Step, step, plan->steps)
		if (plan->online ? step->batch == plan->coreBatch : !StepPreparesSwap(step))
			steps = lappend(steps, step);
	return steps;
}

/* Empty the plan's copied tables, and run those steps.  The transaction has their locks. */
Emptied
EmptiedRun(const MigrationPlan *plan)
{
	List *steps = EmptiedSteps(plan);
	Emptied emptied = {0};
	List *tables = NIL;
	List *keys;

	foreach_oid(root, plan->copied)
		foreach_oid(member, RelationFamily(root))
		{
			if (get_rel_relkind(member) == RELKIND_RELATION && !list_member_oid(tables, member))
				emptied.mappings = lappend(emptied.mappings, MappingCreate(member, root));
			tables = list_append_unique_oid(tables, member);
		}
	foreach_ptr(Step, step, steps)
		if (StepHasCommand(step, COMMAND_ADD_FOREIGN_KEY) && OidIsValid(step->target.relid))
			tables = list_append_unique_oid(tables, step->target.relid);
	keys = KeysOf(tables);
	foreach_ptr(Mapping, mapping, emptied.mappings)
	{
		CheckTable(mapping);
		Empty(mapping->relid);
	}
	foreach_ptr(Step, step, steps)
		(MappingsUnder(&emptied, step->target.relid) != NIL ? RunOne : RunWatched)(&emptied, plan,
																				   step);
	foreach_ptr(Mapping, mapping, emptied.mappings)
	{
		CheckStillEmpty(mapping);
		CheckNumberings(&emptied, mapping);
		MappingFinish(mapping);
	}
	emptied.keys = KeysDoubtful(tables, keys, emptied.mappings);
	return emptied;
}

/*
 * Run the steps that move a sequence past a column's values, now that the tables have their rows.
 */
void
EmptiedAdvanceSequences(const Emptied *emptied, const MigrationPlan *plan)
{
	RoleSwitch saved = RoleLiftForcing();

	foreach_ptr(Advance, advance, emptied->advances)
	{
		Step step = *advance->step;

		step.statement = NULL;
		step.target = TargetPart(TargetOf(step.target.relid), OBJECT_COLUMN,
								 get_attname(step.target.relid, advance->attnum, false));
		step.text = RelationSql(advance->sequence);
		RunnerStep(plan, &step);
	}
	RoleRestore(saved);
}
