/*
 * late_readers.c
 *		Warning of what a plan does to the late-binding views of a table.
 *
 * No dependency protects those views, which is their purpose.  But nobody should learn from a
 * report that a column has gone.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/late_readers.h"
#include "schema/catalog_columns.h"

/* Does the comparison give the table other columns? */
bool
LateReadersAreAffected(const Comparison *comparison)
{
	foreach_ptr(ColumnChange, change,
				comparison->actual != NULL && comparison->required ? comparison->columns : NIL)
		if (change->actual == NULL || change->final == NULL || change->retyped ||
			FieldIsRenamed(change->final))
			return true;
	return false;
}

static void
WarnOf(MigrationPlan *plan, List *views, const TableChange *change)
{
	foreach_ptr(LateView, view, views)
	{
		char *harm = LateViewHarm(view, change);

		if (harm != NULL && get_rel_name(view->view) != NULL)
			PlanNotice(
				plan, WARNING,
				psprintf("the late-binding view %s reads %s: %s", RelationSql(view->view),
						 change->name, harm),
				"Create the view again for the new table, or give its field \"renamedFrom\" first. reconcile.late_views lists such views.");
	}
}

/* The same change, as it reaches a partition or a child, which keeps any columns of its own. */
static TableChange
ChangeOfMember(const TableChange *change, Oid member)
{
	FieldIndex *inherited = FieldIndexCreate(CatalogColumns(change->table->relid)->fields, true);
	List *own = NIL;

	foreach_ptr(Field, field, CatalogColumns(member)->fields)
		if (FieldIndexExact(inherited, field->name) == NULL)
			own = lappend(own, field);
	return (TableChange){change->table, RelationSql(member), list_concat_copy(change->before, own),
						 list_concat_copy(change->after, own)};
}

/* Add a warning for each of these LateViews that the change harms. */
void
LateReadersWarn(MigrationPlan *plan, List *views, TableChange change)
{
	WarnOf(plan, views, &change);
	if (views == NIL || change.after == NIL)
		return;
	foreach_oid(member, list_copy_tail(RelationFamily(change.table->relid), 1))
	{
		TableChange passedOn = ChangeOfMember(&change, member);

		WarnOf(plan, views, &passedOn);
	}
}
