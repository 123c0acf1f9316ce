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

/* Make the scope's columns visible under this name of a table. */
static void
AddStandIn(ParseState *pstate, const Scope *scope, TextSource source, const char *name)
{
	List *row = NIL;
	List *names = NIL;
	List *types = NIL;
	List *typmods = NIL;
	List *collations = NIL;

	foreach_ptr(Field, field, scope->columns->fields)
	{
		/* The parser only counts the values. */
		row = lappend(row, makeBoolConst(false, true));
		names = lappend(names,
						makeString(source == TEXT_PRINTED ? FieldCurrentName(field) : field->name));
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

typedef struct RowReader
{
	const Scope *scope;
	List *fields; /* those that are read */
} RowReader;

/*
 * A parser hook.  It notes which columns of a stand-in are read, and gives its whole row the table's
 * type, which a function may want.
 */
static Node *
NoteColumn(ParseState *pstate, ColumnRef *reference, Node *node)
{
	RowReader *reader = pstate->p_ref_hook_state;
	List *fields = reader->scope->columns->fields;
	Var *var = (Var *) node;
	Index depth = 0;

	for (const ParseState *outer = pstate->parentParseState; outer != NULL;
		 outer = outer->parentParseState)
		depth++;
	if (node == NULL || !IsA(node, Var) || var->varlevelsup != depth)
		return NULL;
	if (var->varattno != InvalidAttrNumber)
		fields = list_make1(list_nth(fields, var->varattno - 1));
	else if (OidIsValid(reader->scope->relation->relid))
		var->vartype = get_rel_type_id(reader->scope->relation->relid);
	reader->fields = list_concat_unique_ptr(reader->fields, fields);
	return NULL;
}

/* Print an expression with the columns' current names.  Several stand-ins need their prefixes. */
static char *
Print(Node *node, const Scope *scope, List *standIns, List *tables)
{
	PlannedStmt *statement = makeNode(PlannedStmt);
	int level = SessionPinPrinting();
	List *names = NIL;
	char *sql;

	foreach_ptr(Field, field, scope->columns->fields)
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
 * Analyze a raw expression of the kind EXPR_KIND_POLICY, EXPR_KIND_TRIGGER_WHEN or, for a column of
 * this type, EXPR_KIND_UPDATE_SOURCE.  In the result's node, a Var counts the scope's columns.
 */
Expression *
RowExpressionTransform(const Scope *scope, Node *raw, TextSource source, ParseExprKind kind,
					   const DataType *type)
{
	List *tables = kind == EXPR_KIND_TRIGGER_WHEN ? list_make2("old", "new")
												  : list_make1(pstrdup(scope->relation->name));
	Expression *expression = palloc(sizeof(Expression));
	ParseState *pstate = make_parsestate(NULL);
	RowReader reader = {scope, NIL};
	int level = ExpressionPinFor(source);
	Node *node;

	foreach_ptr(char, table, tables)
		AddStandIn(pstate, scope, source, table);
	pstate->p_post_columnref_hook = NoteColumn;
	pstate->p_ref_hook_state = &reader;
	node = transformExpr(pstate, raw, kind);
	node = type != NULL
			   ? ExpressionAssign(pstate, node, type)
			   : coerce_to_boolean(pstate, node, kind == EXPR_KIND_POLICY ? "POLICY" : "WHEN");
	assign_expr_collations(pstate, node);
	SessionUnpin(level);

	*expression = (Expression){node, reader.fields, Print(node, scope, pstate->p_rtable, tables)};
	return expression;
}
