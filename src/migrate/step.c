/*
 * step.c
 *		Adding steps to a plan, each with the lock that the server will take.
 */
#include "postgres.h"

#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "compat.h"
#include "migrate/plan.h"
#include "schema/applied.h"
#include "server/session.h"

static LOCKMODE
StatementLock(Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_AlterTableStmt:
			return AlterTableGetLockLevel(((AlterTableStmt *) statement)->cmds);
		case T_IndexStmt:
			return ((IndexStmt *) statement)->concurrent ? ShareUpdateExclusiveLock : ShareLock;
		case T_DropStmt:
			return ((DropStmt *) statement)->concurrent ? ShareUpdateExclusiveLock
														: AccessExclusiveLock;
		case T_RenameStmt:
			return ((RenameStmt *) statement)->renameType == OBJECT_INDEX ? ShareUpdateExclusiveLock
																		  : AccessExclusiveLock;
		case T_CommentStmt:
			switch (((CommentStmt *) statement)->objtype)
			{
				case OBJECT_TABCONSTRAINT:
				case OBJECT_TRIGGER:
				case OBJECT_POLICY:
				case OBJECT_RULE:
					return AccessShareLock;
				default:
					return ShareUpdateExclusiveLock;
			}
		case T_CreateTrigStmt:
		case T_AlterSeqStmt:
			return ShareRowExclusiveLock;
		case T_SelectStmt:
			return ((SelectStmt *) statement)->fromClause != NIL ? AccessShareLock : NoLock;
		case T_GrantStmt:
			return GRANT_LOCK;
		case T_CallStmt:
		case T_VariableSetStmt:
			return NoLock;
		default:
			return AccessExclusiveLock;
	}
}

static bool
IsConcurrent(Node *statement)
{
	return (IsA(statement, IndexStmt) && ((IndexStmt *) statement)->concurrent) ||
		   (IsA(statement, DropStmt) && ((DropStmt *) statement)->concurrent);
}

/* Add a step that locks this table, or none if the OID is invalid. */
Step *
PlanAddOn(MigrationPlan *plan, Oid relid, const char *reason, const char *sql)
{
	Step *step = palloc0(sizeof(Step));
	List *statements = SessionParse(sql, RAW_PARSE_DEFAULT);

	CHECK_FOR_INTERRUPTS();
	step->sql = pstrdup(sql);
	step->reason = pstrdup(reason);
	step->relid = relid;
	step->transactional = true;
	step->compound = list_length(statements) > 1;
	foreach_node(RawStmt, raw, statements)
	{
		LOCKMODE lock = StatementLock(raw->stmt);

		step->lock = Max(step->lock, lock);
		step->transactional &= !IsConcurrent(raw->stmt);
	}
	plan->steps = lappend(plan->steps, step);
	return step;
}

/* Add a step on the table. */
Step *
PlanAdd(MigrationPlan *plan, const char *reason, const char *sql)
{
	return PlanAddOn(plan,
					 plan->comparison->actual != NULL ? plan->comparison->table->relid : InvalidOid,
					 reason, sql);
}

/* Add a step on something other than a table: a view, index, sequence or type. */
Step *
PlanAddOther(MigrationPlan *plan, const char *reason, const char *sql)
{
	return PlanAddOn(plan, InvalidOid, reason, sql);
}

Step *
PlanAlter(MigrationPlan *plan, const char *reason, const char *commands)
{
	return PlanAdd(plan, reason,
				   psprintf("ALTER TABLE %s %s", plan->comparison->table->sql, commands));
}

/* The object is spelled as after COMMENT ON; a NULL description removes its comment. */
void
PlanComment(MigrationPlan *plan, const char *object, const char *description)
{
	PlanAddOther(plan, "set the description",
				 psprintf("COMMENT ON %s IS %s", object,
						  description != NULL ? quote_literal_cstr(description) : "NULL"));
}

/* Have the step remember the column's "using" or "from", in the same transaction. */
void
StepRemembers(MigrationPlan *plan, Step *step, const ColumnChange *change)
{
	if (!AppliedCanBeKept())
	{
		plan->forgets = true;
		return;
	}
	step->sql = psprintf("%s;\n%s", step->sql,
						 AppliedMarkSql(plan->comparison->table->sql,
										FieldCurrentName(change->final), change->requested));
	step->compound = true;
}

/* Note a lock that the server will take beside the table's, for migrate to take first. */
void
PlanLock(MigrationPlan *plan, Oid relid, LOCKMODE mode)
{
	foreach_oid(member, get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ? RelationFamily(relid)
																			: list_make1_oid(relid))
	{
		RelationLock *lock = palloc(sizeof(RelationLock));

		*lock = (RelationLock){member, mode};
		plan->neighbors = lappend(plan->neighbors, lock);
	}
}

/*
 * The server checks a foreign key with a query, as the owner.  Under forced row
 * security that would miss rows, and the key would be valid all the same.
 */
void
StepChecksForeignKey(MigrationPlan *plan, Step *step, Oid relid)
{
	foreach_oid(member, OidIsValid(relid) ? RelationFamily(relid) : NIL)
	{
		if (check_enable_rls(member, InvalidOid, true) != RLS_ENABLED ||
			!object_ownercheck(RelationRelationId, member, GetUserId()))
			continue;
		step->sql = psprintf(
			"ALTER TABLE %s NO FORCE ROW LEVEL SECURITY;\n%s;\nALTER TABLE %s FORCE ROW LEVEL SECURITY",
			RelationSql(member), step->sql, RelationSql(member));
		step->lock = AccessExclusiveLock;
		step->compound = true;
		PlanLock(plan, member, AccessExclusiveLock);
	}
}

/* Make one step of all from the given position on, so that they commit together. */
void
PlanMerge(MigrationPlan *plan, int first)
{
	List *statements = NIL;
	List *reasons = NIL;
	Step *merged;
	ListCell *cell;

	if (list_length(plan->steps) - first < 2)
		return;
	merged = list_nth(plan->steps, first);
	for_each_from(cell, plan->steps, first)
	{
		Step *step = lfirst(cell);

		Assert(step->transactional);
		statements = lappend(statements, step->sql);
		if (!StringsContain(reasons, step->reason))
			reasons = lappend(reasons, step->reason);
		merged->lock = Max(merged->lock, step->lock);
		merged->scan |= step->scan;
		merged->rewrite |= step->rewrite;
		merged->destructive |= step->destructive;
		merged->drops |= step->drops;
		merged->readsRows |= step->readsRows;
		if (OidIsValid(step->relid) && merged->relid != plan->comparison->table->relid)
			merged->relid = step->relid;
	}
	merged->sql = StringsJoin(statements, ";\n");
	merged->reason = StringsJoin(reasons, "; ");
	merged->compound = true;
	plan->steps = list_truncate(plan->steps, first + 1);
}

/* A scan reads the rows; a rewrite also makes the TOAST table and the indexes anew. */
static int64
Bytes(Oid relid, bool rewrite)
{
	int64 total = 0;

	foreach_oid(member, RelationFamily(relid))
	{
		Datum bytes;

		if (rewrite)
			bytes = DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(member));
		else
			bytes = DirectFunctionCall2(pg_relation_size, ObjectIdGetDatum(member),
										CStringGetTextDatum("main"));
		total += DatumGetInt64(bytes);
	}
	return total;
}

/* Finish each step's costs.  Without storage, nothing is scanned or rewritten. */
void
PlanMeasure(MigrationPlan *plan)
{
	foreach_ptr(Step, step, plan->steps)
	{
		if (!plan->hasRows &&
			(step->relid == plan->comparison->table->relid || !OidIsValid(step->relid)))
			step->scan = step->rewrite = false;
		step->scan |= step->rewrite;
		if (step->scan && OidIsValid(step->relid))
			step->bytes = Bytes(step->relid, step->rewrite);
	}
}

/* The reasons of the steps that need allow_drop. */
List *
PlanDrops(const MigrationPlan *plan)
{
	List *reasons = NIL;

	foreach_ptr(Step, step, plan->steps)
		if (step->drops)
			reasons = lappend(reasons, step->reason);
	return reasons;
}

/* As pg_locks spells it; NULL for none. */
const char *
StepLockName(const Step *step)
{
	return step->lock != NoLock ? GetLockmodeName(DEFAULT_LOCKMETHOD, step->lock) : NULL;
}
