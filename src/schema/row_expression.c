/*
 * row_expression.c
 *		Expressions over a table's row that may have subqueries, or read OLD and NEW.
 *
 * Row policies, triggers and "backfill" have these.  expression.c cannot read them: its parser hook
 * would take a subquery's columns for the table's.  So here the table stands in the parser's range
 * table, as a VALUES list with the table's future columns.  It has no system columns.
 *
 * The relations that a subquery reads stay locked for reading.  Nothing is run.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/plannodes.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "schema/row_expression.h"
#include "server/session.h"

typedef struct RowReader
{
	const Scope *scope;
	TextSource source;
	List *columns;	  /* the scope's, in the table's order, by which t.* is expanded */
	List *fields;	  /* those that are read */
	List *bareInside; /* those that a subquery reads by their bare names */
	bool wholeRow;
} RowReader;

/* Make the scope's columns visible under this name of a table. */
static void
AddStandIn(ParseState *pstate, const RowReader *reader, const char *name)
{
	List *row = NIL;
	List *names = NIL;
	List *types = NIL;
	List *typmods = NIL;
	List *collations = NIL;

	foreach_ptr(Field, field, reader->columns)
	{
		/* The parser only counts the values. */
		row = lappend(row, makeBoolConst(false, true));
		names = lappend(names, makeString(reader->source == TEXT_PRINTED ? FieldCurrentName(field)
																		 : field->name));
		types =
			lappend_oid(types, OidIsValid(field->type->sql.oid) ? field->type->sql.oid : RECORDOID);
		typmods = lappend_int(typmods, field->type->sql.typmod);
		collations = lappend_oid(collations, field->collationOid);
	}
	addNSItemToQuery(pstate,
					 addRangeTableEntryForValues(pstate, list_make1(row), types, typmods,
												 collations, makeAlias(name, names), false, false),
					 false, true, true);
}

/* What an expression's subqueries read. */
typedef struct Subqueries
{
	List *relations; /* OIDs */
	bool naturalJoin;
} Subqueries;

static bool
SearchSubqueries(Node *node, void *context)
{
	Subqueries *found = context;
	const RangeTblEntry *entry = (RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, SearchSubqueries, context,
								 QTW_EXAMINE_RTES_BEFORE);
	found->naturalJoin |= IsA(node, JoinExpr) && ((JoinExpr *) node)->isNatural;
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, SearchSubqueries, context);
	if (entry->rtekind == RTE_RELATION)
		found->relations = list_append_unique_oid(found->relations, entry->relid);
	return false;
}

/*
 * A subquery on the table itself sees the columns as they are now.  It would read a literal as a
 * column's old type, and take a new name for the outer row's column.  So it is refused while a
 * column is renamed or retyped, and where it could have meant a new one.
 */
static void
CheckOwnTable(const RowReader *reader, const Subqueries *found)
{
	Oid relid = reader->scope->relation->relid;
	bool own = list_length(list_difference_oid(found->relations, RelationFamily(relid))) <
			   list_length(found->relations);

	foreach_ptr(Field, field, own ? reader->columns : NIL)
	{
		AttrNumber attnum = get_attnum(relid, FieldCurrentName(field));

		if (attnum == InvalidAttrNumber
				? found->naturalJoin || list_member_ptr(reader->bareInside, field)
				: FieldIsRenamed(field) || get_atttype(relid, attnum) != field->type->sql.oid)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a subquery on the table itself cannot be read while column \"%s\" changes",
					   field->name),
				errhint(
					"Change the column in an earlier migration. For a new column of the outer row, put the table's name before it."));
	}
}

/*
 * A parser hook.  It notes which columns of a stand-in are read, and gives its whole row the
 * table's type, which a function may want.
 */
static Node *
NoteColumn(ParseState *pstate, ColumnRef *reference, Node *node)
{
	RowReader *reader = pstate->p_ref_hook_state;
	Oid relid = reader->scope->relation->relid;
	Var *var = (Var *) node;
	Field *field = NULL;
	Index depth = 0;

	if (node == NULL || !IsA(node, Var))
		return NULL;
	for (const ParseState *outer = pstate->parentParseState; outer != NULL;
		 outer = outer->parentParseState)
		depth++;
	if (var->varlevelsup == depth)
	{
		if (var->varattno != InvalidAttrNumber)
			field = list_nth(reader->columns, var->varattno - 1);
		else if (OidIsValid(relid))
			var->vartype = get_rel_type_id(relid);
		reader->fields = list_concat_unique_ptr(reader->fields, field != NULL ? list_make1(field)
																			  : reader->columns);
		reader->wholeRow |= field == NULL;
	}
	if (depth > 0 && field != NULL && list_length(reference->fields) == 1)
		reader->bareInside = lappend(reader->bareInside, field);
	return NULL;
}

/* Print an expression with the columns' current names.  Several stand-ins need their prefixes. */
static char *
Print(Node *node, List *columns, List *standIns, List *tables)
{
	PlannedStmt *statement = makeNode(PlannedStmt);
	int level = SessionPinPrinting();
	List *names = NIL;
	char *sql;

	foreach_ptr(Field, field, columns)
		names = lappend(names, makeString(FieldCurrentName(field)));
	foreach_node(RangeTblEntry, entry, standIns)
	{
		entry->alias = NULL;
		entry->eref->colnames = names;
	}
	statement->rtable = standIns;
	sql = deparse_expression(node, deparse_context_for_plan_tree(statement, tables),
							 list_length(tables) > 1, false);
	SessionUnpin(level);
	return sql;
}

/*
 * Analyze a raw expression of the kind EXPR_KIND_POLICY, EXPR_KIND_TRIGGER_WHEN or, for a column
 * of this type, EXPR_KIND_UPDATE_SOURCE.  In the result's node, a Var counts the columns in the
 * table's order.
 */
Expression *
RowExpressionTransform(const Scope *scope, Node *raw, TextSource source, ParseExprKind kind,
					   const DataType *type)
{
	List *tables = kind == EXPR_KIND_TRIGGER_WHEN ? list_make2("old", "new")
												  : list_make1(pstrdup(scope->relation->name));
	Expression *expression = palloc(sizeof(Expression));
	ParseState *pstate = make_parsestate(NULL);
	RowReader reader = {scope, source, FieldsInTableOrder(scope->columns->fields)};
	int level = ExpressionPinFor(source);
	Subqueries found = {NIL, false};
	Node *node;

	foreach_ptr(char, table, tables)
		AddStandIn(pstate, &reader, table);
	pstate->p_post_columnref_hook = NoteColumn;
	pstate->p_ref_hook_state = &reader;
	node = transformExpr(pstate, raw, kind);
	node = type != NULL
			   ? ExpressionAssign(pstate, node, type)
			   : coerce_to_boolean(pstate, node, kind == EXPR_KIND_POLICY ? "POLICY" : "WHEN");
	assign_expr_collations(pstate, node);
	SessionUnpin(level);

	SearchSubqueries(node, &found);
	if (source == TEXT_REQUESTED && OidIsValid(scope->relation->relid))
		CheckOwnTable(&reader, &found);

	/* An UPDATE runs before the renames, so to_jsonb of the row would have the old names. */
	foreach_ptr(Field, field,
				reader.wholeRow && kind == EXPR_KIND_UPDATE_SOURCE ? reader.columns : NIL)
		if (FieldIsRenamed(field))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the whole row cannot be read while column \"%s\" is renamed", field->name),
				errhint("List the columns."));
	*expression =
		(Expression){node, reader.fields, Print(node, reader.columns, pstate->p_rtable, tables),
					 found.relations};
	return expression;
}
