/*
 * children.c
 *		Keeping what a partition or inheritance child has of its own in a column,
 *		when a change of the parent's column reaches down to it.
 */
#include "postgres.h"

#include "compat.h"
#include "migrate/alter.h"
#include "schema/catalog.h"

static void
PlanColumn(Alteration *alteration, const ColumnWork *work, Oid child, const Field *own)
{
	MigrationPlan *plan = alteration->plan;
	Oid parent = alteration->comparison->table->relid;
	const Field *actual = work->change->actual;
	Oid type = work->change->final->type->sql.oid;
	char *name = RelationSql(child);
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
	if (ColumnRestatesDefault(work) && own->defaultSql != NULL &&
		!StringsSame(own->defaultSql, actual->defaultSql))
		commands = lappend(
			commands, psprintf("ALTER COLUMN %s SET DEFAULT %s", FieldSql(own), own->defaultSql));
	if (commands != NIL)
		PlanAddOn(plan, child,
				  psprintf("keep what %s has of its own in column %s", name, own->name),
				  psprintf("ALTER TABLE ONLY %s %s", name, StringsJoin(commands, ", ")));
}

/* After the main ALTER TABLE. */
void
ChildrenPlan(Alteration *alteration)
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
			PlanColumn(alteration, work, child,
					   FieldIndexExact(columns, work->change->actual->name));
	}
}
