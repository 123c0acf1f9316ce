/*
 * affected.c
 *		Which objects a release must look at again, beside those that differ.
 *
 * A view that is as the blueprint says may still have to be rebuilt, or stop working, because of
 * what it reads.  So pg_depend is followed from all that changes.  Too many objects cost only
 * time: each is compared again in the rehearsal, and gets no step unless it needs one.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/dependents.h"
#include "migrate/objects/rebuild.h"
#include "release/affected.h"
#include "release/survey.h"
#include "schema/catalog_objects.h"
#include "server/catalogs.h"

static void ShakeDependents(Release *release, ReleaseItem *cause, Oid classId, Oid objectId,
							int subId);
static void Shake(Release *release, ReleaseItem *item);
static void ShakeColumns(Release *release, ReleaseItem *table, List *names, bool all);

/* The Item of the table, view or type that this part belongs to; NULL if there is none. */
ReleaseItem *
AffectedOwner(const Release *release, const ObjectAddress *part)
{
	Form_pg_constraint constraint;

	switch (part->classId)
	{
		case RelationRelationId:
			return ItemOwning(release, part->objectId);
		case AttrDefaultRelationId:
			return ItemOwning(release, GetAttrDefaultColumnAddress(part->objectId).objectId);
		case ConstraintRelationId:
			constraint = CatalogsConstraint(part->objectId);
			return OidIsValid(constraint->contypid)
					   ? ItemAt(release, TypeRelationId, constraint->contypid)
					   : ItemOwning(release, constraint->conrelid);
		case TriggerRelationId:
		case PolicyRelationId:
		case RewriteRelationId:
			return ItemOwning(release, RebuildRelationOf(part));
		default:
			return ItemAt(release, part->classId, part->objectId);
	}
}

static bool
IsDefinition(const ObjectAddress *object)
{
	return CatalogKindOf(object) == ENTRY_VIEW || object->classId == ProcedureRelationId;
}

/* Note that something depends on the cause, which changes. */
static void
Touch(Release *release, ReleaseItem *cause, const FormData_pg_depend *dependent)
{
	ObjectAddress *object = DependentObject(dependent);
	ReleaseItem *item;

	if (dependent->deptype != DEPENDENCY_NORMAL)
	{
		/* These are the row type and the array type, and a table's partitions and sequences. */
		if (dependent->classid == TypeRelationId ||
			(dependent->classid == RelationRelationId && cause->doomed &&
			 dependent->objid != dependent->refobjid))
			ShakeDependents(release, cause, dependent->classid, dependent->objid, ANY_SUBOBJECT);
		return;
	}
	item = IsDefinition(object) ? ItemOf(release, object) : AffectedOwner(release, object);
	if (item == NULL || item == cause || item->doomed ||
		(item->entry == NULL && !IsDefinition(object)))
		return;
	if (object->classId == ConstraintRelationId &&
		CatalogsConstraint(object->objectId)->contype == CONSTRAINT_FOREIGN)
		return;
	item->affected = true;
	if (IsDefinition(object))
		item->leansOn = list_append_unique_ptr(item->leansOn, cause);
	if (IsDefinition(object) || (EntryIsType(item->kind) && cause->kind != ENTRY_FUNCTION &&
								 object->classId != ConstraintRelationId))
		Shake(release, item);
	else if (object->classId == RelationRelationId && item->kind == ENTRY_TABLE &&
			 !OidIsValid(IndexGetRelation(object->objectId, true)))
		ShakeColumns(
			release, item,
			dependent->objsubid > 0
				? list_make1(get_attname(dependent->objid, (AttrNumber) dependent->objsubid, false))
				: NIL,
			false);
}

static void
ShakeDependents(Release *release, ReleaseItem *cause, Oid classId, Oid objectId, int subId)
{
	check_stack_depth();
	foreach_ptr(FormData_pg_depend, dependent, CatalogsDependents(classId, objectId, subId))
		Touch(release, cause, dependent);
}

/* Affect all that depends on the item's old object. */
static void
Shake(Release *release, ReleaseItem *item)
{
	bool known = item->shaken;

	item->shaken = true;
	if (known || !ItemExists(item))
		return;
	ShakeDependents(release, item, item->old.classId, item->old.objectId, ANY_SUBOBJECT);
	if (item->old.classId == TypeRelationId && OidIsValid(get_typ_typrelid(item->old.objectId)))
		ShakeDependents(release, item, RelationRelationId, get_typ_typrelid(item->old.objectId),
						ANY_SUBOBJECT);
}

/* Does the dependent change when its table gets or loses any column? */
static bool
ReadsEveryColumn(const Release *release, const FormData_pg_depend *dependent)
{
	const ObjectAddress *object = DependentObject(dependent);
	const ReleaseItem *item = ItemAt(release, object->classId, object->objectId);

	return dependent->classid == TypeRelationId ||
		   (item != NULL && (item->kind == ENTRY_TABLE || (IsDefinition(object) && !item->shaken &&
														   SurveyHasStar(release, item))));
}

/*
 * Affect what reads these columns of a table, or all of them, and what depends on its shape as a
 * whole.
 */
static void
ShakeColumns(Release *release, ReleaseItem *table, List *names, bool all)
{
	bool first = !table->shaken;
	List *fresh = NIL;

	foreach_ptr(char, name, names)
		if (!StringsContain(table->shakenColumns, name))
			fresh = lappend(fresh, name);
	table->shakenColumns = list_concat(table->shakenColumns, fresh);
	table->shaken = true;
	foreach_oid(member, first || all || fresh != NIL ? RelationFamily(table->old.objectId) : NIL)
		foreach_ptr(FormData_pg_depend, dependent,
					CatalogsDependents(RelationRelationId, member, ANY_SUBOBJECT))
			if (all || (first && ReadsEveryColumn(release, dependent)) ||
				(dependent->refobjsubid > 0 &&
				 StringsContain(fresh,
								get_attname(member, (AttrNumber) dependent->refobjsubid, false))))
				Touch(release, table, dependent);
}

static void
ShakePartitions(Release *release, ReleaseItem *table, const Comparison *comparison)
{
	foreach_oid(partition, comparison->extraPartitions)
		foreach_oid(member, RelationFamily(partition))
			ShakeDependents(release, table, RelationRelationId, member, ANY_SUBOBJECT);
	foreach_ptr(PartitionChange, change, comparison->partitions)
		ShakePartitions(release, table, change->own);
}

static void
ShakeTable(Release *release, ReleaseItem *table)
{
	List *changed = NIL;
	bool grows = false;

	foreach_ptr(ColumnChange, change, table->comparison->columns)
	{
		grows |= change->actual == NULL;
		if (change->actual != NULL &&
			(change->final == NULL || change->retyped || change->computed || change->fillsNulls ||
			 (change->expressionChanged && change->final->generatedSql != NULL)))
			changed = lappend(changed, change->actual->name);
	}
	if (grows || changed != NIL || table->renamedFields != NIL || table->unreadable != NULL ||
		table->options.strategy > STRATEGY_ALTER)
		ShakeColumns(release, table, changed,
					 table->unreadable != NULL || table->options.strategy > STRATEGY_ALTER);
	ShakePartitions(release, table, table->comparison);
}

/* Is the item created, or changed in a way that others could notice? */
static bool
Changes(const ReleaseItem *item)
{
	return !ItemExists(item) || item->doomed || item->redefined || item->replaced ||
		   item->unreadable != NULL;
}

/*
 * Mark the Items that are affected.  DifferencesFind has run.  Return whether there is anything to
 * do.
 */
bool
AffectedFind(Release *release)
{
	bool any = false;

	foreach_ptr(ReleaseItem, item, list_copy(release->items))
	{
		CHECK_FOR_INTERRUPTS();
		if (!item->comparison->required && item->renamedFields == NIL)
			continue;
		if (item->options.strategy < STRATEGY_ALTER)
		{
			if (item->unreadable != NULL)
				ItemThrow(release, item, item->unreadable);
			continue;
		}
		any = true;
		item->affected = !item->doomed;
		if (item->kind == ENTRY_TABLE && item->entry != NULL && ItemExists(item))
			ShakeTable(release, item);
		else if (item->kind > ENTRY_EXTENSION && Changes(item))
			Shake(release, item);
	}

	/* A late-binding view depends on nothing, but its columns follow those of its source. */
	foreach_ptr(ReleaseItem, item, any ? list_copy(release->items) : NIL)
	{
		foreach_ptr(ReleaseItem, source,
					item->entry != NULL && item->entry->source != NULL
						? ItemsNamed(release, strVal(llast(NameParse(item->entry->source))))
						: NIL)
		{
			item->affected |= source->shaken;
			if (source->shaken)
				Shake(release, item);
		}
	}
	foreach_ptr(ReleaseItem, item, release->items)
		item->affected &= item->options.strategy >= STRATEGY_ALTER;
	return any;
}
