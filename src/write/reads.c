/*
 * reads.c
 *		Whether an overwrite's source could notice that the target's rows are deleted.
 *
 * If it cannot, the rows stream into the target.  The source's relations are locked, and so is the
 * target.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "server/catalogs.h"
#include "write/reads.h"

typedef struct Search
{
	List *targets;
	bool readsTarget;
} Search;

/*
 * Could the function read tables under a snapshot of its own, or out of our sight?  The built-in
 * ones that read tables are not parallel safe.  A user's function may read tables although it is
 * declared immutable, so that is believed only of one that is written in C.
 */
static bool
IsOpaque(Oid function, void *context)
{
	static const char *const own[] = {"convert",		 "convert_serial",
									  "convert_problem", "convert_problem_serial",
									  "admit",			 "set_aside"};
	bool immutable = func_volatile(function) == PROVOLATILE_IMMUTABLE;

	if (function < FirstNormalObjectId)
		return !immutable && func_parallel(function) != PROPARALLEL_SAFE;
	for (size_t i = 0; i < lengthof(own); i++)
		if (list_member_oid(CatalogsOwnFunctions(own[i]), function))
			return false;
	return !immutable ||
		   ((Form_pg_proc) GETSTRUCT(CatalogsRow(ProcedureRelationId, function)))->prolang !=
			   ClanguageId;
}

/*
 * A tree walker that stops at a foreign table, at an opaque function, or at a clause that locks
 * rows.  That clause would pass over the rows that its own statement has deleted.
 */
static bool
FindOpaque(Node *node, void *arg)
{
	Search *search = arg;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return ((Query *) node)->rowMarks != NIL ||
			   query_tree_walker((Query *) node, FindOpaque, arg, QTW_EXAMINE_RTES_BEFORE);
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
