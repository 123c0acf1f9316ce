/*
 * backfill.c
 *		Filling a column by its "backfill".
 *
 * ALTER TABLE takes no subquery, so this is an UPDATE.  It runs when the columns have their new
 * types, before those that it reads are dropped, and before the column gets its default and NOT
 * NULL.
 *
 * A migration changes no value but those that it is asked to.  So the triggers and rules that an
 * UPDATE would fire are taken down around it, as a view is around a change of type.
 */
#include "postgres.h"

#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "compat.h"
#include "migrate/table/backfill.h"
#include "schema/row_expression.h"
#include "server/catalogs.h"
#include "server/errors.h"

/* The expression reads the final columns, and also those that the migration drops. */
static Scope *
BackfillScope(const Comparison *comparison, const NamedRelation *table)
{
	FieldIndex *finals = comparison->after->columns;
	List *fields = list_copy(finals->fields);

	foreach_ptr(ColumnChange, change, comparison->columns)
		if (change->final == NULL && FieldIndexExact(finals, change->actual->name) == NULL)
			fields = lappend(fields, change->actual);
	return ScopeCreate(table, fields, finals->caseSensitive);
}

/* Does the column's backfill run?  It does if the column is added, or becomes NOT NULL. */
bool
BackfillIsDue(const ColumnChange *change)
{
	return change->requested != NULL && change->requested->backfillSql != NULL &&
		   (change->actual == NULL ||
			(FieldIsNotNull(change->final) && !FieldIsNotNull(change->actual)));
}

/* Analyze a column's backfill.  The table is the compared one, or its stand-in. */
Expression *
BackfillParse(const Comparison *comparison, const NamedRelation *table, const ColumnChange *change)
{
	Expression *expression;

	AT_TEXT(psprintf("invalid \"backfill\" of \"%s\"", change->path),
			"Write one SQL expression over the requested columns, with a subquery in parentheses.",
			expression = RowExpressionTransform(BackfillScope(comparison, table),
												ExpressionParseRaw(change->requested->backfillSql),
												TEXT_REQUESTED, EXPR_KIND_UPDATE_SOURCE,
												change->final->type));
	return expression;
}

static void
CheckPossible(const Alteration *alteration, const ColumnChange *change)
{
	if (alteration->options->online && !alteration->options->copies)
		SubjectRefuse(alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
					  psprintf("the \"backfill\" of column \"%s\" cannot run online", change->path),
					  "No script can do that, but CALL reconcile.migrate_online can.");
	foreach_oid(member, alteration->subject->family)
	{
		if (get_rel_relkind(member) == RELKIND_FOREIGN_TABLE)
			SubjectRefuse(alteration->subject, ERRCODE_WRONG_OBJECT_TYPE,
						  psprintf("column \"%s\" cannot be filled in the foreign table %s",
								   change->path, RelationSql(member)),
						  "Migrate the remote table, and then this one without \"backfill\".");
	}
}

/* The backfill that a release has analyzed, with the fields of this comparison. */
static Expression *
Adopt(const Comparison *comparison, const Expression *analyzed)
{
	Expression *expression = palloc(sizeof(Expression));
	Scope *scope = BackfillScope(comparison, comparison->table);

	*expression = *analyzed;
	expression->fields = NIL;
	foreach_ptr(Field, field, analyzed->fields)
		expression->fields =
			lappend(expression->fields, ScopeColumn(scope, field->name, TEXT_PRINTED));
	return expression;
}

/* Decide which backfills run, and which columns must stay for them. */
void
BackfillDecide(const Alteration *alteration)
{
	const Comparison *comparison = alteration->comparison;
	bool readLater =
		list_member_oid(alteration->subject->plan->readLater, comparison->table->relid);

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const ColumnChange *change = work->change;

		work->readByOthers |=
			readLater && work->action == COLUMN_DROP && change->actual->generatedSql == NULL;
		if (!BackfillIsDue(change))
			continue;
		CheckPossible(alteration, change);
		work->backfill = change->requested->backfill != NULL
							 ? Adopt(comparison, change->requested->backfill)
							 : BackfillParse(comparison, comparison->table, change);
		work->notNullApart = FieldIsNotNull(change->final);
		foreach_ptr(ColumnWork, other, alteration->columns)
			other->readByOthers |= list_member_ptr(work->backfill->fields, other->change->actual);
	}
}

/*
 * A new column as ADD COLUMN has it.  One that is filled afterwards starts without its default and
 * NOT NULL.
 */
const Field *
BackfillAddedColumn(const ColumnWork *work)
{
	Field *bare;

	if (work->backfill == NULL)
		return work->change->final;
	bare = FieldCopy(work->change->final);
	bare->nullable = NULLABLE_YES;
	bare->defaultSql = NULL;
	return bare;
}

static void
AddDependent(const Alteration *alteration, Dependents *dependents, Oid classId, Oid objectId)
{
	DependentsAdd(alteration->subject, dependents, CatalogsAddress(classId, objectId));
}

/* Collect the triggers and rules that a backfill would fire. */
void
BackfillFindDependents(const Alteration *alteration, Dependents *dependents)
{
	int events = 0;

	/*
	 * A row whose partition key changes is deleted from one partition, and inserted into another.
	 */
	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		if (work->backfill != NULL)
			events |= TRIGGER_TYPE_UPDATE;
		if (work->backfill != NULL && work->change->actual != NULL &&
			RelationHasInPartitionKey(alteration->comparison->table->relid,
									  work->change->actual->name))
			events |= TRIGGER_TYPE_INSERT | TRIGGER_TYPE_DELETE;
	}
	foreach_oid(member, events != 0 ? alteration->subject->family : NIL)
	{
		foreach_ptr(HeapTupleData, tuple, CatalogsTriggers(member))
			if (((Form_pg_trigger) GETSTRUCT(tuple))->tgtype & events)
				AddDependent(alteration, dependents, TriggerRelationId,
							 ((Form_pg_trigger) GETSTRUCT(tuple))->oid);
		foreach_ptr(HeapTupleData, tuple,
					CatalogsScan(RewriteRelationId, RewriteRelRulenameIndexId,
								 Anum_pg_rewrite_ev_class, member))
			if (((Form_pg_rewrite) GETSTRUCT(tuple))->ev_type == '0' + CMD_UPDATE)
				AddDependent(alteration, dependents, RewriteRelationId,
							 ((Form_pg_rewrite) GETSTRUCT(tuple))->oid);
	}
}

/*
 * A row that a policy hides from a subquery would silently give another value.  This sees to a
 * table that the expression names.  For those behind a view or function, the UPDATE runs with
 * row_security off, and so fails instead.
 */
static void
SeeAllRows(const Subject *subject, Step *update, Oid relid)
{
	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED &&
		!object_ownercheck(RelationRelationId, relid, GetUserId()))
		SubjectRefuse(
			subject, ERRCODE_INSUFFICIENT_PRIVILEGE,
			psprintf("row security could hide rows of %s from the \"backfill\" of column \"%s\"",
					 RelationSql(relid), update->target.part),
			"Migrate as a role that sees all its rows.");
	foreach_ptr(Step, step, subject->plan->steps)
		if (step->kind == STEP_DROP && step->target.relid == relid && step->target.part == NULL)
			SubjectRefuse(
				subject, ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf(
					"the \"backfill\" of column \"%s\" reads %s, which is taken down meanwhile",
					update->target.part, step->target.sql),
				"Read its tables instead, or make the two changes in two migrations.");
	StepSeesAllRows(update, relid);
}

static void
PlanUpdate(const Alteration *alteration, const ColumnWork *work)
{
	const Field *final = work->change->final;
	Target table = AlterationTarget(alteration);

	Step *step = PlanAdd(AlterationSection(alteration, PHASE_BACKFILL), STEP_BACKFILL,
						 TargetPart(table, OBJECT_COLUMN, FieldCurrentName(final)),
						 psprintf("fill column %s by its backfill", work->change->path),
						 work->backfill->sql);

	/* A new column is filled in every row, even if its domain has given it a default. */
	step->onlyNull = work->action != COLUMN_ADD;
	AlterationScans(alteration, step);
	StepSeesAllRows(step, table.relid);
	foreach_oid(relid, work->backfill->relations)
		SeeAllRows(alteration->subject, step, relid);
}

/* Add the updates in the order of the columns, and then the defaults and NOT NULLs that waited. */
void
BackfillPlan(const Alteration *alteration)
{
	List *commands = NIL;
	List *names = NIL;
	bool scans = false;
	Step *step;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const Field *final = work->change->final;
		bool setsDefault = work->action == COLUMN_ADD && final->defaultSql != NULL;

		if (work->backfill == NULL)
			continue;
		PlanUpdate(alteration, work);
		if (setsDefault)
			commands =
				lappend(commands, CommandOnField(COMMAND_SET_DEFAULT, final, final->defaultSql));
		if (work->notNullApart)
			commands = lappend(commands, CommandOnField(COMMAND_SET_NOT_NULL, final, NULL));
		if (setsDefault || work->notNullApart)
			names = lappend(names, work->change->path);
		scans |= work->notNullApart;
	}
	if (commands == NIL)
		return;
	step = PlanAddStep(AlterationSection(alteration, PHASE_BACKFILL),
					   StepMake(STEP_ALTER, AlterationTarget(alteration),
								psprintf("finish the filled column %s", StringsJoin(names, ", ")),
								commands));
	if (scans)
		AlterationScans(alteration, step);
}
