/*
 * constants.c
 *		Giving now() and its kind one value for all rows, as in the plain plan's one statement.
 *
 * A job keeps these values, so that they outlast a cancel.  They are a list of strings, in which
 * what identifies a call is followed by its printed Const.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "online/constants.h"
#include "server/errors.h"

static bool
IsSessionValue(const Node *node)
{
	const FuncExpr *call = (FuncExpr *) node;

	return IsA(node, SQLValueFunction) ||
		   (IsA(node, FuncExpr) && call->args == NIL && !call->funcretset &&
			func_volatile(call->funcid) == PROVOLATILE_STABLE &&
			get_typtype(call->funcresulttype) != TYPTYPE_PSEUDO);
}

static bool
Evaluate(void *arg)
{
	Node **node = arg;

	*node = (Node *) evaluate_expr((Expr *) *node, exprType(*node), exprTypmod(*node),
								   exprCollation(*node));
	return true;
}

static Node *
Fold(Node *node, void *context)
{
	List **constants = context;
	char *printed;
	Node *value;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, Fold, context, 0);
	if (!IsSessionValue(node))
		return expression_tree_mutator(node, Fold, context);
	printed = IsA(node, FuncExpr) ? psprintf("%u", ((FuncExpr *) node)->funcid)
								  : psprintf("%d %d", ((SQLValueFunction *) node)->op,
											 ((SQLValueFunction *) node)->typmod);
	for (int i = 0; i < list_length(*constants); i += 2)
		if (strcmp(list_nth(*constants, i), printed) == 0)
			return stringToNode(list_nth(*constants, i + 1));
	/* A call that fails may be in a branch that no row takes. */
	value = node;
	if (ErrorCatchInput(Evaluate, &value) != NULL)
		return node;
	*constants = lappend(lappend(*constants, printed), nodeToString(value));
	return value;
}

/*
 * Put values in the place of those calls in the Mapping.  Take them from the list, or else add
 * them to it.
 */
void
ConstantsFold(Mapping *mapping, List **constants)
{
	mapping->values = (List *) Fold((Node *) mapping->values, constants);
	foreach_ptr(Backfill, backfill, mapping->backfills)
		backfill->query = (Query *) Fold((Node *) backfill->query, constants);
}
