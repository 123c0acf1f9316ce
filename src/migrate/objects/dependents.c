/*
 * dependents.c
 *		Finding the objects that depend on a relation which is dropped and created again.
 *
 * Views, rules, triggers and row policies can be rebuilt.  Anything else is refused by
 * name: nothing goes with CASCADE.
 *
 * The subject's family is locked for reading, but its dependents are not locked here.  That
 * is safe because only copies of catalog rows are kept, and a plan runs only after it has
 * been made again under the locks of its steps.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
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
#include "migrate/objects/dependents.h"
#include "server/catalogs.h"

static void VisitRelation(const Subject *subject, Dependents *dependents, Oid relid);

/* The object on the dependent side of a pg_depend row; for a view's rule, the view itself. */
ObjectAddress *
DependentObject(const FormData_pg_depend *dependent)
{
	if (dependent->classid == RewriteRelationId)
	{
		Form_pg_rewrite rule =
			(Form_pg_rewrite) GETSTRUCT(CatalogsRow(RewriteRelationId, dependent->objid));

		if (strcmp(NameStr(rule->rulename), ViewSelectRuleName) == 0)
			return CatalogsAddress(RelationRelationId, rule->ev_class);
	}
	return CatalogsAddress(dependent->classid, dependent->objid);
}

char *
DependentDescribe(const ObjectAddress *address)
{
	return CatalogsDescribe(address->classId, address->objectId);
}

void
DependentRefuse(const Subject *subject, const ObjectAddress *address, const char *problem)
{
	SubjectRefuse(subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				  psprintf("%s %s", DependentDescribe(address), problem),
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
bool
DependentsSeen(Dependents *dependents, ObjectAddress *address)
{
	if (CatalogsListed(dependents->seen, address))
		return true;
	dependents->seen = lappend(dependents->seen, address);
	return false;
}

/*
 * Note an object to rebuild, after all that depends on it.  Return false if it is of a kind
 * that cannot be rebuilt; the caller then refuses.
 */
bool
DependentsAdd(const Subject *subject, Dependents *dependents, ObjectAddress *address)
{
	if (PlanDiscards(subject->plan, address))
		return true;
	/* A release finds the dependents of these objects itself, and can rebuild functions. */
	if (subject->plan->shared && (address->classId == ProcedureRelationId ||
								  CatalogsListed(subject->plan->rehearsed, address)))
	{
		if (!DependentsSeen(dependents, address))
			dependents->objects = lappend(dependents->objects, address);
		return true;
	}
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

	if (DependentsSeen(dependents, address))
		return true;
	if (IsView(address))
		VisitRelation(subject, dependents, address->objectId);
	dependents->objects = lappend(dependents->objects, address);
	return true;
}

/* Collect what uses a relation's row type, or the array of that type. */
static void
VisitRowType(const Subject *subject, Dependents *dependents, Oid type, Oid relid)
{
	foreach_ptr(FormData_pg_depend, dependent, CatalogsDependents(TypeRelationId, type, 0))
	{
		if (dependent->classid == TypeRelationId && dependent->deptype == DEPENDENCY_INTERNAL)
			VisitRowType(subject, dependents, dependent->objid, relid);
		else if (!DependentsAdd(subject, dependents, DependentObject(dependent)))
			DependentRefuse(
				subject, DependentObject(dependent),
				psprintf("uses the row type of %s, which must be dropped", RelationSql(relid)));
	}
}

/*
 * Is the dependent a part of the relation, such as a default, constraint or index?  The
 * code that creates the relation again takes care of those.
 */
static bool
IsOwnPart(const Subject *subject, const FormData_pg_depend *dependent, Oid relid)
{
	switch (dependent->classid)
	{
		case AttrDefaultRelationId:
			return GetAttrDefaultColumnAddress(dependent->objid).objectId == relid;
		case ConstraintRelationId:
			return list_member_oid(subject->family, relid) &&
				   list_member_oid(subject->family, CatalogsConstraint(dependent->objid)->conrelid);
		case RelationRelationId:
			return dependent->deptype != DEPENDENCY_NORMAL;
		default:
			return false;
	}
}

/* Refuse to drop an object that could not be created again as it is. */
void
DependentRequireDroppable(const Subject *subject, const ObjectAddress *object)
{
	if (OidIsValid(getExtensionOfObject(object->classId, object->objectId)))
		DependentRefuse(subject, object, "must be dropped, but belongs to an extension");
	if (CatalogsScan(SecLabelRelationId, SecLabelObjectIndexId, Anum_pg_seclabel_objoid,
					 object->objectId) != NIL)
		DependentRefuse(subject, object, "must be dropped, but has a security label");
	if (isOtherTempNamespace(CatalogsNamespace(object->classId, object->objectId)))
		DependentRefuse(subject, object, "must be dropped, but belongs to another session");
}

/* Collect all that dropping a table or view would take with it, or be stopped by. */
static void
VisitRelation(const Subject *subject, Dependents *dependents, Oid relid)
{
	check_stack_depth();
	DependentRequireDroppable(subject, CatalogsAddress(RelationRelationId, relid));

	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(RelationRelationId, relid, ANY_SUBOBJECT))
	{
		CHECK_FOR_INTERRUPTS();
		if (dependent->classid == TypeRelationId && dependent->deptype == DEPENDENCY_INTERNAL)
			VisitRowType(subject, dependents, dependent->objid, relid);
		else if (!IsOwnPart(subject, dependent, relid) &&
				 !DependentsAdd(subject, dependents, DependentObject(dependent)))
			DependentRefuse(subject, DependentObject(dependent),
							psprintf("depends on %s, which must be dropped", RelationSql(relid)));
	}
}

/* Collect the dependents of a subject that is replaced, and of its partitions. */
void
DependentsOfSubject(const Subject *subject, Dependents *dependents)
{
	foreach_oid(member, subject->family)
	{
		/* A view depends on itself, through the rule that defines it. */
		DependentsSeen(dependents, CatalogsAddress(RelationRelationId, member));
		VisitRelation(subject, dependents, member);
	}
	foreach_oid(partition, SubjectChildren(subject))
		foreach_ptr(FormData_pg_depend, dependent,
					CatalogsDependents(RelationRelationId, partition, ANY_SUBOBJECT))
			if (IsView(DependentObject(dependent)))
				DependentRefuse(
					subject, DependentObject(dependent),
					psprintf("reads partition %s, which would be dropped", RelationSql(partition)));
}

/* Refuse if a dependent reads this column, which the replaced table or view will lack. */
void
DependentsRefuseReaders(const Subject *subject, const Field *column)
{
	foreach_ptr(
		FormData_pg_depend, dependent,
		CatalogsDependents(RelationRelationId, subject->relation->relid, column->stored->attnum))
		if (!IsOwnPart(subject, dependent, subject->relation->relid) &&
			!PlanDiscards(subject->plan, DependentObject(dependent)) &&
			!CatalogsListed(subject->plan->rehearsed, DependentObject(dependent)))
			DependentRefuse(
				subject, DependentObject(dependent),
				psprintf("depends on column \"%s\", which would be dropped", column->name));
}

/* The index that the dependent is, or that it has as a key; otherwise InvalidOid. */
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
