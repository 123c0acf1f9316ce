/*
 * removal.c
 *		The steps that drop what a release has no more use for, and take down what is in its way.
 *
 * Everything is dropped by name, after what depends on it.  Most goes before the tables change.
 * But an old type or function that a table still uses lingers until that table has let go of it,
 * under another name if its own is needed.
 *
 * This works on the real catalog, in which only the renames have been rehearsed.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/dependents.h"
#include "migrate/objects/rebuild.h"
#include "release/affected.h"
#include "release/compare_item.h"
#include "release/order.h"
#include "release/removal.h"
#include "schema/catalog_objects.h"
#include "server/catalogs.h"
#include "server/rehearsal.h"

/* An object with all that the server drops together with it. */
typedef struct Unit
{
	List *members; /* ObjectAddresses; a view's rule counts as the view */
	List *users;   /* the FormData_pg_depend rows of what depends on one of them from outside */
} Unit;

static void
Collect(const Release *release, Unit *unit, Oid classId, Oid objectId)
{
	check_stack_depth();
	unit->members = lappend(unit->members, CatalogsAddress(classId, objectId));
	foreach_ptr(FormData_pg_depend, dependent, CatalogsDependents(classId, objectId, ANY_SUBOBJECT))
	{
		const ReleaseItem *item = ItemAt(release, dependent->classid, dependent->objid);

		/* A listed partition or sequence has been detached or untied by then. */
		if (dependent->deptype == DEPENDENCY_NORMAL)
			unit->users = lappend(unit->users, dependent);
		else if ((item == NULL || item->entry == NULL) &&
				 !CatalogsListed(unit->members,
								 CatalogsAddress(dependent->classid, dependent->objid)))
			Collect(release, unit, dependent->classid, dependent->objid);
	}
}

static Unit
UnitOf(const Release *release, const ObjectAddress *object)
{
	Unit unit = {NIL, NIL};
	List *users = NIL;

	Collect(release, &unit, object->classId, object->objectId);
	foreach_ptr(FormData_pg_depend, user, unit.users)
		if (!CatalogsListed(unit.members, CatalogsAddress(user->classid, user->objid)))
			users = lappend(users, user);
	unit.users = users;
	return unit;
}

static bool
IsAttached(const ObjectAddress *object)
{
	return object->classId == TriggerRelationId || object->classId == PolicyRelationId ||
		   object->classId == RewriteRelationId;
}

static bool
IsForeignKey(const ObjectAddress *object)
{
	return object->classId == ConstraintRelationId &&
		   CatalogsConstraint(object->objectId)->contype == CONSTRAINT_FOREIGN;
}

/* Can it be dropped and created again without losing anything? */
static bool
IsRebuildable(const ObjectAddress *object)
{
	return IsAttached(object) || object->classId == ProcedureRelationId ||
		   CatalogKindOf(object) == ENTRY_VIEW;
}

static bool
IsChild(const FormData_pg_depend *user)
{
	return user->classid == RelationRelationId && user->objsubid == 0 &&
		   CatalogKindOf(DependentObject(user)) == ENTRY_TABLE;
}

/*
 * Is the user a column's default that calls this function, whose body reads a relation?  That body
 * may be in a table's way.
 */
static bool
IsEarlyDefault(const ReleaseItem *item, const FormData_pg_depend *user)
{
	ObjectAddress column;

	if (item->kind != ENTRY_FUNCTION || user->classid != AttrDefaultRelationId)
		return false;
	column = GetAttrDefaultColumnAddress(user->objid);
	foreach_ptr(FormData_pg_depend, dependency,
				CatalogsDependencies(ProcedureRelationId, item->old.objectId))
		if (dependency->refclassid == RelationRelationId)
			return CatalogKindOf(CatalogsAddress(RelationRelationId, column.objectId)) ==
					   ENTRY_TABLE &&
				   get_attgenerated(column.objectId, (AttrNumber) column.objectSubId) == '\0';
	return false;
}

/* Must the item's old object stay until the tables have changed? */
bool
RemovalLingers(const Release *release, ReleaseItem *item)
{
	check_stack_depth();
	if (item->lingerKnown || item->kind == ENTRY_VIEW)
		return item->lingers;
	item->lingerKnown = true;
	item->lingers = item->readLate;
	foreach_ptr(FormData_pg_depend, user, UnitOf(release, &item->old).users)
	{
		const ObjectAddress *object = DependentObject(user);
		ReleaseItem *owner = AffectedOwner(release, object);

		if (ItemGoes(owner) && !IsAttached(object) && !IsForeignKey(object))
			item->lingers |= RemovalLingers(release, owner);
		else
			item->lingers |= !IsRebuildable(object) && !IsForeignKey(object) && !IsChild(user) &&
							 !IsEarlyDefault(item, user);
	}
	return item->lingers;
}

typedef struct Removal
{
	Release *release;
	bool late;
	StringMap *seen;
	List *underWay; /* the Items whose users are being removed */
} Removal;

static bool
IsSeen(const Removal *removal, const ObjectAddress *object)
{
	return StringMapGet(removal->seen, CatalogsKey(object->classId, object->objectId)) != NULL;
}

/* Mark the object; return whether it was marked already. */
static bool
Seen(const Removal *removal, const ObjectAddress *object)
{
	return StringMapAdd(removal->seen, CatalogsKey(object->classId, object->objectId),
						removal->release) != NULL;
}

static Subject *
SubjectOf(const Release *release, const ReleaseItem *item)
{
	Subject *subject = palloc0(sizeof(Subject));

	*subject = (Subject){release->plan, NULL,
						 psprintf("%s %s", item->doomed ? "drop" : "rebuild", ItemDescribe(item)),
						 .preview = release->options.preview};
	return subject;
}

NORETURN static void
RefuseUser(const ReleaseItem *item, const FormData_pg_depend *user)
{
	ItemRefuse(
		item, item->doomed ? "drop" : "replace", ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
		psprintf("%s depends on it",
				 getObjectDescription(&(ObjectAddress){user->classid, user->objid, user->objsubid},
									  false)),
		item->doomed
			? "Keep it in the blueprint, list it under \"unmanaged\", or let the blueprint manage what depends on it."
			: "Let the blueprint manage what depends on it, under the policy STRICT, or drop that first.");
}

/*
 * Does an index or constraint end this use of an old object?  It does if it is dropped, or made
 * anew by ALTER TYPE.
 */
static bool
ObjectLetsGo(const Alteration *alteration, const FormData_pg_depend *user)
{
	const TableObject *object = ObjectsFind(alteration, user->classid, user->objid);

	if (ObjectsDropped(alteration, user->classid, user->objid) ||
		(object != NULL && object->inherited))
		return true;
	if (IsForeignKey(DependentObject(user)))
		return false;
	foreach_ptr(ColumnWork, work,
				user->refclassid != ProcedureRelationId ? alteration->columns : NIL)
		foreach_ptr(FormData_pg_depend, dependent, work->dependents)
			if (dependent->classid == user->classid && dependent->objid == user->objid)
				return true;
	foreach_ptr(Alteration, partition, object == NULL ? alteration->partitions : NIL)
		if (partition->comparison->actual != NULL && ObjectLetsGo(partition, user))
			return true;
	return alteration->comparison->fromParents != NIL;
}

/* Does the release's change of a table or type that stays end this use of an old object? */
static bool
LetsGo(const ReleaseItem *owner, const FormData_pg_depend *user)
{
	const Alteration *alteration =
		owner != NULL && owner->migration != NULL ? owner->migration->alteration : NULL;
	ObjectAddress column = user->classid == AttrDefaultRelationId
							   ? GetAttrDefaultColumnAddress(user->objid)
							   : (ObjectAddress){user->classid, user->objid, user->objsubid};
	const ColumnWork *work;

	if (owner == NULL || owner->entry == NULL || !owner->affected)
		return false;
	if (owner->kind != ENTRY_TABLE || (owner->migration != NULL && owner->migration->replaces))
		return owner->comparison->strict;
	if (alteration == NULL)
		return owner->comparison->requested->followsParents;
	if (list_member_oid(owner->migration->plan->droppedPartitions,
						user->classid == ConstraintRelationId
							? CatalogsConstraint(user->objid)->conrelid
							: IndexGetRelation(user->objid, true)))
		return true;
	if (IsChild(user))
		return list_member_oid(owner->comparison->fittings.lostParents, user->refobjid);
	if (user->classid == ConstraintRelationId ||
		(user->classid == RelationRelationId && OidIsValid(IndexGetRelation(user->objid, true))))
		return ObjectLetsGo(alteration, user);
	if (column.objectSubId <= 0)
		return false;
	work = AlterationColumn(alteration,
							get_attname(column.objectId, (AttrNumber) column.objectSubId, false));
	return work == NULL || work->action != COLUMN_KEEP || work->change->expressionChanged ||
		   work->change->actual->stored->inherited;
}

static void Remove(Removal *removal, ReleaseItem *item);

static Section
SectionOf(const Removal *removal, const ReleaseItem *item)
{
	return ItemSection(removal->release, item, removal->late ? PHASE_REMOVE : PHASE_TAKE_DOWN);
}

/* Two objects that go depend on each other, so drop the part of one that closes the circle. */
static void
BreakCircle(const Removal *removal, const ReleaseItem *owner, const FormData_pg_depend *user)
{
	const ObjectAddress *part = DependentObject(user);
	Section section = SectionOf(removal, owner);
	char *reason = psprintf("drop %s", DependentDescribe(part));
	Form_pg_constraint constraint =
		part->classId == ConstraintRelationId ? CatalogsConstraint(part->objectId) : NULL;

	if (IsChild(user))
	{
		PlanAlter(section, TargetOf(user->objid),
				  psprintf("stop inheriting from %s", RelationSql(user->refobjid)),
				  CommandMake(COMMAND_NO_INHERIT, NULL, RelationSql(user->refobjid)));
		return;
	}
	if ((part->classId != TypeRelationId && Seen(removal, part)) ||
		(constraint != NULL && (OidIsValid(constraint->conparentid) || !constraint->conislocal)))
		return;
	if (constraint != NULL)
		StepLocks(
			PlanAlter(section,
					  OidIsValid(constraint->conrelid)
						  ? TargetOf(constraint->conrelid)
						  : TargetOfObject(TypeRelationId, constraint->contypid),
					  reason,
					  CommandMake(COMMAND_DROP_CONSTRAINT, NameStr(constraint->conname), NULL)),
			constraint->confrelid, AccessExclusiveLock);
	else if (part->classId == AttrDefaultRelationId)
	{
		ObjectAddress column = GetAttrDefaultColumnAddress(part->objectId);
		bool generated = get_attgenerated(column.objectId, (AttrNumber) column.objectSubId) != '\0';

		PlanAlter(section, TargetOnly(column.objectId), reason,
				  CommandMake(generated ? COMMAND_DROP_COLUMN : COMMAND_DROP_DEFAULT,
							  get_attname(column.objectId, (AttrNumber) column.objectSubId, false),
							  NULL));
	}
	else if (part->classId == TypeRelationId)
		PlanAlter(section, TargetOfObject(TypeRelationId, part->objectId), "drop the default",
				  CommandMake(COMMAND_DOMAIN_RULE, NULL, "DROP DEFAULT"));
	else if (OidIsValid(IndexGetRelation(part->objectId, true)) &&
			 !get_rel_relispartition(part->objectId))
		PlanAdd(section, STEP_DROP, TargetOf(part->objectId), reason, NULL);
}

/*
 * Take down a trigger, rule, policy or foreign key.  It is put back, unless its table goes for
 * good.
 */
static void
TakeDownAttached(Removal *removal, const ObjectAddress *object)
{
	Release *release = removal->release;
	Oid relid = RebuildRelationOf(object);
	ReleaseItem *owner = ItemOwning(release, relid);
	Form_pg_trigger trigger =
		object->classId == TriggerRelationId
			? (Form_pg_trigger) GETSTRUCT(CatalogsRow(TriggerRelationId, object->objectId))
			: NULL;

	/* A partition's trigger comes and goes with its table's. */
	if ((trigger != NULL && (trigger->tgisinternal || OidIsValid(trigger->tgparentid))) ||
		PlanDiscards(release->plan, object) || Seen(removal, object))
		return;
	owner = owner != NULL ? owner : ItemOf(release, CatalogsAddress(RelationRelationId, relid));
	RebuildTakeDownOne(SubjectOf(release, owner), SectionOf(removal, owner), object);
	if (!owner->doomed && !list_member_oid(release->plan->droppedPartitions, relid))
		release->takenDown = lappend(release->takenDown, unconstify(ObjectAddress *, object));
}

/* Get one user of the item's old object out of the way, or refuse. */
static void
RemoveUser(Removal *removal, ReleaseItem *item, const FormData_pg_depend *user, bool lingers)
{
	Release *release = removal->release;
	ObjectAddress *object = DependentObject(user);
	ReleaseItem *owner = AffectedOwner(release, object);

	if (IsForeignKey(object) && PlanDiscards(release->plan, object))
		return;
	if (ItemGoes(owner) && !IsAttached(object))
	{
		/*
		 * If a function is dropped before its user, the way to it has led through something that
		 * the user may need.
		 */
		if (list_member_ptr(removal->underWay, owner) ||
			(item->kind == ENTRY_FUNCTION && owner->kind != ENTRY_FUNCTION &&
			 owner->kind != ENTRY_VIEW && list_length(removal->underWay) > 1 && !owner->takenDown &&
			 !lingers))
			BreakCircle(removal, owner, user);
		else
			Remove(removal, owner);
	}
	else if (removal->late)
		return;
	else if (IsEarlyDefault(item, user) && LetsGo(owner, user))
		BreakCircle(removal, owner, user);
	else if (IsAttached(object))
		TakeDownAttached(removal, object);
	else if (IsRebuildable(object))
		Remove(removal, ItemOf(release, object));
	else if (user->classid == AttrDefaultRelationId && owner != NULL && owner->kind == ENTRY_VIEW &&
			 !lingers)
		Remove(removal, owner);
	else if ((!lingers && !IsChild(user)) || !LetsGo(owner, user))
		RefuseUser(item, user);
}

/*
 * Check that a view or function can be put back, and take down the triggers and rules that it has.
 */
static void
PrepareRebuild(Removal *removal, ReleaseItem *item, const Unit *unit)
{
	const Subject *subject = SubjectOf(removal->release, item);

	if (item->broken != NULL)
		ItemRefuse(item, "rebuild", ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				   psprintf("it would not work after this release: %s", item->broken->message),
				   "Add it to the blueprint with a new definition, or drop it first.");
	DependentRequireDroppable(subject, &item->old);
	ItemReadOldText(item);
	foreach_ptr(ObjectAddress, member, unit->members)
	{
		if (member->classId == StatisticExtRelationId)
			DependentRefuse(subject, member, "would be lost");
		else if (IsAttached(member) &&
				 DependentObject(&(FormData_pg_depend){member->classId, member->objectId})
						 ->classId == member->classId)
			TakeDownAttached(removal, member);
	}
}

static void
PlanDrop(const Removal *removal, ReleaseItem *item, const Unit *unit)
{
	Release *release = removal->release;
	bool stores =
		item->kind == ENTRY_TABLE || item->kind == ENTRY_SEQUENCE || item->kind <= ENTRY_EXTENSION;
	Step *step = PlanAdd(
		SectionOf(removal, item), STEP_DROP, TargetOfObject(item->old.classId, item->old.objectId),
		psprintf("%s %s%s",
				 item->doomed								? "drop"
				 : removal->late || EntryIsType(item->kind) ? "drop the old"
															: "take down",
				 ItemDescribe(item), item->kind == ENTRY_TABLE ? " with its rows" : ""),
		NULL);

	step->drops = step->destructive = stores;
	foreach_ptr(ObjectAddress, member, unit->members)
	{
		bool sequence = member->classId == RelationRelationId &&
						get_rel_relkind(member->objectId) == RELKIND_SEQUENCE;

		if (sequence && ItemNameMatches(release->blueprint->shared->unmanaged, item->schema,
										get_rel_name(member->objectId)))
			ItemRefuse(item, "drop", ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					   psprintf("this would drop the unmanaged sequence %s",
								RelationSql(member->objectId)),
					   "Untie it first, with ALTER SEQUENCE ... OWNED BY NONE.");
		if (sequence)
			StepLocks(step, member->objectId, AccessExclusiveLock);
		else if (IsForeignKey(member))
			StepLocks(step, CatalogsConstraint(member->objectId)->confrelid, AccessExclusiveLock);
		if (member->classId != RelationRelationId &&
			(IsAttached(member) || member->classId == ConstraintRelationId) && item->doomed)
			Seen(removal, member);
	}
	if (release->preflight && item->kind == ENTRY_TABLE)
		ItemAddFindings(release, item,
						PreflightCount(item->sql, "would be dropped", "t.*",
									   psprintf("%s t", RelationOwnRows(item->old.objectId))));
}

/*
 * Drop the item's old object after its users.  If it lingers, then at first only clear away the
 * users that can go.
 */
static void
Remove(Removal *removal, ReleaseItem *item)
{
	bool lingers = !removal->late && ItemGoes(item) && RemovalLingers(removal->release, item);
	Unit unit;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (item->takenDown || Seen(removal, &item->old))
		return;
	if (item->old.classId == RelationRelationId)
		LockRelationOid(item->old.objectId, AccessShareLock);
	unit = UnitOf(removal->release, &item->old);
	removal->underWay = lappend(removal->underWay, item);
	foreach_ptr(FormData_pg_depend, user, unit.users)
		RemoveUser(removal, item, user, lingers);
	removal->underWay = list_delete_last(removal->underWay);
	if (!item->doomed && !removal->late && !EntryIsType(item->kind))
		PrepareRebuild(removal, item, &unit);
	if (lingers)
		return;
	PlanDrop(removal, item, &unit);
	item->takenDown = true;
	if (!item->doomed && !removal->late)
		removal->release->takenDown = lappend(removal->release->takenDown, &item->old);
}

/* Add the steps that drop and take down before the tables change. */
void
RemovalPlanEarly(Release *release)
{
	Removal removal = {release, false, StringMapCreate(0)};

	foreach_ptr(ReleaseItem, item, OrderByName(release->items))
		if (ItemGoes(item) && item->kind > ENTRY_EXTENSION && item->kind != ENTRY_FUNCTION &&
			!EntryIsType(item->kind))
			Remove(&removal, item);
	foreach_ptr(ReleaseItem, item, OrderByName(release->items))
		if (ItemGoes(item) && item->kind > ENTRY_EXTENSION)
			Remove(&removal, item);
	foreach_ptr(ObjectAddress, object, release->plan->inTheWay)
	{
		if (object->classId == RelationRelationId || object->classId == ProcedureRelationId)
			Remove(&removal, ItemOf(release, object));
		else
			TakeDownAttached(&removal, object);
	}
}

/* An extension or schema goes last.  Refuse it if anything that stays needs it. */
static void
RemoveContainer(Removal *removal, ReleaseItem *item)
{
	Unit unit = UnitOf(removal->release, &item->old);

	if (Seen(removal, &item->old))
		return;
	foreach_ptr(ObjectAddress, member, unit.members)
		Seen(removal, member);
	foreach_ptr(FormData_pg_depend, user, unit.users)
		if (user->classid == ExtensionRelationId &&
			ItemGoes(ItemAt(removal->release, user->classid, user->objid)))
			RemoveContainer(removal, ItemAt(removal->release, user->classid, user->objid));
	foreach_ptr(FormData_pg_depend, user, unit.users)
	{
		const ObjectAddress *object = DependentObject(user);
		const ReleaseItem *owner = AffectedOwner(removal->release, object);

		/*
		 * The entries that stay were analyzed with the extension in place, so only a change can be
		 * assumed to let go of it.
		 */
		if (!ItemGoes(owner) && !IsSeen(removal, object) &&
			!(item->kind == ENTRY_SCHEMA
				  ? CatalogIsPart(object)
				  : owner != NULL && owner->entry != NULL && owner->comparison->required))
			RefuseUser(item, user);
	}
	unit.members = NIL;
	PlanDrop(removal, item, &unit);
}

/*
 * Add the steps for what lingers.  This changes names in the rehearsed catalog, so nothing may be
 * printed after it.
 */
void
RemovalPlanLate(Release *release)
{
	Removal removal = {release, true, StringMapCreate(0)};
	List *items = OrderByName(release->items);

	foreach_ptr(ReleaseItem, item, items)
	{
		if (!ItemGoes(item) || !item->lingers || (item->doomed && !ItemIsDisplaced(release, item)))
			continue;
		PlanAlter(ItemSection(release, item, PHASE_TAKE_DOWN),
				  TargetOfObject(item->old.classId, item->old.objectId),
				  psprintf("set aside the old %s", ItemDescribe(item)),
				  CommandMake(COMMAND_RENAME_TO, NULL, item->asideName));
		RehearsalRename(item->old.classId, item->old.objectId, item->asideName);
	}
	foreach_ptr(ReleaseItem, item, items)
		if (ItemGoes(item) && item->lingers)
			Remove(&removal, item);
	for (int kind = ENTRY_EXTENSION; kind >= ENTRY_SCHEMA; kind--)
		foreach_ptr(ReleaseItem, item, items)
			if (item->doomed && (int) item->kind == kind)
				RemoveContainer(&removal, item);
}
