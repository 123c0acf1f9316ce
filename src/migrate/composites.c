/*
 * composites.c
 *		The steps that create and alter composite types.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "server/catalogs.h"

static char *
AttributeDefinition(const Field *field)
{
	return psprintf("%s %s%s", FieldSql(field), TypeSql(field->type),
					CollationClause(field->collationOid, field->type->sql));
}

static void
PlanDescription(MigrationPlan *plan, const DataType *type, const char *name,
				const char *description)
{
	PlanComment(plan, psprintf("COLUMN %s.%s", type->name, quote_identifier(name)), description);
}

static void
PlanCreate(MigrationPlan *plan, const DataType *type)
{
	List *attributes = NIL;

	foreach_ptr(Field, field, type->fields)
		attributes = lappend(attributes, AttributeDefinition(field));
	PlanAddOther(plan, psprintf("create type %s", type->name),
				 psprintf("CREATE TYPE %s AS (%s)", type->name, StringsJoin(attributes, ", ")));
	foreach_ptr(Field, field, type->fields)
		if (field->description != NULL)
			PlanDescription(plan, type, field->name, field->description);
}

static bool
IsInherited(const MigrationPlan *plan, Oid relid, int attnum)
{
	Oid table = plan->comparison->table->relid;

	return relid != table && list_member_oid(plan->family, relid) &&
		   get_attnum(table, get_attname(relid, (AttrNumber) attnum, false)) != InvalidAttrNumber;
}

/* The columns, as "table.column", that store values of the type, also inside others. */
List *
CompositesStoredIn(const MigrationPlan *plan, Oid type)
{
	List *columns = NIL;

	check_stack_depth();
	foreach_ptr(FormData_pg_depend, dependent, CatalogsDependents(TypeRelationId, type, 0))
	{
		Oid relid = dependent->objid;

		if (dependent->classid == TypeRelationId)
			columns = list_concat(columns, CompositesStoredIn(plan, dependent->objid));
		else if (dependent->classid != RelationRelationId || dependent->objsubid <= 0)
			continue;
		else if (get_rel_relkind(relid) == RELKIND_COMPOSITE_TYPE)
			columns = list_concat(columns, CompositesStoredIn(plan, get_rel_type_id(relid)));
		else if (get_rel_relkind(relid) != RELKIND_VIEW &&
				 !IsInherited(plan, relid, dependent->objsubid) &&
				 get_rel_relkind(relid) != RELKIND_INDEX)
			columns = lappend(columns, psprintf("%s.%s", RelationSql(relid),
												get_attname(relid, dependent->objsubid, false)));
	}
	return columns;
}

/* The attribute's values go from every column of the type, so there must be only this one. */
static void
PlanDrop(MigrationPlan *plan, const AttributeChange *attribute)
{
	const DataType *type = attribute->composite;
	const FieldDiff *diff = attribute->diff;
	List *columns = CompositesStoredIn(plan, type->sql.oid);
	List *dependents = CatalogsDependents(RelationRelationId, get_typ_typrelid(type->sql.oid),
										  diff->actual->attnum);
	char *own = NULL;
	Step *step;

	foreach_ptr(ColumnChange, change, plan->comparison->columns)
		if ((change->actual != NULL || plan->replaces) &&
			strncmp(diff->path, psprintf("%s.", change->path), strlen(change->path) + 1) == 0)
			own =
				psprintf("%s.%s", plan->comparison->table->sql,
						 FieldCurrentName(change->actual != NULL ? change->actual : change->final));
	if (list_length(columns) > 1 || (columns != NIL && !StringsSame(linitial(columns), own)))
		PlanRefuse(plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				   psprintf("dropping \"%s\" from type %s would take it out of %s", diff->path,
							type->name, StringsJoin(columns, ", ")),
				   "Give the struct a new name, so that the column gets a type of its own.");
	foreach_ptr(FormData_pg_depend, dependent, dependents)
		PlanRefuse(plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				   psprintf("%s reads \"%s\", which would be dropped",
							CatalogsDescribe(dependent->classid, dependent->objid), diff->path),
				   "Keep the field, or drop what reads it first.");
	step = PlanAddOther(
		plan, psprintf("drop field %s", diff->path),
		psprintf("ALTER TYPE %s DROP ATTRIBUTE %s", type->name, FieldSql(diff->actual)));
	step->drops = step->destructive = true;
}

static void
PlanAttribute(MigrationPlan *plan, const AttributeChange *attribute)
{
	const DataType *type = attribute->composite;
	const FieldDiff *diff = attribute->diff;
	const char *change = attribute->change;

	if (get_rel_relkind(get_typ_typrelid(type->sql.oid)) != RELKIND_COMPOSITE_TYPE)
		PlanRefuse(plan, ERRCODE_WRONG_OBJECT_TYPE,
				   psprintf("\"%s\" belongs to the row type of %s", diff->path, type->name),
				   "Migrate that relation instead.");

	if (strcmp(change, "missing") == 0)
	{
		PlanAddOther(plan, psprintf("add field %s", diff->path),
					 psprintf("ALTER TYPE %s ADD ATTRIBUTE %s", type->name,
							  AttributeDefinition(diff->requested)));
		if (diff->requested->description != NULL)
			PlanDescription(plan, type, diff->requested->name, diff->requested->description);
	}
	else if (strcmp(change, "description") == 0)
		PlanDescription(plan, type, diff->actual->name, diff->requested->description);
	else if (strcmp(change, "renamed") != 0 && strcmp(change, "extra") != 0)
		PlanRefuse(plan, ERRCODE_FEATURE_NOT_SUPPORTED,
				   psprintf("the %s of \"%s\" cannot be altered inside type %s", change, diff->path,
							type->name),
				   "Give the struct a new name: then the column is converted to a new type.");
}

/* Everything but drops and renames. */
void
CompositesPlan(MigrationPlan *plan)
{
	foreach_ptr(DataType, type, plan->comparison->newTypes)
		PlanCreate(plan, type);
	foreach_ptr(AttributeChange, attribute, plan->comparison->attributes)
		PlanAttribute(plan, attribute);
}

/* Like columns, attributes are dropped and renamed when nothing reads them any more. */
void
CompositesPlanLate(MigrationPlan *plan)
{
	foreach_ptr(AttributeChange, attribute, plan->comparison->attributes)
	{
		const FieldDiff *diff = attribute->diff;

		if (strcmp(attribute->change, "extra") == 0)
			PlanDrop(plan, attribute);
		else if (strcmp(attribute->change, "renamed") == 0)
			PlanAddOther(plan, psprintf("rename field %s to %s", diff->actual->name, diff->path),
						 psprintf("ALTER TYPE %s RENAME ATTRIBUTE %s TO %s",
								  attribute->composite->name, FieldSql(diff->actual),
								  FieldSql(diff->requested)));
	}
}
