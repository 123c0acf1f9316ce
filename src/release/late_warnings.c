/*
 * late_warnings.c
 *		Warning of what a release does to the late-binding views that it leaves as they are.
 *
 * The release's renames have been rehearsed, so the old names are taken from its Items.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "conform/late_views.h"
#include "diff/match.h"
#include "migrate/objects/late_readers.h"
#include "release/late_warnings.h"
#include "release/order.h"
#include "schema/catalog_columns.h"

static List *
FormerFields(const ReleaseItem *item)
{
	List *fields = NIL;

	foreach_ptr(Field, field, CatalogColumns(item->old.objectId)->fields)
	{
		foreach_ptr(FieldPair, pair, item->renamedFields)
			if (strcmp(pair->requested->name, field->name) == 0)
			{
				field->name = pair->actual->name;
				break;
			}
		fields = lappend(fields, field);
	}
	return fields;
}

static List *
StayingViews(const Release *release)
{
	List *views = NIL;

	foreach_ptr(LateView, view, LateViewsAll())
	{
		const ReleaseItem *item = ItemAt(release, RelationRelationId, view->view);

		if (item == NULL || (!item->doomed && !item->redefined))
			views = lappend(views, view);
	}
	return views;
}

void
LateWarningsPlan(Release *release)
{
	List *tables = NIL;
	List *views;

	foreach_ptr(ReleaseItem, item, OrderByName(release->items))
		if (item->kind == ENTRY_TABLE && ItemExists(item) &&
			(item->doomed || item->formerName != NULL || item->renamedFields != NIL ||
			 (item->migration != NULL && item->options.strategy >= STRATEGY_ALTER &&
			  LateReadersAreAffected(item->comparison))))
			tables = lappend(tables, item);
	views = tables != NIL ? StayingViews(release) : NIL;
	foreach_ptr(ReleaseItem, item, views != NIL ? tables : NIL)
	{
		const char *name = item->formerName != NULL ? item->formerName : item->name;
		bool goes = (item->doomed || item->formerName != NULL) &&
					ItemListed(release, item->schema, name, false) == NULL;

		if (!item->doomed || goes)
			LateReadersWarn(release->plan, views,
							(TableChange){ItemRelation(release, item, item->old.objectId),
										  quote_qualified_identifier(item->schema, name),
										  FormerFields(item),
										  item->doomed ? NIL
										  : item->comparison->after != NULL
											  ? item->comparison->after->columns->fields
											  : CatalogColumns(item->old.objectId)->fields,
										  goes});
	}
}
