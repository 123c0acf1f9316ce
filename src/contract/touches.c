/*
 * touches.c
 *		The objects that a DDL command touches, by the names under which a contract would know them.
 *
 * A part, such as an index or a policy, counts as its table.  The server tells an event trigger
 * what a command has created or altered, but only by its new name.  So the object access hook notes
 * the old names, and the objects that are dropped.
 *
 * The hook runs in the middle of anybody's command, where no error can be caught.  So it only reads
 * catalogs, and passes over what it does not find.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "tcop/deparse_utility.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "contract/touches.h"
#include "server/catalogs.h"

/* The columns of pg_event_trigger_ddl_commands that we read. */
#define COMMAND_CLASS 1
#define COMMAND_OBJECT 2
#define COMMAND_PART 3
#define COMMAND_ITSELF 9

static object_access_hook_type previousObjectAccess = NULL;

/* A watched command that is running.  Another event trigger may run one inside it. */
typedef struct Running
{
	SubTransactionId subtransaction;
	int firstTouch; /* the position in "touches" from which they are its own */
} Running;

/* The Running commands, the innermost last. */
static List *commands = NIL;

/*
 * When the statement of those commands began.  A command that drops the watcher gets no end event,
 * so it stays in the list; this time tells a later statement that the list is stale.
 */
static TimestampTz watchedStatement = 0;

/* The Touches of those commands, in the order of their subtransactions. */
static List *touches = NIL;
static MemoryContext touchContext = NULL;

/* Add the object, if it has a name of its own and is no table's part. */
static void
AddNamed(Oid classId, Oid objectId)
{
	HeapTuple object =
		SearchSysCacheCopy1(get_object_catcache_oid(classId), ObjectIdGetDatum(objectId));
	bool isSchema = classId == NamespaceRelationId;
	Touch *touch = palloc0(sizeof(Touch));
	HeapTuple schema = object;
	bool isnull;

	if (object != NULL && !isSchema)
	{
		int cache = get_object_catcache_oid(classId);

		touch->name = NameStr(*DatumGetName(
			SysCacheGetAttr(cache, object, get_object_attnum_name(classId), &isnull)));
		touch->owner = DatumGetObjectId(
			SysCacheGetAttr(cache, object, get_object_attnum_owner(classId), &isnull));
		schema = SearchSysCacheCopy1(
			NAMESPACEOID,
			SysCacheGetAttr(cache, object, get_object_attnum_namespace(classId), &isnull));
	}
	if (schema == NULL || IsReservedName(NameStr(((Form_pg_namespace) GETSTRUCT(schema))->nspname)))
		return;
	touch->schema = NameStr(((Form_pg_namespace) GETSTRUCT(schema))->nspname);
	touch->schemaOwner = ((Form_pg_namespace) GETSTRUCT(schema))->nspowner;
	touch->isRelation = classId == RelationRelationId;
	touch->subtransaction = GetCurrentSubTransactionId();
	touches = lappend(touches, touch);
}

/*
 * Add the object, and all that it is a part of.  A partition also counts by its own name.  For the
 * usual objects, the caches tell that more quickly than pg_depend does.
 */
static void
AddWithOwners(Oid classId, Oid objectId, List **seen)
{
	bool named = classId == RelationRelationId || classId == TypeRelationId ||
				 classId == ProcedureRelationId || classId == NamespaceRelationId;
	char relkind = (char) (classId == RelationRelationId ? get_rel_relkind(objectId) : '\0');
	bool isTable = relkind == RELKIND_RELATION || relkind == RELKIND_PARTITIONED_TABLE ||
				   relkind == RELKIND_FOREIGN_TABLE;
	ObjectAddress *address = CatalogsAddress(classId, objectId);

	if (relkind == RELKIND_TOASTVALUE || CatalogsListed(*seen, address))
		return;
	*seen = lappend(*seen, address);
	if (relkind == RELKIND_INDEX)
	{
		AddWithOwners(classId, IndexGetRelation(objectId, true), seen);
		return;
	}
	foreach_ptr(FormData_pg_depend, dependency,
				isTable && !get_rel_relispartition(objectId)
					? NIL
					: CatalogsDependencies(classId, objectId))
	{
		if (dependency->objsubid != 0 ||
			(dependency->deptype != DEPENDENCY_AUTO && dependency->deptype != DEPENDENCY_INTERNAL))
			continue;
		AddWithOwners(dependency->refclassid, dependency->refobjid, seen);
		named &= isTable || relkind == RELKIND_COMPOSITE_TYPE;
	}
	if (named)
		AddNamed(classId, objectId);
}

static void
Add(Oid classId, Oid objectId)
{
	MemoryContext previous = MemoryContextSwitchTo(touchContext);

	AddWithOwners(classId, objectId, &(List *){NIL});
	MemoryContextSwitchTo(previous);
}

/*
 * Is it an array or row type?  That is dropped or renamed only along with its element or relation.
 */
static bool
FollowsAnother(Oid classId, Oid objectId)
{
	return classId == TypeRelationId &&
		   (type_is_array(objectId) || OidIsValid(get_typ_typrelid(objectId)));
}

static bool
IsWatching(void)
{
	return commands != NIL && watchedStatement == GetCurrentStatementStartTimestamp();
}

/* Is an object dropped or altered, other than for the server's own ends, as in a rewrite? */
static bool
IsUsersChange(ObjectAccessType access, int subId, const void *arg)
{
	if (access == OAT_DROP)
		return !(((const ObjectAccessDrop *) arg)->dropflags & PERFORM_DELETION_INTERNAL);
	return access == OAT_POST_ALTER && subId == 0 &&
		   !((const ObjectAccessPostAlter *) arg)->is_internal;
}

/* After an ALTER, the catalog caches still have the old row. */
static void
OnObjectAccess(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	if (IsWatching() && IsUsersChange(access, subId, arg) && !FollowsAnother(classId, objectId))
		Add(classId == InheritsRelationId ? RelationRelationId : classId, objectId);
	if (previousObjectAccess != NULL)
		previousObjectAccess(access, classId, objectId, subId, arg);
}

static void
OnSubtransaction(SubXactEvent event, SubTransactionId own, SubTransactionId parent, void *arg)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && touches != NIL &&
		   ((Touch *) llast(touches))->subtransaction >= own)
		touches = list_delete_last(touches);
	while (event == SUBXACT_EVENT_ABORT_SUB && commands != NIL &&
		   ((Running *) llast(commands))->subtransaction >= own)
		commands = list_delete_last(commands);
}

static void
OnTransaction(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_ABORT)
		commands = NIL;
}

/* Forget the innermost command, which has ended, and its Touches. */
void
TouchesClose(void)
{
	if (commands == NIL)
		return;
	touches = list_truncate(touches, ((Running *) llast(commands))->firstTouch);
	commands = list_delete_last(commands);
}

/*
 * A command begins.  The hook is installed only now, so that it costs nothing without the watcher.
 */
void
TouchesBegin(void)
{
	MemoryContext previous;
	Running *command;

	if (touchContext == NULL)
	{
		touchContext =
			AllocSetContextCreate(TopMemoryContext, "reconcile touches", ALLOCSET_DEFAULT_SIZES);
		RegisterXactCallback(OnTransaction, NULL);
		RegisterSubXactCallback(OnSubtransaction, NULL);
		previousObjectAccess = object_access_hook;
		object_access_hook = OnObjectAccess;
	}
	if (!IsWatching())
	{
		commands = touches = NIL;
		MemoryContextReset(touchContext);
	}
	watchedStatement = GetCurrentStatementStartTimestamp();
	previous = MemoryContextSwitchTo(touchContext);
	command = palloc(sizeof(Running));
	*command = (Running){GetCurrentSubTransactionId(), list_length(touches)};
	commands = lappend(commands, command);
	MemoryContextSwitchTo(previous);
}

/* Add what names the object, or has it as a type, and so is printed differently when it changes. */
static void
AddUsers(Oid classId, Oid objectId, int subId)
{
	check_stack_depth();
	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(classId, objectId, subId != 0 ? subId : ANY_SUBOBJECT))
	{
		Add(dependent->classid, dependent->objid);
		if (dependent->classid == TypeRelationId)
			AddUsers(dependent->classid, dependent->objid, 0);
	}
}

static void
AddChanged(Oid classId, Oid objectId, int subId, bool renames)
{
	Oid table = classId == RelationRelationId ? IndexGetRelation(objectId, true) : InvalidOid;

	Add(classId, objectId);
	if (renames)
		AddUsers(classId, objectId, subId);
	if (classId != RelationRelationId)
		return;
	if (get_rel_relkind(objectId) == RELKIND_COMPOSITE_TYPE)
		AddUsers(TypeRelationId, get_rel_type_id(objectId), 0);
	table = OidIsValid(table) ? table : objectId;
	foreach_oid(child, has_subclass(table) ? find_all_inheritors(table, NoLock, NULL) : NIL)
		Add(classId, child);
}

static void
AddGranted(const InternalGrant *grant)
{
	ObjectType kind = grant->objtype;
	Oid classId = kind == OBJECT_TABLE || kind == OBJECT_SEQUENCE ? RelationRelationId
				  : kind == OBJECT_FUNCTION || kind == OBJECT_PROCEDURE || kind == OBJECT_ROUTINE
					  ? ProcedureRelationId
				  : kind == OBJECT_TYPE || kind == OBJECT_DOMAIN ? TypeRelationId
				  : kind == OBJECT_SCHEMA						 ? NamespaceRelationId
																 : InvalidOid;

	foreach_oid(object, OidIsValid(classId) ? grant->objects : NIL)
		Add(classId, object);
}

/*
 * The Touches of the command that is ending, which last until the next one begins.  The server's
 * function is called directly, since planning a query would cost more than many a command.
 */
List *
TouchesEnd(bool renames)
{
	ReturnSetInfo result = {T_ReturnSetInfo, CreateStandaloneExprContext(),
							.allowedModes = SFRM_Materialize};
	LOCAL_FCINFO(call, 0);
	FmgrInfo function;
	TupleTableSlot *slot;

	if (!IsWatching())
		return NIL;
	fmgr_info(F_PG_EVENT_TRIGGER_DDL_COMMANDS, &function);
	InitFunctionCallInfoData(*call, &function, 0, InvalidOid, NULL, (Node *) &result);
	FunctionCallInvoke(call);
	slot = MakeSingleTupleTableSlot(result.setDesc, &TTSOpsMinimalTuple);
	while (tuplestore_gettupleslot(result.setResult, true, false, slot))
	{
		const CollectedCommand *command;

		slot_getallattrs(slot);
		command = (CollectedCommand *) DatumGetPointer(slot->tts_values[COMMAND_ITSELF - 1]);
		if (command->type == SCT_Grant)
			AddGranted(command->d.grant.istmt);
		else if (!slot->tts_isnull[COMMAND_CLASS - 1])
			AddChanged(DatumGetObjectId(slot->tts_values[COMMAND_CLASS - 1]),
					   DatumGetObjectId(slot->tts_values[COMMAND_OBJECT - 1]),
					   DatumGetInt32(slot->tts_values[COMMAND_PART - 1]), renames);
	}
	ExecDropSingleTupleTableSlot(slot);
	tuplestore_end(result.setResult);
	return list_copy_tail(touches, ((Running *) llast(commands))->firstTouch);
}
