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

/*
 * Add a warning for each of these LateViews that the change harms.  A partition has its table's
 * columns.
 */
void
LateReadersWarn(MigrationPlan *plan, List *views, TableChange change)
{
	Oid relid = change.table->relid;
	List *names = list_make1(pstrdup(change.name));

	foreach_oid(member, views != NIL && get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
								change.after != NIL
							? list_copy_tail(RelationFamily(relid), 1)
							: NIL)
		names = lappend(names, RelationSql(member));
	foreach_ptr(char, name, names)
	{
		change.name = name;
		foreach_ptr(LateView, view, views)
		{
			char *harm = LateViewHarm(view, &change);

			if (harm != NULL)
				PlanNotice(
					plan, WARNING,
					psprintf("the late-binding view %s reads %s: %s", RelationSql(view->view), name,
							 harm),
					"Create the view again for the new table, or give its field \"renamedFrom\" first. reconcile.late_views lists such views.");
		}
		change.goes = false;
	}
}
