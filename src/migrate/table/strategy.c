/*
 * strategy.c
 *		A migration strategy applied to the Comparison of one table.
 *
 * This is the way into the table planner.  Planning reads only the catalog and the
 * positions of sequences, and changes nothing.
 *
 * The caller has locked the table for reading, if it exists, and has checked ownership
 * unless the plan is a preview.  It orders the plan afterwards, and checks consent to drops
 * and rewrites.  All is allocated in its memory context.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "migrate/table/alter.h"
#include "migrate/table/backfill.h"
#include "migrate/table/blockers.h"
#include "migrate/table/column_steps.h"
#include "migrate/table/columns.h"
#include "migrate/table/copy_steps.h"
#include "migrate/table/create.h"
#include "migrate/table/fitting_steps.h"
#include "migrate/table/object_steps.h"
#include "migrate/table/object_work.h"
#include "migrate/table/online.h"
#include "migrate/table/partition_steps.h"
#include "migrate/table/replace.h"
#include "migrate/table/sequences.h"
#include "migrate/table/strategy.h"

static void PlanPartitions(Alteration *alteration);

/* Say why the strategy FAIL or NEVER changes nothing. */
void
StrategyReport(MigrationStrategy strategy, const char *subject, const char *summary)
{
	int level = strategy == STRATEGY_FAIL ? ERROR : WARNING;

	ereport(
		level, errcode(level == ERROR ? ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE : ERRCODE_WARNING),
		errmsg("%s does not match the requested schema", subject),
		errdetail_internal("%s", summary),
		errhint("The strategy %s changes nothing; ALTER does.", level == ERROR ? "FAIL" : "NEVER"));
}

/* Tell the user of each "using" or "from" that does not run because it has run before. */
static void
NoticePassedOver(const Migration *migration)
{
	foreach_ptr(ColumnChange, change, migration->comparison->columns)
		if (change->passedOver)
			PlanNotice(
				migration->plan, NOTICE,
				psprintf(
					"the \"%s\" of column \"%s\" of %s is passed over: it has been applied before",
					change->requested->from != NIL ? "from" : "using", change->path,
					migration->comparison->table->sql),
				"It can be taken out of the document. To run it again, have reconcile.mark_applied forget it.");
}

/* Decide on the columns, and return why the table must be replaced instead of altered, or NULL. */
static const char *
ReasonToReplace(Alteration *alteration)
{
	MigrationStrategy strategy = alteration->options->strategy;
	const char *obstacle;
	const char *hint;

	if (strategy == STRATEGY_REPLACE)
		return "the strategy is REPLACE";
	ColumnsDecide(alteration);
	obstacle = BlockersObstacle(alteration, &hint);
	if (obstacle != NULL && strategy != STRATEGY_ALTER_REPLACE)
		SubjectRefuse(
			alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED, obstacle,
			psprintf("%s The strategy ALTER_REPLACE would replace the table, and lose its rows.",
					 hint));
	return obstacle;
}

/* Refuse Fittings that the server does not have for this kind of table. */
static void
CheckFittings(const Subject *subject, const Comparison *comparison, bool partitioned)
{
	const Fittings *requested = &comparison->requested->fittings;

	if (partitioned && (requested->unlogged || requested->options != NIL))
		SubjectRefuse(subject, ERRCODE_WRONG_OBJECT_TYPE,
					  psprintf("%s is partitioned, and so has no storage for \"%s\"",
							   comparison->table->sql,
							   requested->unlogged ? "unlogged" : "options"),
					  "Give that key to its partitions.");
}

/* Add the steps for a table that stays, once its columns are decided. */
static void
PlanAlteration(Alteration *alteration)
{
	BackfillDecide(alteration);
	ObjectsDecide(alteration);
	BlockersCheck(alteration);
	ColumnsDecideKeptDefaults(alteration);
	alteration->copied = alteration->options->copies && CopyIsNeeded(alteration);
	if (alteration->copied)
		CopyPlan(alteration);
	else if (alteration->options->online)
		OnlinePlan(alteration);
	else
		AlterPlan(alteration);
}

/* Add the steps for what a partition has of its own.  They share the batches of its table. */
static void
PlanOwn(Alteration *parent, const Comparison *own)
{
	Subject *subject = SubjectCreate(parent->subject->plan, own->table, "migrate");
	Alteration *alteration = AlterationCreate(subject, own, parent->options);

	check_stack_depth();
	subject->preview = parent->subject->preview;
	subject->replaced = parent->subject->replaced && own->actual == NULL;
	parent->partitions = lappend(parent->partitions, alteration);
	alteration->coreBatch = parent->coreBatch;
	alteration->renameBatch = parent->renameBatch;
	CheckFittings(subject, own,
				  (own->actual != NULL ? own->actual : own->requested)->partitionBy != NULL);
	if (own->repartitioned)
		SubjectRefuse(subject, ERRCODE_FEATURE_NOT_SUPPORTED, "its partitioning cannot be altered",
					  "Give the partition another name, so that it is created anew.");
	if (own->actual != NULL)
		PlanAlteration(alteration);
	else
	{
		ObjectsDecide(alteration);
		ColumnStepsPlan(alteration);
		ObjectsPlanBuilds(alteration);
	}
	FittingsPlan(alteration);
	PlanPartitions(alteration);
}

static void
PlanPartitions(Alteration *alteration)
{
	PartitionsPlan(alteration);
	foreach_ptr(PartitionChange, change, alteration->comparison->partitions)
		if (change->own->required || change->own->actual == NULL)
			PlanOwn(alteration, change->own);
	if (PartitionsBringRows(alteration->comparison))
		SequencesPlanAdvanceAll(alteration);
}

/* An online plan works on each partition outside its core, and cannot if that drops one. */
static void
CheckOnlinePartitions(const Alteration *alteration)
{
	const MigrationPlan *plan = alteration->subject->plan;

	foreach_ptr(Step, step, plan->online && plan->droppedPartitions != NIL ? plan->steps : NIL)
		if (step->batch != alteration->coreBatch && step->batch != alteration->renameBatch &&
			!StepPreparesSwap(step) && StringsSame(step->object, plan->object))
			SubjectRefuse(
				alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf("an online plan cannot both drop a partition and %s", step->reason),
				"Drop the partition in a migration of its own.");
}

static void
PlanExisting(Migration *migration, Subject *subject, const MigrationOptions *options)
{
	const Comparison *comparison = migration->comparison;
	char relkind = comparison->actual->relkind;
	Alteration *alteration = AlterationCreate(subject, comparison, options);
	const char *why;

	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE &&
		relkind != RELKIND_FOREIGN_TABLE)
		SubjectRefuse(subject, ERRCODE_WRONG_OBJECT_TYPE, "it is not a table",
					  "Use diff to compare it, or create_view to read it in the requested shape.");
	migration->plan->guarded = lappend_oid(migration->plan->guarded, subject->relation->relid);
	why = ReasonToReplace(alteration);
	CheckFittings(
		subject, comparison,
		(comparison->repartitioned ? comparison->requested : comparison->actual)->partitionBy !=
			NULL);
	FittingsPlanDrops(comparison, AlterationSection(alteration, PHASE_TAKE_DOWN));
	if (why != NULL)
	{
		migration->replaces = subject->replaced = true;
		PlanPartitions(ReplacePlan(alteration, why));
		FittingsPlan(alteration);
		return;
	}

	migration->alteration = alteration;
	PlanAlteration(alteration);
	FittingsPlan(alteration);
	PlanPartitions(alteration);
	CheckOnlinePartitions(alteration);
	NoticePassedOver(migration);
}

/*
 * Add to the plan the steps that remove the table's required differences.  The strategies
 * NEVER and FAIL add none: they raise a warning or an error at once.
 */
Migration *
StrategyPlan(MigrationPlan *plan, const Comparison *comparison, const MigrationOptions *options)
{
	Migration *migration = palloc0(sizeof(Migration));
	Subject *subject;
	Alteration *creation;

	migration->plan = plan;
	migration->comparison = comparison;
	if (!comparison->required)
		return migration;
	if (options->strategy == STRATEGY_NEVER || options->strategy == STRATEGY_FAIL)
	{
		StrategyReport(options->strategy, comparison->table->sql, CompareSummary(comparison));
		return migration;
	}

	subject = SubjectCreate(plan, comparison->table, "migrate");
	subject->preview = options->preview;
	if (comparison->actual != NULL)
	{
		PlanExisting(migration, subject, options);
		return migration;
	}
	creation = CreateDecide(subject, comparison->requested, options);
	ObjectsDecide(creation);
	CreatePlan(creation,
			   &(TableClauses){false, comparison->requested->partitionBy, TEXT_REQUESTED, ""});
	CheckFittings(subject, creation->comparison, comparison->requested->partitionBy != NULL);
	FittingsPlan(creation);
	PlanPartitions(creation);
	return migration;
}

/* Add the steps for the descriptions and defaults of a view and its columns. */
static void
PlanViewColumns(const Alteration *alteration)
{
	const Comparison *comparison = alteration->comparison;
	Section section = AlterationSection(alteration, PHASE_NEW_RULES);
	Target view = AlterationTarget(alteration);

	if (comparison->actual != NULL ? comparison->redescribed
								   : comparison->requested->description != NULL)
		PlanComment(section, view, comparison->requested->description);
	foreach_ptr(ColumnChange, change, comparison->columns)
	{
		const Field *final = change->final;

		if (!DescriptionsSame(change->actual != NULL ? change->actual->description : NULL,
							  final->description))
			PlanComment(section, TargetPart(view, OBJECT_COLUMN, final->name), final->description);
		if (change->actual != NULL ? change->expressionChanged : final->defaultSql != NULL)
			PlanAlter(
				section, view, psprintf("change the default of column %s", final->name),
				CommandMake(final->defaultSql != NULL ? COMMAND_SET_DEFAULT : COMMAND_DROP_DEFAULT,
							final->name, final->defaultSql));
	}
}

/*
 * Add the steps for a result of CompareViewParts.  If the view is created by the same plan, they
 * follow that; then return the OIDs of the old indexes that must not be put back.  The caller has
 * called FittingsPlanDrops.
 */
List *
StrategyPlanViewParts(MigrationPlan *plan, const Comparison *comparison,
					  const MigrationOptions *options, bool created)
{
	Subject *subject = SubjectCreate(plan, comparison->table, "change");
	Alteration *alteration = AlterationCreate(subject, comparison, options);
	List *lost = NIL;

	subject->preview = options->preview;
	alteration->notBefore = created ? PHASE_NEW_RULES : 0;
	ObjectsDecide(alteration);
	foreach_ptr(TableObject, index, alteration->drops)
		lost = lappend_oid(lost, index->indexOid);
	if (created)
	{
		ObjectsPlanRenames(alteration, NIL);
		ObjectsPlanBuilds(alteration);
	}
	else if (comparison->objects != NIL && options->online)
		OnlinePlan(alteration);
	else if (comparison->objects != NIL)
		AlterPlan(alteration);
	PlanViewColumns(alteration);
	FittingsPlan(alteration);
	return lost;
}
