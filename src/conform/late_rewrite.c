/*
 * late_rewrite.c
 *		Rewriting the SELECT of a conforming call.
 *
 * The call is replaced while the statement is planned, which is after the server's
 * rewriter has run.  So its SELECT is locked and rewritten here, on its own.
 *
 * The query must be an analyzed SELECT that the caller owns, since it is changed in place.
 * Row policies are those of the current role, unless a view's owner is given, so a plan made from
 * the result depends on that role.
 */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "rewrite/rewriteDefine.h"
#include "rewrite/rewriteHandler.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "compat.h"
#include "conform/late_rewrite.h"

static bool
CollectEntries(Node *node, void *entries)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, CollectEntries, entries, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, CollectEntries, entries);
	if (((RangeTblEntry *) node)->rtekind == RTE_RELATION)
		*(List **) entries = lappend(*(List **) entries, node);
	return false;
}

/* The RangeTblEntries of the relations that a query reads, at any depth. */
List *
LateReadEntries(Query *query)
{
	List *entries = NIL;

	CollectEntries((Node *) query, &entries);
	return entries;
}

/*
 * Does it look as if a dump is being restored, and is refreshing a materialized view?
 * Dumps turn check_function_bodies off, and REFRESH runs in restricted mode.
 *
 * A dump fills its materialized views in the order of their dependencies, and so may fill
 * one before another that it reads through a late-binding view.
 */
static bool
IsRestoring(void)
{
	return !check_function_bodies && InSecurityRestrictedOperation();
}

/*
 * Does the query use a system column, such as ctid, or TABLESAMPLE?  Then ReadThrough must
 * not be used, because a subquery supports neither.
 */
static bool
NeedsStorage(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, NeedsStorage, context, 0);
	return IsA(node, TableSampleClause) || (IsA(node, Var) && ((Var *) node)->varattno < 0) ||
		   expression_tree_walker(node, NeedsStorage, context);
}

/*
 * If the entry's materialized view is not filled yet, replace it by its query, which runs
 * with the rights of its owner as a plain view's would.  The rewriter has locked the view.
 *
 * That shows nobody more than they could see anyway.  We check that the session's user
 * could fill the view, and that the reader could then read it.
 */
static void
ReadThrough(RangeTblEntry *entry, Oid reader)
{
	Relation relation = relation_open(entry->relid, NoLock);
	Oid owner = relation->rd_rel->relowner;

	if (!RelationIsPopulated(relation) && has_privs_of_role(GetSessionUserId(), owner) &&
		pg_class_aclcheck(entry->relid, reader, ACL_SELECT) == ACLCHECK_OK)
	{
		/* A materialized view's first rule is its query, as with REFRESH. */
		Query *query = copyObjectImpl(linitial(relation->rd_rules->rules[0]->actions));
		RangeTblEntry *subquery = makeNode(RangeTblEntry);

		subquery->rtekind = RTE_SUBQUERY;
		subquery->subquery = LateRewrite(query, owner);
		subquery->security_barrier = true;
		subquery->alias = entry->alias;
		subquery->eref = entry->eref;
		subquery->inFromCl = entry->inFromCl;
		*entry = *subquery;
	}
	relation_close(relation, NoLock);
}

/*
 * Lock what an analyzed SELECT reads, and expand its views and row policies.  If a role is given,
 * it reads as a view of that role's would.
 */
Query *
LateRewrite(Query *query, Oid owner)
{
	check_stack_depth();
	if (OidIsValid(owner))
		setRuleCheckAsUser((Node *) query, owner);
	AcquireRewriteLocks(query, true, false);
	query = linitial_node(Query, QueryRewrite(query));
	foreach_ptr(RangeTblEntry, entry,
				IsRestoring() && !NeedsStorage((Node *) query, NULL) ? LateReadEntries(query) : NIL)
		if (entry->relkind == RELKIND_MATVIEW && entry->inFromCl)
			ReadThrough(entry, OidIsValid(owner) ? owner : GetUserId());
	return query;
}
