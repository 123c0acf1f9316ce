/*
 * watch.c
 *		The watcher: event triggers that find the contracts which a DDL command touches.
 *
 * It runs after every command in the database, so it looks contracts up by a plain index scan, and
 * runs SQL only for a command that touches one.  Any fault of its own is only a warning.
 *
 * A contract counts only if its owner has the rights of the object's owner, or of its schema's.
 * Otherwise any role could learn of others' commands, or forbid them, by registering a blueprint.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "contract/coverage.h"
#include "contract/ddl_log.h"
#include "contract/enforce.h"
#include "contract/touches.h"
#include "contract/watch.h"
#include "server/author.h"
#include "server/query.h"
#include "server/strings.h"

/* Columns of contract_states. */
#define STATE_SCHEMA 1
#define STATE_TABLE 2
#define STATE_OWNER 3
#define STATE_SCOPE 9

static const char *const events[] = {"ddl_command_start", "ddl_command_end"};

/* A row of contract_states. */
typedef struct Watched
{
	ContractName name;
	char *owner;
	Jsonb *coverage; /* only a blueprint has one */
} Watched;

static char *
NameIn(Relation states, HeapTuple tuple, AttrNumber column)
{
	bool isnull;

	return pstrdup(
		NameStr(*DatumGetName(heap_getattr(tuple, column, RelationGetDescr(states), &isnull))));
}

/* The Watched with this name or, if the table is NULL, all in the schema. */
static List *
Lookup(Relation states, Snapshot snapshot, const char *schema, const char *table)
{
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;
	List *found = NIL;

	ScanKeyInit(&keys[0], STATE_SCHEMA, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum(schema));
	ScanKeyInit(&keys[1], STATE_TABLE, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum(table));
	scan = systable_beginscan(
		states, get_relname_relid("contract_states_pkey", RelationGetNamespace(states)), true,
		snapshot, table != NULL ? 2 : 1, keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Watched *watched = palloc(sizeof(Watched));
		bool isnull;
		Datum scope = heap_getattr(tuple, STATE_SCOPE, RelationGetDescr(states), &isnull);

		*watched = (Watched){ContractNameMake(schema, NameIn(states, tuple, STATE_TABLE)),
							 NameIn(states, tuple, STATE_OWNER),
							 isnull ? NULL : DatumGetJsonbPCopy(scope)};
		found = lappend(found, watched);
	}
	systable_endscan(scan);
	return found;
}

static bool
Covers(const Watched *watched, const Touch *touch)
{
	Oid owner = get_role_oid(watched->owner, true);

	return (watched->coverage == NULL ||
			CoverageHas(watched->coverage, touch->schema, touch->name)) &&
		   OidIsValid(owner) &&
		   ((OidIsValid(touch->owner) && has_privs_of_role(owner, touch->owner)) ||
			has_privs_of_role(owner, touch->schemaOwner));
}

/*
 * The Watched that the Touches concern, each once.  A change to a schema itself concerns the
 * contracts of its tables only if the command renames it.
 */
static List *
Concerned(Relation states, List *touches, bool renames)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	List *blueprints = Lookup(states, snapshot, "", NULL);
	StringMap *seen = StringMapCreate(0);
	const Touch *last = NULL;
	List *concerned = NIL;

	foreach_ptr(Touch, touch, touches)
	{
		List *candidates = blueprints;

		/* The parts of one table often come in a row, and need only one lookup. */
		if (last != NULL && last->owner == touch->owner && last->isRelation == touch->isRelation &&
			StringsSame(last->name, touch->name) && StringsSame(last->schema, touch->schema))
			continue;
		last = touch;
		if (touch->isRelation || (touch->name == NULL && renames))
			candidates =
				list_concat(Lookup(states, snapshot, touch->schema, touch->name), blueprints);
		foreach_ptr(Watched, watched, candidates)
			if (Covers(watched, touch) && StringMapAdd(seen, watched->name.sql, watched) == NULL)
				concerned = lappend(concerned, watched);
	}
	UnregisterSnapshot(snapshot);
	return concerned;
}

/*
 * A command with CONCURRENTLY has committed most of its work, so failing it would leave it half
 * done.
 */
static bool
IsConcurrent(const Node *command)
{
	if (IsA(command, AlterTableStmt))
	{
		const AlterTableCmd *first = linitial(((AlterTableStmt *) command)->cmds);

		return first->subtype == AT_DetachPartition && ((PartitionCmd *) first->def)->concurrent;
	}
	return (IsA(command, IndexStmt) && ((IndexStmt *) command)->concurrent) ||
		   (IsA(command, DropStmt) && ((DropStmt *) command)->concurrent);
}

/*
 * Does the session have the settings that every dump starts with?  A restore builds a table piece
 * by piece, each in a transaction of its own, so "enforce" must let it pass.
 */
static bool
HasDumpsSettings(void)
{
	return !check_function_bodies && !row_security && namespace_search_path[0] == '\0';
}

typedef struct Ending
{
	const EventTriggerData *event;
	List *concerned;
} Ending;

static bool
FindConcerned(void *arg)
{
	Ending *command = arg;
	const Node *statement = command->event->parsetree;
	bool renames = IsA(statement, RenameStmt) || IsA(statement, AlterObjectSchemaStmt);
	List *touches = TouchesEnd(renames);
	Relation states;
	Oid relid;

	/* These two fire event triggers, but change no definition. */
	if (touches == NIL || IsA(statement, RefreshMatViewStmt) || IsA(statement, ReindexStmt))
		return true;
	relid = get_relname_relid("contract_states", get_namespace_oid("reconcile", false));
	if (!OidIsValid(relid) || !ConditionalLockRelationOid(relid, AccessShareLock))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("reconcile.contract_states is locked or missing"));
	states = table_open(relid, NoLock);
	command->concerned = Concerned(states, touches, renames);
	table_close(states, AccessShareLock);
	return true;
}

static bool
LogCommand(void *arg)
{
	const Ending *command = arg;

	foreach_ptr(Watched, watched, command->concerned)
		DdlLogAdd(&watched->name, watched->owner, command->event);
	return true;
}

/* The work of both event triggers. */
void
WatchEvent(EventTriggerData *event)
{
	Ending command = {event};
	ErrorData *error;

	if (strcmp(event->event, "ddl_command_end") != 0)
	{
		TouchesBegin();
		return;
	}

	/* CREATE INDEX CONCURRENTLY has left no snapshot. */
	PushActiveSnapshot(GetTransactionSnapshot());
	error = ErrorCatch(FindConcerned, &command);
	TouchesClose();
	foreach_ptr(Watched, watched, command.concerned)
		if (commandAuthor != AUTHOR_MIGRATION && !IsConcurrent(event->parsetree) &&
			!HasDumpsSettings())
			EnforceAtCommit(&watched->name);
	if (command.concerned != NIL)
		error = ErrorCatch(LogCommand, &command);
	PopActiveSnapshot();
	ErrorRethrowCancel(error);
	if (error != NULL)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("the watcher has missed this command: %s", error->message),
				errhint("CALL reconcile.watch(false) turns it off."));
}

/*
 * Create or drop the event triggers.  They are no members of the extension, so that a dump has
 * them.
 */
void
WatchSwitch(bool enable)
{
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be superuser to turn the watcher on or off"),
				errhint("It consists of event triggers, which run for every role."));
	for (size_t i = 0; i < lengthof(events); i++)
	{
		const char *name = psprintf("reconcile_%s", events[i]);
		bool exists = OidIsValid(get_event_trigger_oid(name, true));

		if (enable && !exists)
			QueryRunCommands(
				psprintf("CREATE EVENT TRIGGER %s ON %s EXECUTE FUNCTION reconcile.note_ddl()",
						 name, events[i]));
		if (enable || exists)
			QueryRunCommands(psprintf(
				enable ? "ALTER EVENT TRIGGER %s ENABLE ALWAYS" : "DROP EVENT TRIGGER %s", name));
	}
}

/* Warn that registering this contract with "enforce" has no effect without the watcher. */
void
WatchWarnIfOff(const Contract *contract)
{
	if (!OidIsValid(get_event_trigger_oid("reconcile_ddl_command_end", true)))
		ereport(WARNING,
				errmsg("the contract of %s is not enforced while the watcher is off",
					   contract->name.sql),
				errhint("A superuser turns it on with CALL reconcile.watch()."));
}
