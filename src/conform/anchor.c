/*
 * anchor.c
 *		The form of the call in a view that reads with its owner's rights.
 *
 * Such a view is view_rows((SELECT ROW(the arguments of conform) FROM reconcile.anchor)).  When
 * the server expands a view, it writes the owner into the entry of each table that the view reads,
 * and so into the anchor's.  Nobody can write that entry by hand.  The arguments are in the same
 * subquery, so they are that owner's too.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/anchor.h"
#include "server/catalogs.h"

static const Oid viewArgumentTypes[] = {TEXTOID, JSONBOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID};

/* The subquery of a call of view_rows, or NULL if it is not exactly as create_view writes it. */
Query *
AnchorQuery(const FuncExpr *call)
{
	const SubLink *link = linitial(call->args);
	Query *query =
		IsA(link, SubLink) && link->subLinkType == EXPR_SUBLINK ? (Query *) link->subselect : NULL;
	const RowExpr *row;

	if (query == NULL || list_length(query->rtable) != 1 || list_length(query->targetList) != 1 ||
		query->jointree->quals != NULL ||
		linitial_node(RangeTblEntry, query->rtable)->relid !=
			get_relname_relid("anchor", get_func_namespace(call->funcid)))
		return NULL;
	row = (RowExpr *) linitial_node(TargetEntry, query->targetList)->expr;
	if (!IsA(row, RowExpr) || list_length(row->args) != lengthof(viewArgumentTypes))
		return NULL;
	foreach_ptr(Const, argument, row->args)
		if (!IsA(argument, Const) ||
			argument->consttype != viewArgumentTypes[foreach_current_index(argument)])
			return NULL;
	return query;
}

/* The arguments of a conforming call; for view_rows, those in its subquery, or NIL. */
List *
AnchorArguments(const FuncExpr *call)
{
	const Query *query;

	if (!CatalogsCallsOwn((Node *) call, "view_rows"))
		return call->args;
	query = AnchorQuery(call);
	return query != NULL ? ((RowExpr *) linitial_node(TargetEntry, query->targetList)->expr)->args
						 : NIL;
}
