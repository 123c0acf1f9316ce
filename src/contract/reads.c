/*
 * reads.c
 *		The relations whose rows a source reads.
 *
 * Views are followed by their queries, not by pg_depend: a late-binding view
 * has no dependency on its source.  Functions' bodies are not followed.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "contract/build.h"

typedef struct ReadSearch
{
	List *opened; /* OIDs, as is the other */
	List *tables;
} ReadSearch;

static void AddRelation(ReadSearch *search, Oid relid);

static Oid
FindByName(const char *name)
{
	return RangeVarGetRelid(makeRangeVarFromNameList(NameParse(name)), NoLock, true);
}

/* The constant source of a call of conform or its kin, which alone have a support function. */
static Oid
ConformedSource(const FuncExpr *call)
{
	int position;

	if (!call->funcretset || !OidIsValid(get_func_support(call->funcid)) ||
		get_func_namespace(call->funcid) != get_namespace_oid("reconcile", false))
		return InvalidOid;
	position = strcmp(get_func_name(call->funcid), "conform_as") == 0 ? 1 : 0;
	foreach_ptr(Node, argument, call->args)
	{
		NamedArgExpr *named = IsA(argument, NamedArgExpr) ? (NamedArgExpr *) argument : NULL;
		Const *value = (Const *) strip_implicit_coercions(named ? (Node *) named->arg : argument);

		if ((named != NULL ? named->argnumber : foreach_current_index(argument)) != position ||
			!IsA(value, Const) || value->constisnull)
			continue;
		if (value->consttype == REGCLASSOID)
			return DatumGetObjectId(value->constvalue);
		if (value->consttype == TEXTOID || value->consttype == VARCHAROID)
			return FindByName(TextDatumGetCString(value->constvalue));
	}
	return InvalidOid;
}

static bool
Walk(Node *node, void *search)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		if (((RangeTblEntry *) node)->rtekind == RTE_RELATION)
			AddRelation(search, ((RangeTblEntry *) node)->relid);
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, Walk, search, QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, FuncExpr))
		AddRelation(search, ConformedSource((FuncExpr *) node));
	return expression_tree_walker(node, Walk, search);
}

/* A table's rows may be written through its partitions and children, or through its parents. */
static void
AddRelation(ReadSearch *search, Oid relid)
{
	Relation relation;

	CHECK_FOR_INTERRUPTS();
	if (!OidIsValid(relid) || list_member_oid(search->opened, relid))
		return;
	search->opened = lappend_oid(search->opened, relid);
	relation = try_relation_open(relid, AccessShareLock);
	if (relation == NULL)
		return;
	if (relation->rd_rel->relkind == RELKIND_VIEW)
		Walk(copyObjectImpl(get_view_query(relation)), search);
	else
		search->tables = list_concat(search->tables, RelationFamily(relid));
	if (relation->rd_rel->relispartition)
		search->tables = list_concat(search->tables, get_partition_ancestors(relid));
	relation_close(relation, NoLock);
}

/* The OIDs of the tables behind a relation's name, some of them perhaps twice. */
List *
ReadsOf(const char *source)
{
	ReadSearch search = {0};

	AddRelation(&search, FindByName(source));
	return search.tables;
}
