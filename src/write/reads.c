/*
 * reads.c
 *		Whether an overwrite's source could notice that the target's rows are deleted.
 *
 * If it cannot, the rows stream into the target.  The source's relations are locked, and so is the
 * target.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "compat.h"
#include "write/reads.h"
#include "server/catalogs.h"

typedef struct Search
{
	List *targets;
	bool readsTarget;
} Search;

/*
 * Could the function read tables under a snapshot of its own, or out of our sight?  The built-in
 * ones that read tables are not parallel safe.
 */
static bool
IsOpaque(Oid function, void *context)
{
	if (func_volatile(function) == PROVOLATILE_IMMUTABLE)
		return false;
	if (function < FirstNormalObjectId)
		return func_parallel(function) != PROPARALLEL_SAFE;
	foreach_ptr(
		char, name,
		list_make4("convert", "convert_serial", "convert_problem", "convert_problem_serial"))
		if (list_member_oid(CatalogsOwnFunctions(name), function))
			return false;
	return !list_member_oid(
		list_concat(CatalogsOwnFunctions("admit"), CatalogsOwnFunctions("set_aside")), function);
}

/* A tree walker that stops at a foreign table, or at an opaque function. */
static bool
FindOpaque(Node *node, void *arg)
{
	Search *search = arg;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, FindOpaque, arg, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return check_functions_in_node(node, IsOpaque, NULL) ||
			   expression_tree_walker(node, FindOpaque, arg);
	foreach_oid(member, ((RangeTblEntry *) node)->rtekind == RTE_RELATION
							? RelationFamily(((RangeTblEntry *) node)->relid)
							: NIL)
	{
		if (get_rel_relkind(member) == RELKIND_FOREIGN_TABLE)
			return true;
		search->readsTarget |= list_member_oid(search->targets, member);
	}
	return false;
}

/*
 * How the rows of the target can be deleted.  A foreign key counts as a trigger, and would be
 * checked before the new rows are in.
 */
Deletion
ReadsAllow(const Write *write)
{
	Search search = {RelationFamily(write->target->relid)};
	bool together = false;

	if (FindOpaque(linitial(QueryRewrite(QueryAnalyzeOver(write->rows, write->inputs))), &search))
		return DELETE_AFTER_READING;
	foreach_oid(member, search.targets)
		together |= CatalogsClass(member)->relhastriggers || CatalogsClass(member)->relhasrules;
	return together || search.readsTarget ? DELETE_TOGETHER : DELETE_FIRST;
}
