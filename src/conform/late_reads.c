/*
 * late_reads.c
 *		The relations that a conforming call finds by name, when it is planned.
 *
 * A late-binding view has no dependency on its source, so pg_depend cannot say
 * what it reads.  Here views are followed by their queries instead.  Functions'
 * bodies are not followed.
 *
 * Every relation that is met gets an AccessShareLock, which is not released here.  Names
 * are looked up by the current search_path, and a relation that does not exist is passed
 * over.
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
#include "conform/anchor.h"
#include "conform/late_reads.h"
#include "server/relation.h"
#include "server/strings.h"

typedef struct ReadSearch
{
	List *path;	  /* OIDs of the views being followed, each reading the next */
	List *opened; /* OIDs of all the relations that have been met */
	List *tables; /* OIDs of those among them that are not views */
	List *cycle;  /* the first path that led back into itself, with that last step */
	bool late;	  /* a conforming call was met */
} ReadSearch;

static void AddRelation(ReadSearch *search, Oid relid);

/*
 * The relation that a source's name means now, or InvalidOid.  The user may have no right on its
 * schema, as the reader of an owner's view.
 */
static Oid
FindSource(const char *name)
{
	const RangeVar *relation = makeRangeVarFromNameList(NameParse(name));

	if (relation->schemaname == NULL)
		return RelnameGetRelid(relation->relname);
	return get_relname_relid(relation->relname, LookupNamespaceNoError(relation->schemaname));
}

/*
 * Is this a call of conform or one of its siblings?  They are our only set-returning functions
 * that have a support function.
 */
bool
LateIsCall(const Node *node)
{
	const FuncExpr *call = (FuncExpr *) node;

	return IsA(node, FuncExpr) && call->funcretset && OidIsValid(get_func_support(call->funcid)) &&
		   get_func_namespace(call->funcid) == get_namespace_oid("reconcile", false);
}

/* The name of such a call's source, or NULL if that is not a constant. */
char *
LateSourceOf(const FuncExpr *call)
{
	int position = strcmp(get_func_name(call->funcid), "conform_as") == 0 ? 1 : 0;

	foreach_ptr(Node, argument, AnchorArguments(call))
	{
		NamedArgExpr *named = IsA(argument, NamedArgExpr) ? (NamedArgExpr *) argument : NULL;
		Const *value = (Const *) strip_implicit_coercions(named ? (Node *) named->arg : argument);

		if ((named != NULL ? named->argnumber : foreach_current_index(argument)) != position ||
			!IsA(value, Const) || value->constisnull)
			continue;
		if (value->consttype == REGCLASSOID &&
			get_rel_name(DatumGetObjectId(value->constvalue)) != NULL)
			return RelationSql(DatumGetObjectId(value->constvalue));
		if (value->consttype == TEXTOID || value->consttype == VARCHAROID)
			return TextDatumGetCString(value->constvalue);
	}
	return NULL;
}

static bool
Walk(Node *node, void *search)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		RangeTblEntry *entry = (RangeTblEntry *) node;

		/* Before PostgreSQL 16, a view's query also lists the view itself, as OLD and NEW. */
		if (entry->rtekind == RTE_RELATION && entry->inFromCl)
			AddRelation(search, entry->relid);
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, Walk, search, QTW_EXAMINE_RTES_BEFORE);
	if (LateIsCall(node))
	{
		char *source = LateSourceOf((FuncExpr *) node);

		((ReadSearch *) search)->late = true;
		AddRelation(search, source != NULL ? FindSource(source) : InvalidOid);
	}
	return expression_tree_walker(node, Walk, search);
}

/*
 * Add a relation to the search and, if it is a view, all that it reads.  The walk is over a
 * copy of the view's query, because taking further locks can rebuild the relcache entry.
 */
static void
AddRelation(ReadSearch *search, Oid relid)
{
	Relation relation;

	CHECK_FOR_INTERRUPTS();
	if (search->cycle == NIL && OidIsValid(relid) && list_member_oid(search->path, relid))
		search->cycle = lappend_oid(list_copy(search->path), relid);
	if (!OidIsValid(relid) || list_member_oid(search->opened, relid) || search->cycle != NIL)
		return;
	search->opened = lappend_oid(search->opened, relid);
	relation = try_relation_open(relid, AccessShareLock);
	if (relation == NULL)
		return;
	if (relation->rd_rel->relkind == RELKIND_VIEW)
	{
		search->path = lappend_oid(search->path, relid);
		Walk(copyObjectImpl(get_view_query(relation)), search);
		search->path = list_delete_last(search->path);
	}
	else
		search->tables = lappend_oid(search->tables, relid);
	relation_close(relation, NoLock);
}

/*
 * The OIDs of the tables that, if written, could change the rows of "source": the tables
 * that it reads, their partitions and children, and the partitioned tables above them.  The
 * list may have duplicates.
 */
List *
LateReadsOf(const char *source)
{
	ReadSearch search = {0};
	List *tables = NIL;

	AddRelation(&search, FindSource(source));
	foreach_oid(table, search.tables)
	{
		tables = list_concat(tables, RelationFamily(table));
		if (get_rel_relispartition(table))
			tables = list_concat(tables, get_partition_ancestors(table));
	}
	return tables;
}

/* Is there a conforming call in the view, or in a view below it? */
bool
LateBindsAnything(Oid view)
{
	ReadSearch search = {0};

	AddRelation(&search, view);
	return search.late;
}

/*
 * Fail if reading the source would never end.  If view is valid, it is about to
 * read the source, so the source must not read it either.
 */
void
LateRefuseCycle(Oid source, Oid view)
{
	ReadSearch search = {.path = OidIsValid(view) ? list_make1_oid(view) : NIL};
	List *names = NIL;

	AddRelation(&search, source);
	foreach_oid(relid, search.cycle)
		if (names != NIL || relid == llast_oid(search.cycle))
			names = lappend(names, RelationSql(relid));
	if (names != NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("views read each other in a cycle: %s", StringsJoin(names, " -> ")),
			errhint(
				"Give one of them another source. A late-binding view finds its source by name, so a rename can cause this."));
}
