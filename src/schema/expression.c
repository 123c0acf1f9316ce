/*
 * expression.c
 *		Parsing and printing SQL expressions over columns that need not exist yet.
 *
 * A user's text never reaches a statement: it is parsed as exactly one
 * expression, and the statement gets what the server's deparser prints.
 *
 * Column references are resolved by a parser hook against a Scope of bound Fields, so no table
 * is needed.  Other names in a document's text are resolved under the current search_path, and
 * those in printed text with pg_catalog first.
 *
 * Some functions here fold constants, which runs the expression's immutable functions as the
 * current user.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/plannodes.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "schema/catalog_columns.h"
#include "schema/expression.h"
#include "server/errors.h"
#include "server/session.h"

#define EXPRESSION_HINT \
	"Write one SQL expression. A string needs single quotes inside the JSON ones: \"'text'\"."

/* A hint does not list more columns than this. */
#define MAX_LISTED_COLUMNS 30

/* The parser hook's state.  fields collects the columns that are read, each once. */
typedef struct ColumnResolver
{
	const Scope *scope;
	TextSource source;
	List *fields;
} ColumnResolver;

/* A scope of these bound fields.  The list must not change while the scope is in use. */
Scope *
ScopeCreate(const NamedRelation *relation, List *fields, bool caseSensitive)
{
	Scope *scope = palloc0(sizeof(Scope));

	scope->relation = relation;
	scope->columns = FieldIndexCreate(fields, caseSensitive);
	scope->byCurrentName = StringMapCreate(0);
	foreach_ptr(Field, field, fields)
		if (FieldIsRenamed(field))
			StringMapAdd(scope->byCurrentName, FieldCurrentName(field), field);
	return scope;
}

static Field *
FindColumn(const Scope *scope, const char *name, TextSource source)
{
	Field *field;

	if (source == TEXT_REQUESTED)
	{
		field = FieldIndexFind(scope->columns, name);
		return field == NULL && scope->byFormerName != NULL
				   ? StringMapGet(scope->byFormerName, NameFold(name))
				   : field;
	}
	field = StringMapGet(scope->byCurrentName, name);
	return field != NULL ? field : FieldIndexExact(scope->columns, name);
}

/* The column that a name means in a text of this source.  It is an error if there is none. */
Field *
ScopeColumn(const Scope *scope, const char *name, TextSource source)
{
	Field *field = FindColumn(scope, name, source);
	List *names = NIL;
	const char *nearest;

	if (field != NULL)
		return field;
	foreach_ptr(Field, column, scope->columns->fields)
		names = lappend(names, column->name);
	nearest = StringsNearest(names, name);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("column \"%s\" does not exist", name),
			nearest != NULL ? errhint("Did you mean \"%s\"?", nearest)
			: names != NIL && list_length(names) <= MAX_LISTED_COLUMNS
				? errhint("The columns here are %s.", StringsQuoteNames(names))
				: 0);
}

/*
 * The Field for the last part of a column reference.  The whole row and tableoid get made-up
 * Fields, named after the table and "tableoid", so that they print as those names.
 */
static Field *
ResolveName(const ColumnResolver *resolver, Node *last)
{
	const NamedRelation *relation = resolver->scope->relation;
	const char *name = IsA(last, String) ? strVal(last) : "*";
	Field *field = FindColumn(resolver->scope, name, resolver->source);

	if (IsA(last, A_Star) && relation != NULL &&
		FindColumn(resolver->scope, relation->name, TEXT_PRINTED) != NULL)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("the whole row cannot be read, as a column has the table's name"),
				errhint("List the columns."));
	if (field != NULL && !IsA(last, A_Star))
		return field;
	if (relation != NULL && strcmp(name, "tableoid") == 0)
		return CatalogField(name, SqlTypeOf(OIDOID), InvalidOid);
	if (relation != NULL && OidIsValid(relation->relid) &&
		(IsA(last, A_Star) || strcmp(name, relation->name) == 0))
		return CatalogField(relation->name, SqlTypeOf(get_rel_type_id(relation->relid)),
							InvalidOid);
	return ScopeColumn(resolver->scope, name, resolver->source);
}

/*
 * The parser hook.  It returns a Var whose varattno is the column's position in
 * resolver->fields.
 */
static Node *
ResolveColumnRef(ParseState *pstate, ColumnRef *reference)
{
	ColumnResolver *resolver = pstate->p_ref_hook_state;
	const NamedRelation *relation = resolver->scope->relation;
	int parts = list_length(reference->fields);
	AttrNumber position = 1;
	Field *field;

	/* Only "column" and "table.column" are ours.  The server raises the error for other forms. */
	if (parts > 2 || (parts == 2 && (relation == NULL || strcmp(strVal(linitial(reference->fields)),
																relation->name) != 0)))
		return NULL;

	field = ResolveName(resolver, llast(reference->fields));
	foreach_ptr(Field, seen, resolver->fields)
	{
		if (strcmp(seen->name, field->name) == 0)
			break;
		position++;
	}
	if (position > list_length(resolver->fields))
		resolver->fields = lappend(resolver->fields, field);
	return (Node *) makeVar(1, position, field->type->sql.oid, field->type->sql.typmod,
							field->collationOid, 0);
}

static bool
IsLoneStar(Node *node)
{
	return IsA(node, ColumnRef) && IsA(linitial(((ColumnRef *) node)->fields), A_Star);
}

/* The raw tree of exactly one expression. */
Node *
ExpressionParseRaw(const char *sql)
{
	RawStmt *raw = linitial(SessionParse(sql, RAW_PARSE_PLPGSQL_EXPR));
	SelectStmt *select = castNode(SelectStmt, raw->stmt);
	SelectStmt *bare = makeNode(SelectStmt);

	/*
	 * This parser mode also accepts more targets, an alias and the clauses of a SELECT.
	 * Comparing with a SELECT that has only the target list refuses every clause without naming
	 * each.
	 */
	bare->targetList = select->targetList;
	bare->limitOption = select->limitOption;
	if (list_length(select->targetList) != 1 ||
		linitial_node(ResTarget, select->targetList)->name != NULL || !equal(select, bare) ||
		IsLoneStar(linitial_node(ResTarget, select->targetList)->val))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("\"%s\" is not exactly one expression", sql));
	return linitial_node(ResTarget, select->targetList)->val;
}

/*
 * Deparse an expression whose Vars are named by a list of String nodes, in the order of
 * varattno.  A made-up range table entry supplies the names, so no table need exist.
 *
 * A column that is not read should have an empty name.  The server compares every name with
 * every other to make them unique, which is slow for a wide table.
 */
static char *
PrintWithNames(Node *node, List *names)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);
	PlannedStmt *statement = makeNode(PlannedStmt);
	int level = SessionPinPrinting();
	char *sql;

	entry->rtekind = RTE_VALUES;
	entry->eref = makeAlias("t", names);
	statement->rtable = list_make1(entry);
	sql = deparse_expression(node, deparse_context_for_plan_tree(statement, list_make1("t")), false,
							 false);
	SessionUnpin(level);
	return sql;
}

static char *
Print(Node *node, List *fields)
{
	List *names = NIL;

	foreach_ptr(Field, field, fields)
		names = lappend(names, makeString(FieldCurrentName(field)));
	return PrintWithNames(node, names);
}

/* Print a check or generation expression from the catalog, under SessionPinPrinting. */
char *
ExpressionPrintStored(Node *node, Relation relation)
{
	String *unread = makeString("");
	Bitmapset *read = NULL;
	List *names = NIL;

	pull_varattnos(node, 1, &read);
	for (int member = -1; (member = bms_next_member(read, member)) >= 0;)
	{
		int attnum = member + FirstLowInvalidHeapAttributeNumber;

		/* A system column or the whole row needs the real relation to name it. */
		if (attnum <= 0)
			return deparse_expression(
				node,
				deparse_context_for(RelationGetRelationName(relation), RelationGetRelid(relation)),
				false, false);
		while (list_length(names) < attnum - 1)
			names = lappend(names, unread);
		names =
			lappend(names, makeString(pstrdup(NameStr(
							   TupleDescAttr(RelationGetDescr(relation), attnum - 1)->attname))));
	}
	return PrintWithNames(node, names);
}

/* Coerce as an assignment to a column does. */
Node *
ExpressionAssign(ParseState *pstate, Node *node, const DataType *type)
{
	Node *assigned;

	if (TypeIsUncreated(type))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("type %s does not exist yet, so it can have no expression", TypeSql(type)),
				errhint("Create the type first, or migrate once without the expression."));
	assigned = coerce_to_target_type(pstate, node, exprType(node), type->sql.oid, type->sql.typmod,
									 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (assigned == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the expression is of type %s, not %s",
					   SqlTypeName(SqlTypeOf(exprType(node))), TypeSql(type)),
				exprType(node) == INT4OID && TypeCategory(type->sql.oid) == TYPCATEGORY_DATETIME
					? errhint("A date needs single quotes inside the JSON ones: \"'2026-01-31'\".")
					: errhint("Rewrite or cast the expression."));
	return assigned;
}

/* Give the expression the type that its kind needs.  type is that of its column, or NULL. */
static Node *
Coerce(ParseState *pstate, Node *node, ParseExprKind kind, const DataType *type)
{
	if (kind == EXPR_KIND_CHECK_CONSTRAINT || kind == EXPR_KIND_INDEX_PREDICATE)
		return coerce_to_boolean(pstate, node,
								 kind == EXPR_KIND_CHECK_CONSTRAINT ? "CHECK" : "WHERE");

	/*
	 * A "using" keeps its own type, and is converted later.  But a bare literal, which has no
	 * type, becomes text, and an anonymous row takes the column's type unless that is stored as
	 * jsonb.
	 */
	if (kind == EXPR_KIND_ALTER_COL_TRANSFORM && exprType(node) == UNKNOWNOID)
		return coerce_to_specific_type(pstate, node, TEXTOID, "using");
	if (type == NULL || (kind == EXPR_KIND_ALTER_COL_TRANSFORM &&
						 (exprType(node) != RECORDOID || TypeLivesInJson(type))))
		return node;
	return ExpressionAssign(pstate, node, type);
}

/* Pin the settings for analyzing a text.  A printed one leaves the names of pg_catalog bare. */
int
ExpressionPinFor(TextSource source)
{
	return source == TEXT_PRINTED ? SessionPinCatalogFirst() : SessionPinParsing();
}

/*
 * Analyze a raw expression by the server's rules for its kind.  The type is
 * that of the column which it fills, or NULL.  A default needs no scope.
 */
Expression *
ExpressionTransform(const Scope *scope, Node *raw, TextSource source, ParseExprKind kind,
					const DataType *type)
{
	Expression *expression = palloc0(sizeof(Expression));
	ParseState *pstate = make_parsestate(NULL);
	ColumnResolver resolver = {scope, source, NIL};
	int level = ExpressionPinFor(source);
	Node *node;

	if (scope != NULL)
	{
		pstate->p_pre_columnref_hook = ResolveColumnRef;
		pstate->p_ref_hook_state = &resolver;
	}
	node = Coerce(pstate, transformExpr(pstate, raw, kind), kind, type);
	assign_expr_collations(pstate, node);
	free_parsestate(pstate);
	SessionUnpin(level);

	/* The server demands immutable expressions of indexes, partitioning and generated columns. */
	if (kind != EXPR_KIND_COLUMN_DEFAULT && kind != EXPR_KIND_CHECK_CONSTRAINT &&
		kind != EXPR_KIND_ALTER_COL_TRANSFORM &&
		contain_mutable_functions((Node *) expression_planner((Expr *) node)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("the expression is not immutable"),
			errhint("Use only functions and casts that depend on nothing but their arguments."));

	expression->node = node;
	expression->fields = resolver.fields;
	expression->sql = Print(node, resolver.fields);
	return expression;
}

/* Parse and analyze one expression; see ExpressionTransform. */
Expression *
ExpressionParse(const Scope *scope, const char *sql, TextSource source, ParseExprKind kind,
				const DataType *type)
{
	return ExpressionTransform(scope, ExpressionParseRaw(sql), source, kind, type);
}

/* A requested field's generation expression, or else its default, for a column of this type. */
Expression *
ExpressionOfField(const Scope *scope, const Field *field, const DataType *type)
{
	bool generated = field->generatedSql != NULL;
	Expression *expression;

	AT_TEXT(psprintf("invalid \"%s\" of \"%s\"", generated ? "generated" : "default", field->name),
			EXPRESSION_HINT,
			expression = ExpressionParse(
				scope, generated ? field->generatedSql : field->defaultSql, TEXT_REQUESTED,
				generated ? EXPR_KIND_GENERATED_COLUMN : EXPR_KIND_COLUMN_DEFAULT, type));
	return expression;
}

/* The constant under any casts, or NULL if the expression is more than that. */
static Const *
CastLiteral(Node *node)
{
	FuncExpr *call = (FuncExpr *) node;

	check_stack_depth();
	if (IsA(node, RelabelType))
		return CastLiteral((Node *) ((RelabelType *) node)->arg);
	if (IsA(node, FuncExpr) && call->args != NIL &&
		(call->funcformat == COERCE_IMPLICIT_CAST || call->funcformat == COERCE_EXPLICIT_CAST))
		return CastLiteral(linitial(call->args));
	return IsA(node, Const) ? (Const *) node : NULL;
}

/*
 * If the expression is a constant under casts, its value after them; otherwise NULL.  A cast to
 * a domain is left out, so the domain's constraints are not checked.
 */
Const *
ExpressionLiteral(const Expression *expression)
{
	Node *node = expression->node;

	while (IsA(node, CoerceToDomain))
		node = (Node *) ((CoerceToDomain *) node)->arg;
	if (CastLiteral(node) == NULL)
		return NULL;
	node = (Node *) expression_planner((Expr *) node);
	return IsA(node, Const) ? (Const *) node : NULL;
}

/* Is it DEFAULT NULL, which equals no default?  Not for a domain: it overrides the domain's own. */
bool
ExpressionIsNoDefault(Node *node, const DataType *type)
{
	Const *literal = CastLiteral(node);

	return literal != NULL && literal->constisnull && get_typtype(type->sql.oid) != TYPTYPE_DOMAIN;
}

/*
 * A text for comparing printed expressions: two with the same key mean the same.
 *
 * Some expressions change their form when they are printed and parsed again, as by dump and
 * restore, so that is repeated until the text settles.  A constant is folded, because it has
 * many spellings: 0, '0' and 0.0 are the same numeric(5,2).
 */
char *
ExpressionKey(const Scope *scope, const char *printed, ParseExprKind kind, const DataType *type)
{
	for (int round = 1;; round++)
	{
		Expression *expression = ExpressionParse(scope, printed, TEXT_PRINTED, kind, type);

		if (CastLiteral(expression->node) != NULL)
			return Print((Node *) expression_planner((Expr *) expression->node), NIL);
		if (round == MAX_PRINT_ROUNDS || strcmp(expression->sql, printed) == 0)
			return expression->sql;
		printed = expression->sql;
	}
}

typedef struct KeyComparison
{
	const Scope *scope;
	const char *a;
	const char *b;
	ParseExprKind kind;
	const DataType *type;
	bool same;
} KeyComparison;

static bool
CompareKeys(void *arg)
{
	KeyComparison *keys = arg;

	keys->same = strcmp(ExpressionKey(keys->scope, keys->a, keys->kind, keys->type),
						ExpressionKey(keys->scope, keys->b, keys->kind, keys->type)) == 0;
	return true;
}

/*
 * Are two printed expressions, of which either may be NULL, the same over the scope's columns?  An
 * existing one may no longer parse there, and then they differ.  That error is caught in a
 * subtransaction, and any that is not about the input goes on.
 */
bool
ExpressionsSame(const Scope *scope, const char *a, const char *b, ParseExprKind kind,
				const DataType *type)
{
	KeyComparison keys = {scope, a, b, kind, type, false};

	if (a == NULL || b == NULL || strcmp(a, b) == 0)
		return StringsSame(a, b);
	ErrorCatchInput(CompareKeys, &keys);
	return keys.same;
}

/*
 * Does the expression call a volatile function?  It is planned first, which inlines SQL
 * functions and fills in default arguments.
 */
bool
ExpressionIsVolatile(const Expression *expression)
{
	return contain_volatile_functions((Node *) expression_planner((Expr *) expression->node));
}
