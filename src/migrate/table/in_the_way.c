/*
 * in_the_way.c
 *		Finding what stands on a column, index or key of a table that is altered.
 *
 * ALTER TABLE keeps a column's own indexes and constraints.  But it refuses to change what
 * a view, rule, trigger or row policy reads, or to drop a key that a foreign key needs.
 * Those dependents are collected here, for rebuild.c to drop and create again.
 *
 * The columns and objects have been decided, and the table's family is locked for reading.
 * Where a function takes "built", those are the ObjectWorks that will exist when the
 * dependents are put back.  In an online plan, that is not yet all of them.
 */
#include "postgres.h"

#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_statistic_ext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/table/in_the_way.h"
#include "schema/catalog.h"
#include "server/catalogs.h"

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
InTheWayHasKey(const Alteration *alteration, List *built, List *columns)
{
	List *definitions = NIL;
	List *keys = NIL;

	foreach_ptr(char, name, columns)
		keys = lappend(keys, pstrdup(quote_identifier(name)));
	foreach_ptr(ObjectWork, work, built)
		definitions = lappend(definitions, work->definition);
	foreach_ptr(TableObject, object, alteration->comparison->actual->objects)
		if (OidIsValid(object->indexOid) && !object->invalid &&
			(!ObjectsDropped(alteration, RelationRelationId, object->indexOid) ||
			 (list_member_ptr(alteration->outlasting, object) &&
			  !list_member_ptr(built, ObjectsReplacement(alteration, object)))))
			definitions = lappend(
				definitions, DefinitionParse(alteration->comparison->before, object, TEXT_PRINTED));

	foreach_ptr(Definition, definition, definitions)
		if (DefinitionIdentifiesRows(definition) && SameColumns(keys, definition->keys))
			return true;
	return false;
}

/*
 * Note a foreign key to rebuild, because the index that it refers to is dropped.  Refuse if
 * no other key over the same columns will be there for it.
 */
static void
RebuildForeignKey(const Alteration *alteration, List *built, Dependents *dependents,
				  ObjectAddress *address)
{
	Form_pg_constraint form = CatalogsConstraint(address->objectId);

	if (form->contype != CONSTRAINT_FOREIGN || OidIsValid(form->conparentid) ||
		ObjectsDropped(alteration, ConstraintRelationId, form->oid) ||
		DependentsSeen(dependents, address))
		return;
	if (!InTheWayHasKey(alteration, built, CatalogIndexColumns(form->conindid)))
		DependentRefuse(
			alteration->subject, address,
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

/*
 * Collect the dependents of an index or constraint that is dropped or, if retyped is set,
 * that ALTER TYPE rebuilds.
 */
static void
VisitObject(const Alteration *alteration, List *built, Dependents *dependents,
			const TableObject *object, bool retyped)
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
			RebuildForeignKey(alteration, built, dependents, DependentObject(dependent));
		else if (!DependentsAdd(alteration->subject, dependents, DependentObject(dependent)))
			DependentRefuse(alteration->subject, DependentObject(dependent),
							psprintf("depends on %s, which would be dropped",
									 ObjectDescription(object->kind, object->name)));
	}
}

/* Collect the dependents of an object that is dropped; refuse any that cannot be rebuilt. */
void
InTheWayOfObject(const Alteration *alteration, List *built, Dependents *dependents,
				 const TableObject *object)
{
	VisitObject(alteration, built, dependents, object, false);
}

/*
 * Collect the dependents of an index that ALTER TYPE rebuilds.  A foreign key or a view may
 * need the index without reading the retyped column, as when the index only INCLUDEs it.
 * The server does not look for those.
 */
static void
VisitRebuiltIndex(const Alteration *alteration, List *built, Dependents *dependents,
				  const FormData_pg_depend *dependent)
{
	TableObject object = {.kind = OBJECT_KIND_INDEX, .indexOid = DependentIndex(dependent)};

	if (!OidIsValid(object.indexOid))
		return;
	object.name = get_rel_name(object.indexOid);
	if (dependent->classid == ConstraintRelationId)
		object.constraintOid = dependent->objid;
	VisitObject(alteration, built, dependents, &object, true);
}

/* Would DROP COLUMN drop this dependent too, without asking for CASCADE? */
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

/* Do other steps deal with it: is it a NOT NULL, a default, or an object that is dropped? */
static bool
IsPlanned(const Alteration *alteration, const FormData_pg_depend *dependent)
{
	if (dependent->classid == ConstraintRelationId &&
		CatalogsConstraint(dependent->objid)->contype == CONTYPE_NOT_NULL)
		return true;
	return dependent->classid == AttrDefaultRelationId ||
		   ObjectsDroppedFirst(alteration, dependent->classid, dependent->objid);
}

/*
 * Collect the dependents of a column that changes, and refuse any that cannot be rebuilt.
 * What a dropped column takes with it is added to work->losses.
 */
void
InTheWayOfColumn(const Alteration *alteration, List *built, Dependents *dependents,
				 ColumnWork *work)
{
	const Subject *subject = alteration->subject;

	foreach_ptr(FormData_pg_depend, dependent, work->dependents)
	{
		ObjectAddress *address = DependentObject(dependent);
		bool follows = GoesWithColumn(dependent);

		if (IsPlanned(alteration, dependent) || PlanDiscards(subject->plan, address))
			continue;

		/* ALTER TYPE carries indexes, constraints, statistics and sequences over by itself. */
		if (work->action == COLUMN_CONVERT &&
			(follows || dependent->classid == ConstraintRelationId))
		{
			VisitRebuiltIndex(alteration, built, dependents, dependent);
			continue;
		}
		if (follows && (work->action == COLUMN_DROP ||
						(address->classId == RelationRelationId &&
						 get_rel_relkind(address->objectId) == RELKIND_SEQUENCE)))
		{
			if (!DependentsSeen(dependents, address))
				work->losses = lappend(work->losses, DependentDescribe(address));
		}
		else if (work->action == COLUMN_DROP && !CatalogsListed(subject->plan->rehearsed, address))
			DependentRefuse(
				subject, address,
				psprintf("depends on column \"%s\", which would be dropped", work->change->path));
		else if (!follows && address->classId == ConstraintRelationId)
			RebuildForeignKey(alteration, built, dependents, address);
		else if (!DependentsAdd(subject, dependents, address))
			DependentRefuse(
				subject, address,
				psprintf("depends on column \"%s\", which must change", work->change->path));
	}
}

/*
 * Collect the incoming foreign keys that ALTER TYPE would make anew.  It would check them against
 * the table, which is empty while the steps for a copy run.
 */
void
InTheWayOfCopy(const Alteration *alteration, Dependents *dependents)
{
	foreach_oid(key, alteration->carriedKeys)
	{
		ObjectAddress *address = CatalogsAddress(ConstraintRelationId, key);

		if (!list_member_oid(alteration->subject->family, CatalogsConstraint(key)->conrelid) &&
			!PlanDiscards(alteration->subject->plan, address) &&
			!DependentsSeen(dependents, address))
			dependents->objects = lappend(dependents->objects, address);
	}
}
