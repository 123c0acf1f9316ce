/*
 * table_steps.c
 *		The steps for a release's tables, by the planner for one table.
 *
 * Each table is planned as if it were alone, into the one plan.  Only the foreign keys between two
 * tables that both change are dealt with here, since neither table can tell what the other does.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "migrate/objects/rebuild.h"
#include "migrate/table/backfill.h"
#include "migrate/table/fitting_steps.h"
#include "migrate/table/object_steps.h"
#include "release/compare_item.h"
#include "release/order.h"
#include "release/removal.h"
#include "release/table_steps.h"
#include "schema/catalog.h"
#include "server/catalogs.h"

/* Note the names of the indexes that a table gives up, so that another table's may have them. */
static void
FreeNames(Release *release, const ReleaseItem *item)
{
	const Schema *requested = item->requested;
	List *kept = NIL;

	if (release->options.online ||
		(item->doomed ? RemovalLingers(release, unconstify(ReleaseItem *, item))
					  : item->options.policy != MIGRATION_STRICT))
		return;
	foreach_ptr(TableObject, object, item->doomed ? NIL : requested->objects)
	{
		/* An entry without a name may keep any. */
		if (object->name == NULL)
			return;
		kept = lappend(kept, NameFold(object->name));
	}
	foreach_ptr(TableObject, object,
				(item->doomed ? CatalogSchema(item->old.objectId) : item->shape->actual)->objects)
		if (OidIsValid(object->indexOid) &&
			(item->doomed || (requested->managesObjects[object->kind] &&
							  !StringsContain(kept, NameFold(object->name)) &&
							  !ItemNameMatches(requested->unmanaged, NULL, object->name))))
			StringMapAdd(release->neighbors.freedNames,
						 quote_qualified_identifier(item->schema, object->name), object);
}

/*
 * A partition that the blueprint lists as a table of its own is detached, and never dropped with
 * its table.
 */
static void
Detach(Release *release, const ReleaseItem *table, Oid partition)
{
	Step *step = PlanAlter(ItemSection(release, table, PHASE_TAKE_DOWN),
						   TargetOf(get_partition_parent(partition, true)),
						   psprintf("detach partition %s", RelationSql(partition)),
						   CommandMake(COMMAND_DETACH_PARTITION, NULL, RelationSql(partition)));

	StepLocks(step, partition, AccessExclusiveLock);
	StepLocks(step, get_default_partition_oid(step->target.relid), AccessExclusiveLock);
}

static bool
IsListed(const Release *release, Oid relid)
{
	const ReleaseItem *item = ItemAt(release, RelationRelationId, relid);

	return item != NULL && item->entry != NULL;
}

/* Detach the listed tables among the partitions, at any depth, of one that is dropped. */
static void
RescueFrom(Release *release, const ReleaseItem *table, Oid dropped)
{
	foreach_oid(child, find_inheritance_children(dropped, AccessShareLock))
	{
		if (!get_rel_relispartition(child))
			continue;
		if (IsListed(release, child))
			Detach(release, table, child);
		else if (ItemNameMatches(release->blueprint->shared->unmanaged,
								 get_namespace_name(get_rel_namespace(child)), get_rel_name(child)))
			ItemRefuse(table, "drop", ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					   psprintf("this would drop the unmanaged partition %s", RelationSql(child)),
					   "Detach the partition first.");
		else if (release->schemas != NIL &&
				 get_rel_namespace(child) != get_rel_namespace(dropped) &&
				 !StringsContain(release->schemas, get_namespace_name(get_rel_namespace(child))))
			ItemRefuse(table, "drop", ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					   psprintf("this would drop the partition %s, whose schema is not managed",
								RelationSql(child)),
					   "Detach or drop the partition first.");
		else
			RescueFrom(release, table, child);
	}
}

static void
RescuePartitions(Release *release, const ReleaseItem *table, Comparison *comparison)
{
	foreach_oid(partition, list_copy(comparison->extraPartitions))
	{
		if (!IsListed(release, partition))
		{
			RescueFrom(release, table, partition);
			continue;
		}
		comparison->extraPartitions = list_delete_oid(comparison->extraPartitions, partition);
		Detach(release, table, partition);
	}
	foreach_ptr(PartitionChange, change, comparison->partitions)
		RescuePartitions(release, table, change->own);
}

static void
CompareAgain(Release *release, ReleaseItem *item)
{
	if (item->kind == ENTRY_VIEW)
		ItemCompareViewParts(release, item, item->requested, item->fields);
	else
		ItemCompareTable(release, item, ItemBindTable(release, item, item->requested));
}

/* Does the table drop one of the key's columns, or else give it other values or another type? */
static bool
ChangesColumn(const ReleaseItem *table, HeapTuple key, bool referenced, bool dropping)
{
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(key);
	AttrNumber columns[2][INDEX_MAX_KEYS];
	int count;

	DeconstructFkConstraintRow(key, &count, columns[0], columns[1], NULL, NULL, NULL, NULL, NULL);
	for (int i = 0; table->affected && i < count; i++)
		foreach_ptr(ColumnChange, change, table->comparison->columns)
			if (change->actual != NULL &&
				strcmp(change->actual->name,
					   get_attname(referenced ? form->confrelid : form->conrelid,
								   columns[referenced][i], false)) == 0 &&
				(dropping ? change->final == NULL : change->retyped || change->computed))
				return true;
	return false;
}

/* What the table, or one of its partitions, is to do about a constraint; NULL if nothing. */
static ObjectDiff *
DiffOfKey(const Comparison *comparison, Oid key)
{
	foreach_ptr(ObjectDiff, diff, comparison->objects)
		if (diff->actual != NULL && diff->actual->constraintOid == key)
			return diff;
	foreach_ptr(PartitionChange, change, comparison->partitions)
		if (DiffOfKey(change->own, key) != NULL)
			return DiffOfKey(change->own, key);
	return NULL;
}

/*
 * Deal with a foreign key to a table that changes or goes.  If its own table drops it, that must
 * happen before either changes.  If both ends get new values, it could not hold in between, and is
 * put back afterwards.
 */
static void
PlanKey(Release *release, ReleaseItem *from, const ReleaseItem *to, HeapTuple key)
{
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(key);
	ObjectAddress *address = CatalogsAddress(ConstraintRelationId, form->oid);
	ObjectDiff *diff = from->affected ? DiffOfKey(from->comparison, form->oid) : NULL;
	bool bothChange = ChangesColumn(from, key, false, false) && ChangesColumn(to, key, true, false);
	Subject *subject =
		SubjectCreate(release->plan, ItemRelation(release, from, from->old.objectId), "migrate");

	subject->preview = release->options.preview;
	if (diff != NULL && diff->requested != NULL && diff->definition != NULL)
		diff->redefined |= bothChange;
	if (from->doomed ? RemovalLingers(release, from)
					 : (diff != NULL && (diff->requested == NULL || diff->redefined)) ||
						   ChangesColumn(from, key, false, true))
		ObjectPlanDrop(ItemSection(release, from, PHASE_TAKE_DOWN),
					   &(TableObject){OBJECT_KIND_CONSTRAINT, NameStr(form->conname),
									  .relid = form->conrelid, .constraintOid = form->oid,
									  .contype = CONSTRAINT_FOREIGN},
					   false);
	else if (bothChange)
	{
		RebuildTakeDownOne(subject, ItemSection(release, from, PHASE_TAKE_DOWN), address);
		RebuildPutBackOne(subject, ItemSection(release, from, PHASE_FOREIGN_KEYS), NULL, address);
	}
	else if (!from->doomed || to->doomed)
		return;
	PlanDiscard(release->plan, ConstraintRelationId, form->oid);
}

static void
PlanKeysTo(Release *release, const ReleaseItem *to)
{
	foreach_oid(member, RelationFamily(to->old.objectId))
	{
		foreach_ptr(FormData_pg_depend, dependent,
					CatalogsDependents(RelationRelationId, member, ANY_SUBOBJECT))
		{
			HeapTuple key = dependent->classid == ConstraintRelationId &&
									dependent->deptype == DEPENDENCY_NORMAL
								? CatalogsRow(ConstraintRelationId, dependent->objid)
								: NULL;
			Form_pg_constraint form = key != NULL ? (Form_pg_constraint) GETSTRUCT(key) : NULL;
			ReleaseItem *from = form != NULL && form->contype == CONSTRAINT_FOREIGN &&
										!OidIsValid(form->conparentid)
									? ItemOwning(release, form->conrelid)
									: NULL;

			if (from != NULL && from != to && (from->affected || from->doomed) &&
				!PlanDiscards(release->plan, CatalogsAddress(ConstraintRelationId, form->oid)))
				PlanKey(release, from, to, key);
		}
	}
}

/*
 * A new table's default may call a function that needs the table.  Such defaults are set
 * afterwards.
 */
static void
PostponeDefaults(Release *release, const ReleaseItem *item, const Step *create)
{
	foreach_ptr(Command, command, create->commands)
	{
		Field *bare = FieldCopy(command->field);

		if (bare->defaultSql == NULL)
			continue;
		PlanAlter(ItemSection(release, item, PHASE_BACKFILL), create->target,
				  psprintf("set the default of column %s", bare->name),
				  CommandOnField(COMMAND_SET_DEFAULT, bare, bare->defaultSql));
		bare->defaultSql = NULL;
		command->field = bare;
	}
}

/* A column that stops being a serial leaves its sequence behind, which is then extra. */
static void
DropLeftSequences(Release *release, const ReleaseItem *item)
{
	foreach_ptr(ColumnChange, change,
				item->comparison->strict && BlueprintManages(release->blueprint, ENTRY_SEQUENCE)
					? item->comparison->columns
					: NIL)
	{
		Oid sequence = FieldValueSource(change->actual) == SOURCE_SERIAL
						   ? change->actual->stored->sequenceOid
						   : InvalidOid;
		Step *step;

		if (!OidIsValid(sequence) || change->final == NULL ||
			FieldValueSource(change->final) == SOURCE_SERIAL ||
			FieldValueSource(change->final) == SOURCE_IDENTITY ||
			StringMapGet(release->named, get_rel_name(sequence)) != NULL ||
			ItemAt(release, RelationRelationId, sequence) != NULL ||
			list_length(CatalogsDependents(RelationRelationId, sequence, 0)) >
				list_length(RelationFamily(item->old.objectId)))
			continue;
		step = PlanAdd(ItemSection(release, item, PHASE_REMOVE), STEP_DROP, TargetOf(sequence),
					   psprintf("drop sequence %s", RelationSql(sequence)), NULL);
		step->drops = step->destructive = true;
	}
}

static bool
Lists(const ReleaseItem *item, const char *column)
{
	const Schema *parts = item != NULL && item->entry != NULL ? item->entry->parts : NULL;

	return parts != NULL &&
		   FieldIndexFind(FieldIndexCreate(parts->fields, parts->caseSensitive), column) != NULL;
}

static bool
ChildLists(const Release *release, Oid relid, const char *column)
{
	foreach_oid(child, list_copy_tail(RelationFamily(relid), 1))
		if (Lists(ItemAt(release, RelationRelationId, child), column))
			return true;
	return false;
}

/*
 * Dropping a parent's column would take it out of its children too, with their values.  If a child
 * lists it, the step leaves the children out, and those that do not list it drop it afterwards.
 */
static void
SpareChildren(Release *release, Step *drop)
{
	Oid relid = drop->target.relid;
	const char *column = ((Command *) linitial(drop->commands))->name;

	drop->target.only =
		get_rel_relkind(relid) == RELKIND_RELATION && ChildLists(release, relid, column);
	foreach_oid(child, drop->target.only ? find_inheritance_children(relid, AccessShareLock) : NIL)
	{
		const ReleaseItem *item = ItemAt(release, RelationRelationId, child);
		Form_pg_attribute form =
			(Form_pg_attribute) GETSTRUCT(CatalogsColumn(child, get_attnum(child, column)));
		Step *own;

		StepLocks(drop, child, AccessExclusiveLock);
		if (form->attislocal || form->attinhcount > 1 || ItemGoes(item) || Lists(item, column))
			continue;
		own = PlanAlter((Section){release->plan, drop->task, drop->phase, release->plan->coreBatch},
						TargetOf(child), drop->reason, linitial(drop->commands));
		own->destructive = true;
		SpareChildren(release, own);
	}
}

/*
 * Labels are renamed before any row is read.  An expression that compares a value's text with a
 * former label would never find it, and say nothing.
 */
static void
RefuseFormerLabels(const Release *release, const ReleaseItem *table, const ColumnChange *change,
				   const char *expression)
{
	foreach_ptr(ReleaseItem, type, expression != NULL ? release->items : NIL)
		foreach_ptr(RenamedLabel, renamed, type->renamedLabels)
			if (!StringsContain(type->entry->labels, renamed->former) &&
				strstr(expression, quote_literal_cstr(renamed->former)) != NULL)
				ItemRefuse(
					table, "migrate", ERRCODE_INVALID_PARAMETER_VALUE,
					psprintf(
						"the expression for column \"%s\" has '%s', a label of %s that is renamed before it runs",
						change->path, renamed->former, type->sql),
					psprintf(
						"Write '%s'. If the text is no label, rename the label in a release of its own.",
						renamed->label));
}

static void
PlanTable(Release *release, ReleaseItem *item)
{
	int first = list_length(release->plan->steps);

	if (!release->options.preview)
		RelationRequireOwner(item->old.objectId);
	foreach_ptr(ColumnChange, change, ItemExists(item) ? item->comparison->columns : NIL)
	{
		if (change->computed || change->fillsNulls)
			RefuseFormerLabels(release, item, change, change->requested->usingSql);
		if (BackfillIsDue(change))
			RefuseFormerLabels(release, item, change, change->requested->backfillSql);
	}
	item->migration = StrategyPlan(release->plan, item->comparison, &item->options);
	foreach_ptr(Step, step, list_copy_tail(release->plan->steps, first))
	{
		if (step->kind == STEP_CREATE_TABLE && item->waits)
			PostponeDefaults(release, item, step);
		else if (step->kind == STEP_ALTER && step->drops &&
				 ((Command *) linitial(step->commands))->kind == COMMAND_DROP_COLUMN)
			SpareChildren(release, step);
	}
	if (item->migration->alteration != NULL)
		DropLeftSequences(release, item);
	foreach_ptr(ColumnWork, work,
				item->migration->alteration != NULL && item->renamedFields != NIL
					? item->migration->alteration->columns
					: NIL)
		if (work->readsWholeRow)
			ItemRefuse(
				item, "migrate", ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf(
					"the \"using\" of column \"%s\" reads the whole row, whose columns are renamed before it runs",
					work->change->path),
				"Name the columns that it needs.");
	if (release->preflight)
		ItemAddFindings(release, item, Preflight(item->migration));
}

/*
 * Add the steps for the tables, and compare the parts of the views.  FutureRehearse has run, and
 * is not rolled back yet.
 */
void
TableStepsPlan(Release *release)
{
	List *existing = NIL;

	foreach_ptr(ReleaseItem, item, OrderByName(release->items))
		if (item->kind == ENTRY_TABLE && ItemExists(item) && (item->affected || item->doomed))
			existing = lappend(existing, item);
	foreach_ptr(ReleaseItem, item, existing)
		FreeNames(release, item);
	foreach_ptr(ReleaseItem, item, release->order)
		if (item->requested != NULL)
			ItemRead(release, item, CompareAgain);
	foreach_ptr(ReleaseItem, item, existing)
	{
		if (item->doomed)
			RescueFrom(release, item, item->old.objectId);
		else
			RescuePartitions(release, item, item->comparison);
		PlanKeysTo(release, item);
	}

	/*
	 * One table's policy may read another, so all that go are known before any table looks for
	 * what is in its way.
	 */
	foreach_ptr(ReleaseItem, item, release->order)
		if (item->requested != NULL)
			FittingsPlanDrops(item->comparison, ItemSection(release, item, PHASE_TAKE_DOWN));
	foreach_ptr(ReleaseItem, item, release->order)
		if (item->kind == ENTRY_TABLE)
			ItemRun(release, item, PlanTable);
}
