/*
 * plain_keys.c
 *		Letting filters, joins and ORDER BY on a converted key use the stored column.
 *
 * The planner sees id::bigint = 5, for which it has no index, no statistics and no partition.  So
 * just before it hands the conditions to their tables, such a one is replaced by id = 5.  That
 * happens only to the conversions of conformed rows.
 *
 * A new condition may be NULL where the old one was false, or the reverse.  So only those directly
 * under AND and OR in WHERE and ON are replaced.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/transam.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parse_clause.h"
#include "parser/parsetree.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "conform/plain_keys.h"
#include "conform/stored_key.h"
#include "convert/converter.h"
#include "convert/elements.h"
#include "server/catalogs.h"
#include "server/json.h"
#include "server/marks.h"
#include "server/relation.h"
#include "types/lattice.h"
#include "types/sqltype.h"

static get_relation_info_hook_type previousRelationInfo = NULL;
static set_rel_pathlist_hook_type previousPathlist = NULL;

/* A btree has no strategy for <>, so it gets one here. */
#define NOT_EQUAL (BTMaxStrategyNumber + 1)

static Oid
FamilyOf(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

/* What a built-in operator does in its operand type's usual order; zero if it does not compare. */
static int
StrategyOf(Oid opno)
{
	Oid left;
	Oid right;
	int strategy;

	if (opno >= FirstNormalObjectId)
		return 0;
	op_input_types(opno, &left, &right);
	strategy = get_op_opfamily_strategy(opno, FamilyOf(left));
	if (strategy == 0 &&
		get_op_opfamily_strategy(get_negator(opno), FamilyOf(left)) == BTEqualStrategyNumber)
		return NOT_EQUAL;
	return strategy;
}

/* The operator of that strategy between two types; InvalidOid unless they are of one family. */
static Oid
OperatorFor(int strategy, Oid left, Oid right)
{
	Oid opno =
		get_opfamily_member(FamilyOf(left), left, right,
							(int16) (strategy == NOT_EQUAL ? BTEqualStrategyNumber : strategy));

	return strategy == NOT_EQUAL ? get_negator(opno) : opno;
}

static Node *
Compare(int strategy, Node *left, Node *right)
{
	Oid opno = OperatorFor(strategy, exprType(left), exprType(right));
	OpExpr *comparison;

	if (!OidIsValid(opno))
		return NULL;
	comparison = (OpExpr *) make_opclause(opno, BOOLOID, false, (Expr *) left, (Expr *) right,
										  InvalidOid, InvalidOid);
	set_opfuncid(comparison);
	return (Node *) comparison;
}

static int
Mirrored(int strategy)
{
	return strategy == NOT_EQUAL ? strategy : BTMaxStrategyNumber + 1 - strategy;
}

/*
 * Can a value of this type be narrowed to the key's, to be compared with it under this collation?
 */
static bool
CanNarrow(const StoredKey *key, Oid type, Oid collation)
{
	if (CastIsUsers(type, key->type) || CastIsUsers(key->type, type))
		return false;
	if (type == TEXTOID)
		return (key->type == UUIDOID || SqlTypeIsInteger(SqlTypeOf(key->type))) &&
			   get_collation_isdeterministic(collation);
	return SqlTypeIsInteger(SqlTypeOf(key->type)) && SqlTypeIsNumber(SqlTypeOf(type));
}

static Jsonb *
NarrowingOptions(void)
{
	return JsonOfText(
		"{\"path\": \"key\", \"exact\": true, \"verbatim\": true, \"canonical\": true, \"nullOnError\": true}");
}

/*
 * An expression for the value of the key's type that converts to just this one.  It is NULL if
 * there is none, as for '05' or 5.5.
 */
static Node *
Narrow(const StoredKey *key, Node *value)
{
	Expr *call = (Expr *) makeFuncExpr(
		linitial_oid(CatalogsOwnFunctions("convert")), key->type,
		list_make3(value, makeNullConst(key->type, -1, InvalidOid),
				   makeConst(JSONBOID, -1, InvalidOid, -1, PointerGetDatum(NarrowingOptions()),
							 false, false)),
		InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);

	return (Node *) (IsA(value, Const) ? evaluate_expr(call, key->type, -1, InvalidOid) : call);
}

/* The range table entries that an expression reads, without the outer joins above them. */
static Relids
TablesOf(Node *node)
{
	Relids tables = NULL;

	foreach_ptr(Var, var, pull_vars_of_level(node, 0))
		if (IsA(var, Var))
			tables = bms_add_member(tables, var->varno);
	return tables;
}

/* Do these conditions, or any in this part of the join tree, filter just this table? */
static bool
IsFiltered(Node *node, Relids table)
{
	if (node == NULL || IsA(node, RangeTblRef))
		return false;
	if (IsA(node, FromExpr))
		return IsFiltered(((FromExpr *) node)->quals, table) ||
			   IsFiltered((Node *) ((FromExpr *) node)->fromlist, table);
	if (IsA(node, JoinExpr))
		return IsFiltered((Node *) list_make3(((JoinExpr *) node)->quals, ((JoinExpr *) node)->larg,
											  ((JoinExpr *) node)->rarg),
						  table);
	if (!IsA(node, List))
		return bms_equal(TablesOf(node), table);
	foreach_ptr(Node, part, (List *) node)
		if (IsFiltered(part, table))
			return true;
	return false;
}

/* The rows that ANALYZE has counted in a table and its partitions. */
static double
RowsOf(PlannerInfo *root, Relids table)
{
	const RangeTblEntry *entry = planner_rt_fetch(bms_singleton_member(table), root);
	double rows = 0;

	foreach_oid(member, entry->rtekind == RTE_RELATION ? RelationFamily(entry->relid) : NIL)
		if (get_rel_relkind(member) == RELKIND_RELATION)
			rows += Max(CatalogsClass(member)->reltuples, 0);
	return rows;
}

/*
 * In a join, narrowing the other side lets the key use its index, and keeps that side from using
 * its own.  That pays if the other side drives the join.  The planner has no estimates yet, so we
 * guess: if only one side has a filter, that side drives, and otherwise the smaller one does.
 */
static bool
OtherSideLeads(PlannerInfo *root, Node *key, Node *other)
{
	Relids ours = TablesOf(key);
	Relids theirs = TablesOf(other);
	bool filtered;

	if (bms_num_members(theirs) != 1)
		return true;
	filtered = IsFiltered((Node *) root->parse->jointree, theirs);
	if (filtered != IsFiltered((Node *) root->parse->jointree, ours))
		return filtered;
	return RowsOf(root, theirs) <= RowsOf(root, ours);
}

/* The comparison of a key with another value, which stands on the right; or NULL. */
static Node *
CompareKey(PlannerInfo *root, const OpExpr *old, int strategy, const StoredKey *key, Node *other)
{
	Oid type = exprType(other);
	Node *narrowed;

	if (FamilyOf(type) == FamilyOf(key->type))
		return Compare(strategy, key->column, other);
	if (!CanNarrow(key, type, old->inputcollid))
		return NULL;
	if (strategy == BTEqualStrategyNumber)
		return OtherSideLeads(root, key->column, other)
				   ? Compare(strategy, key->column, Narrow(key, other))
				   : NULL;

	/* Numbers keep their order, but text does not. */
	narrowed = type != TEXTOID && IsA(other, Const) ? Narrow(key, other) : NULL;
	return narrowed != NULL && !((Const *) narrowed)->constisnull
			   ? Compare(strategy, key->column, narrowed)
			   : NULL;
}

static Node *
RewriteComparison(PlannerInfo *root, const OpExpr *old)
{
	StoredKey left = StoredKeyOf(root, linitial(old->args));
	StoredKey right = StoredKeyOf(root, lsecond(old->args));
	int strategy = left.column != NULL || right.column != NULL ? StrategyOf(old->opno) : 0;
	bool text = SqlTypeIsString(SqlTypeOf(exprType(linitial(old->args))));
	Node *turned = NULL;

	if (strategy == 0 || (text && strategy != BTEqualStrategyNumber))
		return NULL;
	if (left.column != NULL && right.column != NULL &&
		(!text || get_collation_isdeterministic(old->inputcollid)))
		turned = Compare(strategy, left.column, right.column);
	if (turned == NULL && left.column != NULL)
		turned = CompareKey(root, old, strategy, &left, lsecond(old->args));
	if (turned == NULL && right.column != NULL)
		turned = CompareKey(root, old, Mirrored(strategy), &right, linitial(old->args));
	return turned;
}

/* The elements of a constant array that a key can equal, as an array of the key's type. */
static Node *
NarrowAll(const StoredKey *key, const Const *array, Oid type)
{
	Elements elements = ElementsOfArray(array->constvalue);
	ArrayBuildState *kept = initArrayResult(key->type, CurrentMemoryContext, false);
	Converter *converter = ConverterFind(SqlTypeOf(type), SqlTypeOf(key->type), NarrowingOptions(),
										 CurrentMemoryContext);

	for (int i = 0; i < elements.count; i++)
		if (ConverterApply(converter, elements.values[i], elements.nulls[i], true) == NULL &&
			!converter->isnull)
			accumArrayResult(kept, converter->value, false, key->type, CurrentMemoryContext);
	return (Node *) makeConst(get_array_type(key->type), -1, InvalidOid, -1,
							  makeArrayResult(kept, CurrentMemoryContext), false, false);
}

/* A constant list gets the key's own type, so that a long one can still be hashed. */
static Node *
RewriteList(PlannerInfo *root, const ScalarArrayOpExpr *old)
{
	StoredKey key = StoredKeyOf(root, linitial(old->args));
	Node *list = lsecond(old->args);
	Oid type = getBaseType(get_base_element_type(exprType(list)));
	int strategy = key.column != NULL && old->useOr ? StrategyOf(old->opno) : 0;
	ScalarArrayOpExpr *turned;

	if (strategy != BTEqualStrategyNumber)
		return NULL;
	if (type != key.type && IsA(list, Const) && !((Const *) list)->constisnull &&
		CanNarrow(&key, type, old->inputcollid))
	{
		list = NarrowAll(&key, (Const *) list, type);
		type = key.type;
	}
	turned = makeNode(ScalarArrayOpExpr);
	turned->opno = OperatorFor(strategy, key.type, type);
	if (!OidIsValid(turned->opno))
		return NULL;
	turned->opfuncid = get_opcode(turned->opno);
	turned->useOr = true;
	turned->args = list_make2(key.column, list);
	turned->location = -1;
	convert_saop_to_hashed_saop((Node *) turned);
	return (Node *) turned;
}

static Node *
RewriteNullTest(PlannerInfo *root, const NullTest *old)
{
	StoredKey key = StoredKeyOf(root, (Node *) old->arg);
	NullTest *turned = key.column != NULL && key.keepsNull ? copyObjectImpl(old) : NULL;

	if (turned != NULL)
		turned->arg = (Expr *) key.column;
	return (Node *) turned;
}

/*
 * The condition, or list of conditions, over the stored columns.  It is the same pointer if
 * nothing changes.
 */
static Node *
Rewrite(PlannerInfo *root, Node *node)
{
	Node *turned = NULL;

	check_stack_depth();
	if (node == NULL)
		return NULL;
	if (IsA(node, List) || is_andclause(node) || is_orclause(node))
	{
		List *old = IsA(node, List) ? (List *) node : ((BoolExpr *) node)->args;
		List *parts = NIL;
		bool changed = false;

		foreach_ptr(Node, part, old)
		{
			parts = lappend(parts, Rewrite(root, part));
			changed |= llast(parts) != part;
		}
		if (changed)
			turned = IsA(node, List)
						 ? (Node *) parts
						 : (Node *) makeBoolExpr(((BoolExpr *) node)->boolop, parts, -1);
	}
	else if (IsA(node, OpExpr) && list_length(((OpExpr *) node)->args) == 2)
		turned = RewriteComparison(root, (OpExpr *) node);
	else if (IsA(node, ScalarArrayOpExpr))
		turned = RewriteList(root, (ScalarArrayOpExpr *) node);
	else if (IsA(node, NullTest))
		turned = RewriteNullTest(root, (NullTest *) node);
	return turned != NULL ? turned : node;
}

static void
RewriteJoinTree(PlannerInfo *root, Node *node)
{
	check_stack_depth();
	if (IsA(node, FromExpr))
	{
		((FromExpr *) node)->quals = Rewrite(root, ((FromExpr *) node)->quals);
		foreach_ptr(Node, member, ((FromExpr *) node)->fromlist)
			RewriteJoinTree(root, member);
	}
	else if (IsA(node, JoinExpr))
	{
		((JoinExpr *) node)->quals = Rewrite(root, ((JoinExpr *) node)->quals);
		RewriteJoinTree(root, ((JoinExpr *) node)->larg);
		RewriteJoinTree(root, ((JoinExpr *) node)->rarg);
	}
}

/* Sort by a hidden copy of each key's column.  A query that groups is left alone. */
static void
RewriteOrder(PlannerInfo *root)
{
	Query *query = root->parse;

	if (query->commandType != CMD_SELECT || query->hasAggs || query->hasWindowFuncs ||
		query->hasTargetSRFs || query->groupClause != NIL || query->groupingSets != NIL ||
		query->distinctClause != NIL || root->hasHavingQual ||
		root->processed_tlist != query->targetList)
		return;
	foreach_node(SortGroupClause, order, query->sortClause)
	{
		Node *value = get_sortgroupclause_expr(order, query->targetList);
		StoredKey key = SqlTypeIsString(SqlTypeOf(exprType(value))) ? (StoredKey){NULL}
																	: StoredKeyOf(root, value);
		int strategy = key.column != NULL ? StrategyOf(order->sortop) : 0;
		TargetEntry *hidden;

		if (strategy == 0)
			continue;
		hidden = makeTargetEntry((Expr *) key.column,
								 (AttrNumber) (list_length(query->targetList) + 1), NULL, true);
		root->processed_tlist = query->targetList = lappend(query->targetList, hidden);
		order->tleSortGroupRef = assignSortGroupRef(hidden, query->targetList);
		order->sortop = OperatorFor(strategy, key.type, key.type);
		order->eqop = OperatorFor(BTEqualStrategyNumber, key.type, key.type);
	}
}

/*
 * Is this the first table of its query that the planner takes up?  Views have been merged into the
 * query by then.
 */
static bool
IsFirstTable(const PlannerInfo *root, const RelOptInfo *rel)
{
	if (rel->reloptkind != RELOPT_BASEREL)
		return false;
	for (int i = 1; i < root->simple_rel_array_size; i++)
		if (root->simple_rel_array[i] != NULL && root->simple_rel_array[i] != rel &&
			root->simple_rel_array[i]->rtekind == RTE_RELATION)
			return false;
	return true;
}

static void
OnRelationInfo(PlannerInfo *root, Oid relid, bool inherits, RelOptInfo *rel)
{
	if (previousRelationInfo != NULL)
		previousRelationInfo(root, relid, inherits, rel);
	if (!MarkedConverts(root) || !IsFirstTable(root, rel) || root->parse->jointree == NULL)
		return;
	RewriteJoinTree(root, (Node *) root->parse->jointree);
	RewriteOrder(root);
}

/*
 * A branch of a UNION ALL gets its conditions later, so its index scans are looked for a second
 * time.
 */
static void
RewriteBranch(PlannerInfo *root, RelOptInfo *rel)
{
	bool changed = false;

	foreach_node(RestrictInfo, old, rel->baserestrictinfo)
	{
		Node *condition = Rewrite(root, (Node *) old->clause);

		if (condition == (Node *) old->clause)
			continue;
		lfirst(list_nth_cell(rel->baserestrictinfo, foreach_current_index(old))) =
			MakeRestriction(root, (Expr *) condition, old->security_level);
		changed = true;
	}
	if (!changed)
		return;
	check_index_predicates(root, rel);
	set_baserel_size_estimates(root, rel);
	create_index_paths(root, rel);
}

static void
OnPathlist(PlannerInfo *root, RelOptInfo *rel, Index position, RangeTblEntry *entry)
{
	if (rel->reloptkind == RELOPT_OTHER_MEMBER_REL && entry->rtekind == RTE_RELATION &&
		rel->indexlist != NIL && !entry->inh && entry->tablesample == NULL && !IS_DUMMY_REL(rel) &&
		MarkedConverts(root))
		RewriteBranch(root, rel);
	if (previousPathlist != NULL)
		previousPathlist(root, rel, position, entry);
}

/*
 * Install the hooks.  No preloading is needed, since a support function has loaded the library
 * before they run.
 */
void
PlainKeysInit(void)
{
	previousRelationInfo = get_relation_info_hook;
	get_relation_info_hook = OnRelationInfo;
	previousPathlist = set_rel_pathlist_hook;
	set_rel_pathlist_hook = OnPathlist;
}
