/*
 * composites.c
 *		The steps that create and alter the composite types of a table's columns.
 *
 * A composite type is shared by every column that has it, so a change that would take
 * values out of another table is refused.
 *
 * The Comparison has listed the new types and the changes of attributes.  Only the
 * subject's family is locked, for reading; the other users of a type are found through
 * pg_depend.
 */
#include "postgres.h"

#include "catalog/pg_depend.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/composites.h"
#include "server/catalogs.h"

/* Is this a child's copy of one of the subject's columns? */
static bool
IsInherited(const Subject *subject, Oid relid, int attnum)
{
	Oid table = subject->relation->relid;

	return relid != table && list_member_oid(subject->family, relid) &&
		   get_attnum(table, get_attname(relid, (AttrNumber) attnum, false)) != InvalidAttrNumber;
}

/*
 * The columns, as "table.column", that store values of the type, also inside other types.
 * A child's copy of a column of the subject is left out.
 */
List *
CompositesStoredIn(const Subject *subject, Oid type)
{
	List *columns = NIL;

	check_stack_depth();
	foreach_ptr(FormData_pg_depend, dependent, CatalogsDependents(TypeRelationId, type, 0))
	{
		Oid relid = dependent->objid;

		if (dependent->classid == TypeRelationId)
			columns = list_concat(columns, CompositesStoredIn(subject, dependent->objid));
		else if (dependent->classid != RelationRelationId || dependent->objsubid <= 0)
			continue;
		else if (get_rel_relkind(relid) == RELKIND_COMPOSITE_TYPE)
			columns = list_concat(columns, CompositesStoredIn(subject, get_rel_type_id(relid)));
		else if (get_rel_relkind(relid) != RELKIND_VIEW &&
				 !IsInherited(subject, relid, dependent->objsubid) &&
				 get_rel_relkind(relid) != RELKIND_INDEX)
			columns = lappend(columns, psprintf("%s.%s", RelationSql(relid),
												get_attname(relid, dependent->objsubid, false)));
	}
	return columns;
}

/*
 * The target for a composite type.  The runner locks before the server checks any
 * privilege, so the target has an OID to lock only if the user owns the type.
 */
static Target
TypeTarget(const DataType *type)
{
	bool owned =
		!TypeIsUncreated(type) && object_ownercheck(TypeRelationId, type->sql.oid, GetUserId());

	return TargetNamed(OBJECT_TYPE, owned ? get_typ_typrelid(type->sql.oid) : InvalidOid,
					   type->name);
}

static void
PlanDescription(Section section, const DataType *type, const char *name, const char *description)
{
	PlanComment(section, TargetPart(TypeTarget(type), OBJECT_COLUMN, name), description);
}

static void
PlanNewType(Section section, const DataType *type)
{
	List *attributes = NIL;

	foreach_ptr(Field, field, type->fields)
		attributes = lappend(attributes, CommandOnField(COMMAND_ADD_ATTRIBUTE, field, NULL));
	PlanAddStep(section, StepMake(STEP_CREATE_TYPE, TypeTarget(type),
								  psprintf("create type %s", type->name), attributes));
	foreach_ptr(Field, field, type->fields)
		if (field->description != NULL)
			PlanDescription(section, type, field->name, field->description);
}

/*
 * Dropping an attribute takes its values out of every column of the type.  So refuse if any
 * column but the one at hand has the type, or if anything reads the attribute.
 */
static void
CheckDrop(const Subject *subject, const Comparison *comparison, const AttributeChange *attribute)
{
	const DataType *type = attribute->composite;
	const FieldDiff *diff = attribute->diff;
	List *columns = CompositesStoredIn(subject, type->sql.oid);
	List *own = NIL;

	foreach_ptr(ColumnChange, change, comparison->columns)
		if ((change->actual != NULL || subject->replaced) &&
			strncmp(diff->path, psprintf("%s.", change->path), strlen(change->path) + 1) == 0)
			own = lappend(own, psprintf("%s.%s", subject->relation->sql,
										FieldCurrentName(change->actual != NULL ? change->actual
																				: change->final)));
	if (list_length(columns) > 1 || (columns != NIL && !StringsContain(own, linitial(columns))))
		SubjectRefuse(subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					  psprintf("dropping \"%s\" from type %s would take it out of %s", diff->path,
							   type->name, StringsJoin(columns, ", ")),
					  "Give the struct a new name, so that the column gets a type of its own.");
	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(RelationRelationId, get_typ_typrelid(type->sql.oid),
								   diff->actual->stored->attnum))
		SubjectRefuse(subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					  psprintf("%s reads \"%s\", which would be dropped",
							   CatalogsDescribe(dependent->classid, dependent->objid), diff->path),
					  "Keep the field, or drop what reads it first.");
}

static void
CheckAttribute(const Subject *subject, const AttributeChange *attribute)
{
	const DataType *type = attribute->composite;
	const char *change = attribute->change;

	if (get_rel_relkind(get_typ_typrelid(type->sql.oid)) != RELKIND_COMPOSITE_TYPE)
		SubjectRefuse(
			subject, ERRCODE_WRONG_OBJECT_TYPE,
			psprintf("\"%s\" belongs to the row type of %s", attribute->diff->path, type->name),
			"Migrate that relation instead.");
	if (strcmp(change, "type") == 0 || strcmp(change, "collation") == 0)
		SubjectRefuse(subject, ERRCODE_FEATURE_NOT_SUPPORTED,
					  psprintf("the %s of \"%s\" cannot be altered inside type %s", change,
							   attribute->diff->path, type->name),
					  "Give the struct a new name: then the column is converted to a new type.");
}

/*
 * Add the steps for the comparison's composite types.  New types and attributes go into the
 * early section.  Attributes are dropped and renamed in the late one, when no step reads
 * them any more.
 */
void
CompositesPlan(const Subject *subject, const Comparison *comparison, Section early, Section late)
{
	foreach_ptr(DataType, type, comparison->newTypes)
		PlanNewType(early, type);
	foreach_ptr(AttributeChange, attribute, comparison->attributes)
		CheckAttribute(subject, attribute);
	foreach_ptr(AttributeChange, attribute, comparison->attributes)
	{
		const DataType *type = attribute->composite;
		const FieldDiff *diff = attribute->diff;

		if (diff->actual == NULL)
		{
			PlanAlter(early, TypeTarget(type), psprintf("add field %s", diff->path),
					  CommandOnField(COMMAND_ADD_ATTRIBUTE, diff->requested, NULL));
			if (diff->requested->description != NULL)
				PlanDescription(early, type, diff->requested->name, diff->requested->description);
		}
		else if (diff->requested == NULL)
		{
			Step *step;

			CheckDrop(subject, comparison, attribute);
			step = PlanAlter(late, TypeTarget(type), psprintf("drop field %s", diff->path),
							 CommandOnField(COMMAND_DROP_ATTRIBUTE, diff->actual, NULL));
			step->drops = step->destructive = true;
		}
		else if (strcmp(attribute->change, "renamed") == 0)
			PlanAlter(
				late, TypeTarget(type),
				psprintf("rename field %s to %s", diff->actual->name, diff->path),
				CommandOnField(COMMAND_RENAME_ATTRIBUTE, diff->actual, diff->requested->name));
		else
			PlanDescription(early, type, diff->actual->name, diff->requested->description);
	}
}
