/*
 * step.c
 *		Making Steps, each with the locks that the server will take for it.
 *
 * The locks follow the server's rules, as in AlterTableGetLockLevel.  The tests of
 * predictions compare them with what pg_locks shows while the statement runs.
 *
 * Nothing is locked here but the children that RelationFamily locks for reading.  A step
 * keeps the pointers that it is given, so they must last as long as the plan.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "plan/step.h"
#include "server/catalogs.h"
#include "server/relation.h"
#include "server/strings.h"

/* A target by its qualified and quoted name, for an object that need not exist yet. */
Target
TargetNamed(ObjectType type, Oid relid, const char *sql)
{
	return (Target){.type = type, .relid = relid, .sql = sql};
}

/* The target for an existing table, view, index or sequence. */
Target
TargetOf(Oid relid)
{
	return TargetNamed(get_relkind_objtype(get_rel_relkind(relid)), relid, RelationSql(relid));
}

/*
 * The target for ALTER TABLE ONLY, which leaves out partitions and children.  The server
 * accepts that statement for a view too.
 */
Target
TargetOnly(Oid relid)
{
	Target target = TargetNamed(OBJECT_TABLE, relid, RelationSql(relid));

	target.only = true;
	return target;
}

/* The target for an existing relation, type, function, schema or extension. */
Target
TargetOfObject(Oid classId, Oid objectId)
{
	Target target = {.sql = CatalogsName(classId, objectId)};
	char kind;

	switch (classId)
	{
		case RelationRelationId:
			return TargetOf(objectId);
		case TypeRelationId:
			kind = get_typtype(objectId);
			target.type = kind == TYPTYPE_DOMAIN ? OBJECT_DOMAIN : OBJECT_TYPE;
			target.relid = get_typ_typrelid(objectId);
			target.plainType = kind != TYPTYPE_COMPOSITE;
			break;
		case ProcedureRelationId:
			/* GRANT has no keyword for an aggregate, but ROUTINE serves in every statement. */
			kind = get_func_prokind(objectId);
			target.type = kind == PROKIND_PROCEDURE	  ? OBJECT_PROCEDURE
						  : kind == PROKIND_AGGREGATE ? OBJECT_ROUTINE
													  : OBJECT_FUNCTION;
			break;
		default:
			target.type = classId == NamespaceRelationId ? OBJECT_SCHEMA : OBJECT_EXTENSION;
	}
	return target;
}

Target
TargetPart(Target whole, ObjectType type, const char *name)
{
	whole.partType = type;
	whole.part = name;
	return whole;
}

Command *
CommandMake(CommandKind kind, const char *name, const char *text)
{
	Command *command = palloc0(sizeof(Command));

	*command = (Command){kind, name, text, NULL};
	return command;
}

/* A command about a column.  It uses the column's current name, since renames come last. */
Command *
CommandOnField(CommandKind kind, const Field *field, const char *text)
{
	Command *command = CommandMake(kind, FieldCurrentName(field), text);

	command->field = field;
	return command;
}

/* Enable or disable a trigger or rule.  The firing is as in pg_trigger.tgenabled. */
Command *
CommandFiring(Target target, char firing)
{
	return CommandMake(target.partType == OBJECT_RULE ? COMMAND_FIRE_RULE : COMMAND_FIRE_TRIGGER,
					   target.part,
					   firing == TRIGGER_DISABLED			? "DISABLE"
					   : firing == TRIGGER_FIRES_ALWAYS		? "ENABLE ALWAYS"
					   : firing == TRIGGER_FIRES_ON_REPLICA ? "ENABLE REPLICA"
															: "ENABLE");
}

static LOCKMODE
CommandLock(const Command *command, const Target *target)
{
	switch (command->kind)
	{
		case COMMAND_SET_STATISTICS:
		case COMMAND_SET_COLUMN_OPTIONS:
		case COMMAND_VALIDATE_CONSTRAINT:
		case COMMAND_CLUSTER_ON:
		case COMMAND_ATTACH_PARTITION:
			return ShareUpdateExclusiveLock;
		case COMMAND_ADD_FOREIGN_KEY:
		case COMMAND_FIRE_TRIGGER:
		case COMMAND_SEQUENCE_OPTIONS:
		case COMMAND_OWNED_BY:
			return ShareRowExclusiveLock;
		case COMMAND_RENAME_TO:
			return target->type == OBJECT_INDEX ? ShareUpdateExclusiveLock : AccessExclusiveLock;
		default:
			return AccessExclusiveLock;
	}
}

/*
 * Does the target have a row in pg_class?  The server locks other objects too, but no reader waits
 * for those.
 */
bool
TargetIsRelation(const Target *target)
{
	switch (target->type)
	{
		case OBJECT_SCHEMA:
		case OBJECT_EXTENSION:
		case OBJECT_DOMAIN:
		case OBJECT_FUNCTION:
		case OBJECT_PROCEDURE:
		case OBJECT_ROUTINE:
			return false;
		default:
			return target->type != OBJECT_TYPE || !target->plainType;
	}
}

/* The lock that the server takes on the step's target. */
static LOCKMODE
TargetLock(const Step *step)
{
	const Target *target = &step->target;
	LOCKMODE lock = NoLock;

	if (!TargetIsRelation(target))
		return NoLock;
	switch (step->kind)
	{
		case STEP_ALTER:
			foreach_ptr(Command, command, step->commands)
				lock = Max(lock, CommandLock(command, target));
			return lock;
		case STEP_CREATE_INDEX:
			return ShareLock;
		case STEP_CREATE_INDEX_CONCURRENTLY:
		case STEP_DROP_CONCURRENTLY:
			return ShareUpdateExclusiveLock;
		case STEP_RESTORE:
			return target->partType == OBJECT_INDEX		? ShareLock
				   : target->partType == OBJECT_TRIGGER ? ShareRowExclusiveLock
														: AccessExclusiveLock;
		case STEP_COMMENT:
			return target->part == NULL || target->partType == OBJECT_COLUMN
					   ? ShareUpdateExclusiveLock
					   : AccessShareLock;
		case STEP_GRANT:
		case STEP_REVOKE:
		case STEP_REVOKE_ALL:
			return GRANT_LOCK;
		case STEP_BACKFILL:
			return RowExclusiveLock;
		case STEP_COPY_POSITION:
		case STEP_ADVANCE_SEQUENCE:
		case STEP_MARK_APPLIED:
		case STEP_COPY:
			return AccessShareLock;
		default:
			return AccessExclusiveLock;
	}
}

/* Make a step that is in no plan yet.  Its commands must be complete: they decide its lock. */
Step *
StepMake(StepKind kind, Target target, const char *reason, List *commands)
{
	Step *step = palloc0(sizeof(Step));

	Assert(kind != STEP_ALTER || commands != NIL);
	step->kind = kind;
	step->target = target;
	step->reason = reason;
	step->commands = commands;
	step->lock = TargetLock(step);
	return step;
}

/* Note a lock that the server takes for the step on another relation.  InvalidOid is ignored. */
void
StepLocks(Step *step, Oid relid, LOCKMODE mode)
{
	RelationLock *lock;

	if (!OidIsValid(relid))
		return;
	lock = palloc(sizeof(RelationLock));
	*lock = (RelationLock){relid, mode};
	step->locks = lappend(step->locks, lock);
}

/* Note that the step reads all rows of a relation; InvalidOid if the plan creates that. */
void
StepScans(Step *step, Oid relid)
{
	step->scan = true;
	step->reads = relid;
}

/*
 * Note that the step runs a query on this relation, as the check of a foreign key does at both
 * ends.
 *
 * Forced row security would hide rows from that query, even though the table's owner runs it:
 * a bad row would pass, or a good one find no match.  So the step lifts the forcing while it runs,
 * on each table that the user owns.  It does so even for a user who bypasses row security, since
 * another role may run the script.  No other session sees that, because the forcing is restored
 * in the same transaction, under ACCESS EXCLUSIVE.
 */
void
StepSeesAllRows(Step *step, Oid relid)
{
	/* The check of a foreign key reads partitions, but no other children. */
	bool family = StepReadsRows(step) || get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;

	foreach_oid(member, !OidIsValid(relid) ? NIL
						: family		   ? RelationFamily(relid)
										   : list_make1_oid(relid))
	{
		Form_pg_class form = CatalogsClass(member);

		if (!form->relrowsecurity || !form->relforcerowsecurity ||
			!object_ownercheck(RelationRelationId, member, GetUserId()) ||
			StringsContain(step->unforced, RelationSql(member)))
			continue;
		step->unforced = lappend(step->unforced, RelationSql(member));
		if (relid == step->target.relid)
			step->lock = AccessExclusiveLock;
		StepLocks(step, member, AccessExclusiveLock);
	}
}

/* Can the step run inside a transaction block? */
bool
StepIsTransactional(const Step *step)
{
	return step->kind != STEP_CREATE_INDEX_CONCURRENTLY && step->kind != STEP_DROP_CONCURRENTLY;
}

/* Is it a query that must see every committed row, whatever the transaction's snapshot? */
bool
StepReadsRows(const Step *step)
{
	return step->kind == STEP_ADVANCE_SEQUENCE || step->kind == STEP_BACKFILL;
}

/* Does the server lock the target's partitions and children too? */
bool
StepRecurses(const Step *step)
{
	if (step->target.only || step->kind == STEP_COMMENT || step->target.partType == OBJECT_POLICY ||
		step->alone)
		return false;
	foreach_ptr(Command, command, step->commands)
		if (command->kind != COMMAND_RENAME_TO && command->kind != COMMAND_ATTACH_PARTITION &&
			command->kind != COMMAND_DETACH_PARTITION &&
			(command->kind < COMMAND_REPLICA_IDENTITY ||
			 command->kind > COMMAND_NO_FORCE_ROW_SECURITY))
			return true;
	return step->commands == NIL;
}

bool
StepHasCommand(const Step *step, CommandKind kind)
{
	foreach_ptr(Command, command, step->commands)
		if (command->kind == kind)
			return true;
	return false;
}

/* Does online/rewrite.c run the step on its way to a swap? */
bool
StepPreparesSwap(const Step *step)
{
	return step->kind == STEP_COPY || step->phase == PHASE_GROUNDWORK;
}
