/*
 * children.c
 *		Keeping what a partition or inheritance child has of its own in a column,
 *		when a change of the parent's column reaches down to it.
 */
#include "postgres.h"

#include "compat.h"
#include "migrate/alter.h"
#include "schema/catalog.h"

static bool
HasOwnDefault(const ColumnWork *work, const Field *own)
{
	return own->defaultSql != NULL &&
		   !StringsSame(own->defaultSql, work->change->actual->defaultSql);
}

/* The child's own default as it must be written for the column's new type; NULL if as it is. */
static char *
ConvertedDefault(const Alteration *alteration, const ColumnWork *work, const Field *own)
{
	return work->action == COLUMN_CONVERT && HasOwnDefault(work, own)
			   ? ColumnConvertDefault(alteration->plan, work, own->defaultSql)
			   : NULL;
}

/* ALTER TYPE would fail on a default that it cannot convert, so that is dropped beforehand. */
static void
PlanColumnBefore(Alteration *alteration, const ColumnWork *work, Oid child, const Field *own)
{
	if (ConvertedDefault(alteration, work, own) != NULL ||
		(own->nullDefault && work->action == COLUMN_CONVERT))
		PlanAddOn(alteration->plan, child,
				  psprintf("set aside the default that %s has of its own in column %s",
						   RelationSql(child), own->name),
				  psprintf("ALTER TABLE ONLY %s ALTER COLUMN %s DROP DEFAULT", RelationSql(child),
						   FieldSql(own)));
}

static void
PlanColumn(Alteration *alteration, const ColumnWork *work, Oid child, const Field *own)
{
	MigrationPlan *plan = alteration->plan;
	Oid parent = alteration->comparison->table->relid;
	const Field *actual = work->change->actual;
	Oid type = work->change->final->type->sql.oid;
	char *name = RelationSql(child);
	char *converted = ConvertedDefault(alteration, work, own);
	List *commands = NIL;

	if (work->action == COLUMN_REBUILD)
	{
		AttributesPlanColumn(plan, child, own->attnum, own->name, type);
		if (own->description != NULL)
			PlanComment(plan, psprintf("COLUMN %s.%s", name, FieldSql(own)), own->description);
		return;
	}

	if (work->action == COLUMN_CONVERT &&
		!AttributesSameStorage(parent, actual->attnum, child, own->attnum))
		commands = AttributesStorageCommands(child, own->attnum, own->name, type, true);
	if (converted != NULL || (ColumnRestatesDefault(work) && HasOwnDefault(work, own)))
		commands = lappend(commands, psprintf("ALTER COLUMN %s SET DEFAULT %s", FieldSql(own),
											  converted != NULL ? converted : own->defaultSql));
	else if (ColumnRestatesDefault(work) && own->defaultSql == NULL && actual->defaultSql != NULL &&
			 FieldValueSource(work->change->final) == SOURCE_DEFAULT)
		commands = lappend(commands, psprintf("ALTER COLUMN %s DROP DEFAULT", FieldSql(own)));
	if (commands != NIL)
		PlanAddOn(plan, child,
				  psprintf("keep what %s has of its own in column %s", name, own->name),
				  psprintf("ALTER TABLE ONLY %s %s", name, StringsJoin(commands, ", ")));
}

static void
VisitColumns(Alteration *alteration,
			 void (*visit)(Alteration *, const ColumnWork *, Oid, const Field *))
{
	List *changed = NIL;

	foreach_ptr(ColumnWork, work, alteration->columns)
		if (work->change->actual != NULL && work->action != COLUMN_DROP &&
			(work->action != COLUMN_KEEP || ColumnRestatesDefault(work)))
			changed = lappend(changed, work);

	foreach_oid(child, changed != NIL ? list_copy_tail(alteration->plan->family, 1) : NIL)
	{
		FieldIndex *columns = FieldIndexCreate(CatalogSchema(child)->fields, true);

		foreach_ptr(ColumnWork, work, changed)
			visit(alteration, work, child, FieldIndexExact(columns, work->change->actual->name));
	}
}

/* Before the main ALTER TABLE. */
void
ChildrenPlanBefore(Alteration *alteration)
{
	VisitColumns(alteration, PlanColumnBefore);
}

/* After it. */
void
ChildrenPlan(Alteration *alteration)
{
	VisitColumns(alteration, PlanColumn);
}
