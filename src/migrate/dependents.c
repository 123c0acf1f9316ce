/*
 * dependents.c
 *		Finding what stands in a change's way.
 *
 * Views, rules, triggers, row policies and incoming foreign keys can be
 * rebuilt.  Anything else is refused by name: nothing goes with CASCADE.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_seclabel.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "schema/catalog.h"
#include "server/catalogs.h"

static void VisitRelation(MigrationPlan *plan, Dependents *dependents, Oid relid);

static ObjectAddress *
AddressOf(Oid classId, Oid objectId)
{
	ObjectAddress *address = palloc(sizeof(ObjectAddress));

	ObjectAddressSet(*address, classId, objectId);
	return address;
}

/* A view stands for the rule that defines it. */
static ObjectAddress *
Owner(const FormData_pg_depend *dependent)
{
	if (dependent->classid == RewriteRelationId)
	{
		Form_pg_rewrite rule =
			(Form_pg_rewrite) GETSTRUCT(CatalogsRow(RewriteRelationId, dependent->objid));

		if (strcmp(NameStr(rule->rulename), ViewSelectRuleName) == 0)
			return AddressOf(RelationRelationId, rule->ev_class);
	}
	return AddressOf(dependent->classid, dependent->objid);
}

static char *
Describe(const ObjectAddress *address)
{
	return CatalogsDescribe(address->classId, address->objectId);
}

static void
Refuse(const MigrationPlan *plan, const ObjectAddress *address, const char *problem)
{
	PlanRefuse(plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
			   psprintf("%s %s", Describe(address), problem),
			   "Drop or change it first, in the same transaction.");
}

static bool
IsView(const ObjectAddress *address)
{
	char relkind;

	if (address->classId != RelationRelationId)
		return false;
	relkind = get_rel_relkind(address->objectId);
	return relkind == RELKIND_VIEW || relkind == RELKIND_MATVIEW;
}

/* Mark the object; return whether it was marked already. */
static bool
Seen(Dependents *dependents, ObjectAddress *address)
{
	foreach_ptr(ObjectAddress, other, dependents->seen)
		if (other->classId == address->classId && other->objectId == address->objectId)
			return true;
	dependents->seen = lappend(dependents->seen, address);
	return false;
}

/* Note an object to rebuild, after all that depends on it; return false if we cannot. */
static bool
Rebuild(MigrationPlan *plan, Dependents *dependents, ObjectAddress *address)
{
	if (address->classId == TriggerRelationId)
	{
		Form_pg_trigger trigger =
			(Form_pg_trigger) GETSTRUCT(CatalogsRow(TriggerRelationId, address->objectId));

		/* These come and go with their constraint, or with their parent's trigger. */
		if (trigger->tgisinternal || OidIsValid(trigger->tgparentid))
			return true;
	}
	else if (address->classId != PolicyRelationId && address->classId != RewriteRelationId &&
			 !IsView(address))
		return false;

	if (Seen(dependents, address))
		return true;
	if (IsView(address))
		VisitRelation(plan, dependents, address->objectId);
	dependents->objects = lappend(dependents->objects, address);
	return true;
}

static void
VisitRowType(MigrationPlan *plan, Dependents *dependents, Oid type, Oid relid)
{
	foreach_ptr(FormData_pg_depend, dependent, CatalogsDependents(TypeRelationId, type, 0))
	{
		if (dependent->classid == TypeRelationId && dependent->deptype == DEPENDENCY_INTERNAL)
			VisitRowType(plan, dependents, dependent->objid, relid);
		else if (!Rebuild(plan, dependents, Owner(dependent)))
			Refuse(plan, Owner(dependent),
				   psprintf("uses the row type of %s, which must be dropped", RelationSql(relid)));
	}
}

/* Is it a part of the relation that the one who creates it again takes care of? */
static bool
IsOwnPart(const MigrationPlan *plan, const FormData_pg_depend *dependent, Oid relid)
{
	switch (dependent->classid)
	{
		case AttrDefaultRelationId:
			return GetAttrDefaultColumnAddress(dependent->objid).objectId == relid;
		case ConstraintRelationId:
			return list_member_oid(plan->family, relid) &&
				   list_member_oid(plan->family, CatalogsConstraint(dependent->objid)->conrelid);
		case RelationRelationId:
			return dependent->deptype != DEPENDENCY_NORMAL;
		default:
			return false;
	}
}

/* All that dropping a table or view would take with it, or be stopped by. */
static void
VisitRelation(MigrationPlan *plan, Dependents *dependents, Oid relid)
{
	ObjectAddress *self = AddressOf(RelationRelationId, relid);

	check_stack_depth();
	if (OidIsValid(getExtensionOfObject(RelationRelationId, relid)))
		Refuse(plan, self, "must be dropped, but belongs to an extension");
	if (CatalogsScan(SecLabelRelationId, SecLabelObjectIndexId, Anum_pg_seclabel_objoid, relid) !=
		NIL)
		Refuse(plan, self, "must be dropped, but has a security label");
	if (isOtherTempNamespace(get_rel_namespace(relid)))
		Refuse(plan, self, "must be dropped, but belongs to another session");

	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(RelationRelationId, relid, ANY_SUBOBJECT))
	{
		CHECK_FOR_INTERRUPTS();
		if (dependent->classid == TypeRelationId && dependent->deptype == DEPENDENCY_INTERNAL)
			VisitRowType(plan, dependents, dependent->objid, relid);
		else if (!IsOwnPart(plan, dependent, relid) && !Rebuild(plan, dependents, Owner(dependent)))
			Refuse(plan, Owner(dependent),
				   psprintf("depends on %s, which must be dropped", RelationSql(relid)));
	}
}

void
DependentsOfTable(MigrationPlan *plan, Dependents *dependents)
{
	foreach_oid(member, plan->family)
	{
		/* A view depends on itself, through the rule that defines it. */
		Seen(dependents, AddressOf(RelationRelationId, member));
		VisitRelation(plan, dependents, member);
	}
	foreach_oid(partition, list_copy_tail(plan->family, 1))
		foreach_ptr(FormData_pg_depend, dependent,
					CatalogsDependents(RelationRelationId, partition, ANY_SUBOBJECT))
			if (IsView(Owner(dependent)))
				Refuse(
					plan, Owner(dependent),
					psprintf("reads partition %s, which would be dropped", RelationSql(partition)));
}

/* For a column that the table will lack once it is replaced. */
void
DependentsRefuseReaders(const MigrationPlan *plan, const Field *column)
{
	foreach_ptr(
		FormData_pg_depend, dependent,
		CatalogsDependents(RelationRelationId, plan->comparison->table->relid, column->attnum))
		if (!IsOwnPart(plan, dependent, plan->comparison->table->relid))
			Refuse(plan, Owner(dependent),
				   psprintf("depends on column \"%s\", which would be dropped", column->name));
}

static bool
SameColumns(List *a, List *b)
{
	foreach_ptr(char, name, a)
		if (!StringsContain(b, name))
			return false;
	return list_length(a) == list_length(b);
}

/* Will the table have a key over these columns, for a foreign key to refer to? */
bool
DependentsHaveKey(const Alteration *alteration, List *columns)
{
	List *definitions = NIL;
	List *keys = NIL;

	foreach_ptr(char, name, columns)
		keys = lappend(keys, pstrdup(quote_identifier(name)));
	foreach_ptr(ObjectWork, work, alteration->builds)
		definitions = lappend(definitions, work->definition);
	foreach_ptr(TableObject, object, alteration->comparison->actual->objects)
		if (OidIsValid(object->indexOid) && !object->invalid &&
			!ObjectsDropped(alteration, RelationRelationId, object->indexOid))
			definitions = lappend(
				definitions, DefinitionParse(alteration->comparison->before, object, TEXT_PRINTED));

	foreach_ptr(Definition, definition, definitions)
		if (DefinitionIdentifiesRows(definition) && SameColumns(keys, definition->keys))
			return true;
	return false;
}

/* A foreign key must let go of the index that it refers to, and finds another afterwards. */
static void
RebuildForeignKey(Alteration *alteration, Dependents *dependents, ObjectAddress *address)
{
	Form_pg_constraint form = CatalogsConstraint(address->objectId);

	if (form->contype != CONSTRAINT_FOREIGN || OidIsValid(form->conparentid) ||
		ObjectsDropped(alteration, ConstraintRelationId, form->oid) || Seen(dependents, address))
		return;
	if (!DependentsHaveKey(alteration, CatalogIndexColumns(form->conindid)))
		Refuse(alteration->plan, address,
			   psprintf("needs index %s, which would be dropped", RelationSql(form->conindid)));
	dependents->objects = lappend(dependents->objects, address);
}

/* Does the foreign key refer to a column that is retyped?  Then ALTER TYPE carries it over. */
static bool
RefersToRetyped(const Alteration *alteration, Oid constraint)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
		foreach_ptr(FormData_pg_depend, dependent,
					work->action == COLUMN_CONVERT ? work->dependents : NIL)
			if (dependent->classid == ConstraintRelationId && dependent->objid == constraint)
				return true;
	return false;
}

/* The index of a dependent that is one, or that is a key; otherwise InvalidOid. */
Oid
DependentIndex(const FormData_pg_depend *dependent)
{
	if (dependent->classid == ConstraintRelationId)
		return get_constraint_index(dependent->objid);
	return dependent->classid == RelationRelationId &&
				   OidIsValid(IndexGetRelation(dependent->objid, true))
			   ? dependent->objid
			   : InvalidOid;
}

/* What stands on an index or constraint that is dropped or, if retyped is set, that ALTER TYPE rebuilds. */
static void
VisitObject(Alteration *alteration, Dependents *dependents, const TableObject *object, bool retyped)
{
	List *rows = NIL;

	if (OidIsValid(object->constraintOid))
		rows = CatalogsDependents(ConstraintRelationId, object->constraintOid, 0);
	if (OidIsValid(object->indexOid))
		rows = list_concat(rows, CatalogsDependents(RelationRelationId, object->indexOid, 0));

	foreach_ptr(FormData_pg_depend, dependent, rows)
	{
		if (dependent->deptype != DEPENDENCY_NORMAL ||
			(retyped && dependent->classid == ConstraintRelationId &&
			 RefersToRetyped(alteration, dependent->objid)))
			continue;
		if (dependent->classid == ConstraintRelationId)
			RebuildForeignKey(alteration, dependents, Owner(dependent));
		else if (!Rebuild(alteration->plan, dependents, Owner(dependent)))
			Refuse(alteration->plan, Owner(dependent),
				   psprintf("depends on %s, which would be dropped",
							ObjectDescription(object->kind, object->name)));
	}
}

void
DependentsOfObject(Alteration *alteration, Dependents *dependents, const TableObject *object)
{
	VisitObject(alteration, dependents, object, false);
}

/*
 * A foreign key or a view may need an index without reading the retyped column,
 * as when the index only INCLUDEs it.  The server does not look for those.
 */
static void
VisitRebuiltIndex(Alteration *alteration, Dependents *dependents,
				  const FormData_pg_depend *dependent)
{
	TableObject object = {.kind = OBJECT_KIND_INDEX, .indexOid = DependentIndex(dependent)};

	if (!OidIsValid(object.indexOid))
		return;
	object.name = get_rel_name(object.indexOid);
	if (dependent->classid == ConstraintRelationId)
		object.constraintOid = dependent->objid;
	VisitObject(alteration, dependents, &object, true);
}

/* Would DROP COLUMN take it along without a word? */
static bool
GoesWithColumn(const FormData_pg_depend *dependent)
{
	if (dependent->classid == ConstraintRelationId)
	{
		Form_pg_constraint form = CatalogsConstraint(dependent->objid);

		return form->contype != CONSTRAINT_FOREIGN || dependent->deptype != DEPENDENCY_NORMAL;
	}
	return dependent->classid == RelationRelationId || dependent->classid == StatisticExtRelationId;
}

/* Are the planner's other parts in charge of it? */
static bool
IsPlanned(const Alteration *alteration, const FormData_pg_depend *dependent)
{
	if (dependent->classid == ConstraintRelationId &&
		CatalogsConstraint(dependent->objid)->contype == CONTYPE_NOT_NULL)
		return true;
	return dependent->classid == AttrDefaultRelationId ||
		   ObjectsDropped(alteration, dependent->classid, dependent->objid);
}

void
DependentsOfColumn(Alteration *alteration, Dependents *dependents, ColumnWork *work)
{
	MigrationPlan *plan = alteration->plan;

	foreach_ptr(FormData_pg_depend, dependent, work->dependents)
	{
		ObjectAddress *address = Owner(dependent);
		bool follows = GoesWithColumn(dependent);

		if (IsPlanned(alteration, dependent))
			continue;

		/* ALTER TYPE carries indexes, constraints, statistics and sequences over by itself. */
		if (work->action == COLUMN_CONVERT &&
			(follows || dependent->classid == ConstraintRelationId))
		{
			VisitRebuiltIndex(alteration, dependents, dependent);
			continue;
		}
		if (follows && (work->action == COLUMN_DROP ||
						(address->classId == RelationRelationId &&
						 get_rel_relkind(address->objectId) == RELKIND_SEQUENCE)))
		{
			if (!Seen(dependents, address))
				work->losses = lappend(work->losses, Describe(address));
		}
		else if (work->action == COLUMN_DROP)
			Refuse(
				plan, address,
				psprintf("depends on column \"%s\", which would be dropped", work->change->path));
		else if (!follows && address->classId == ConstraintRelationId)
			RebuildForeignKey(alteration, dependents, address);
		else if (!Rebuild(plan, dependents, address))
			Refuse(plan, address,
				   psprintf("depends on column \"%s\", which must change", work->change->path));
	}
}
