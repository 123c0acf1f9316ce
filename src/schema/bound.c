/*
 * bound.c
 *		Parsing and printing a partition's bound.
 *
 * The server reads a bound only for a table that exists, so here its values are read by the types
 * of a parsed partition key.  They must be immutable, since a document is applied again and again.
 */
#include "postgres.h"

#include "access/relation.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_utilcmd.h"
#include "partitioning/partbounds.h"
#include "utils/builtins.h"

#include "compat.h"
#include "schema/bound.h"
#include "schema/catalog_columns.h"
#include "server/errors.h"
#include "server/session.h"

typedef struct BoundReader
{
	const Scope *scope;
	const Definition *key;
	TextSource source;
} BoundReader;

static bool
IsTemporal(SqlType type)
{
	return TypeCategory(type.oid) == TYPCATEGORY_DATETIME;
}

/* Evaluate a value as a constant of the key's type, under these settings, and print it. */
static char *
Evaluate(const BoundReader *reader, Node *raw, SqlType type, const char *zone, const char *order)
{
	int level = SessionPinParsing();
	Expression *value;
	Const *constant;
	char *sql;

	if (reader->source == TEXT_REQUESTED && IsTemporal(type))
	{
		SessionSet("timezone", zone);
		SessionSet("datestyle", order);
	}
	value = ExpressionTransform(NULL, raw, reader->source, EXPR_KIND_PARTITION_BOUND,
								CatalogType(type));
	constant = (Const *) evaluate_expr((Expr *) value->node, type.oid, type.typmod,
									   exprCollation(value->node));

	/* This inner pin ends together with the outer one. */
	SessionPinPrinting();
	sql = constant->constisnull ? "NULL"
								: quote_literal_cstr(SqlTypePrint(type.oid, constant->constvalue));
	SessionUnpin(level);
	return sql;
}

/* Is there a literal such as 'today' in the expression? */
static bool
ReadsClock(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (!IsA(node, A_Const))
		return raw_expression_tree_walker(node, ReadsClock, context);
	if (((A_Const *) node)->isnull || !IsA(&((A_Const *) node)->val, String))
		return false;
	foreach_ptr(char, word, list_make4("now", "today", "tomorrow", "yesterday"))
		if (strstr(NameFold(strVal(&((A_Const *) node)->val)), word) != NULL)
			return true;
	return false;
}

/*
 * The value for the key's element at this position.  One that another session would read otherwise
 * is refused, since each would move the bound to its own reading.
 */
static char *
ValueSql(const BoundReader *reader, Node *raw, int position)
{
	Node *key = ExpressionParse(reader->scope, list_nth(reader->key->keys, position), TEXT_PRINTED,
								EXPR_KIND_PARTITION_EXPRESSION, NULL)
					->node;
	SqlType type = SqlTypeOfExpression(key);
	char *sql = Evaluate(reader, raw, type, "UTC", "MDY");

	if (reader->source == TEXT_REQUESTED && IsTemporal(type) &&
		(ReadsClock(raw, NULL) || strcmp(sql, Evaluate(reader, raw, type, "<+09>-9", "DMY")) != 0))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
			errmsg("a value depends on the time zone, the date order or the clock"),
			errhint(
				"Write a date as '2026-01-31', and an instant with its zone, as '2026-01-31 00:00+00'."));
	return sql;
}

/* MINVALUE or MAXVALUE, which the grammar takes for a column; otherwise NULL. */
static char *
Infinity(Node *raw)
{
	List *names = IsA(raw, ColumnRef) ? ((ColumnRef *) raw)->fields : NIL;

	if (equal(names, list_make1(makeString("minvalue"))))
		return "MINVALUE";
	return equal(names, list_make1(makeString("maxvalue"))) ? "MAXVALUE" : NULL;
}

static char *
RangeEndSql(const BoundReader *reader, List *values)
{
	List *printed = NIL;

	if (list_length(values) != list_length(reader->key->keys))
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("FROM and TO need one value for each element of the partition key"));
	foreach_ptr(Node, value, values)
		printed = lappend(printed, Infinity(value) != NULL
									   ? Infinity(value)
									   : ValueSql(reader, value, foreach_current_index(value)));
	return StringsJoin(printed, ", ");
}

static PartitionBoundSpec *
Parse(const char *sql)
{
	AlterTableStmt *statement = (AlterTableStmt *) DefinitionParseAfter(
		"ALTER TABLE t ATTACH PARTITION p", sql, T_AlterTableStmt);

	return castNode(PartitionCmd, linitial_node(AlterTableCmd, statement->cmds)->def)->bound;
}

/* Return the bound's SQL, and set *key to the same with a list's values sorted. */
static char *
Print(const BoundReader *reader, const char *sql, char **key)
{
	PartitionBoundSpec *bound = Parse(sql);
	List *values = NIL;
	char *list;

	if (bound->is_default)
		return *key = "DEFAULT";
	if (bound->strategy != reader->key->strategy)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
			errmsg("it does not fit the partitioning %s", reader->key->sql.data),
			errhint(
				"After FOR VALUES, a LIST takes IN, a RANGE takes FROM and TO, and a HASH takes WITH."));
	if (bound->strategy == PARTITION_STRATEGY_HASH)
		return *key = psprintf("FOR VALUES WITH (MODULUS %d, REMAINDER %d)", bound->modulus,
							   bound->remainder);
	if (bound->strategy == PARTITION_STRATEGY_RANGE)
		return *key =
				   psprintf("FOR VALUES FROM (%s) TO (%s)", RangeEndSql(reader, bound->lowerdatums),
							RangeEndSql(reader, bound->upperdatums));

	foreach_ptr(Node, raw, bound->listdatums)
	{
		char *value = ValueSql(reader, raw, 0);

		if (!StringsContain(values, value))
			values = lappend(values, value);
	}
	list = StringsJoin(values, ", ");
	StringsSort(values);
	*key = StringsJoin(values, ", ");
	return psprintf("FOR VALUES IN (%s)", list);
}

/*
 * The bound of the named partition, for a table with this partition key over the scope's columns.
 * Two bounds mean the same if they set *comparable to the same text.
 */
char *
BoundSql(const Scope *scope, const Definition *key, const char *name, const char *bound,
		 TextSource source, char **comparable)
{
	BoundReader reader = {scope, key, source};
	char *sql;

	AT_TEXT(
		psprintf("invalid bound of partition %s", name),
		"Write DEFAULT, or a text such as \"FOR VALUES FROM ('2026-01-01') TO ('2026-02-01')\".",
		sql = Print(&reader, bound, comparable));
	return sql;
}

/*
 * Return the SQL condition that holds for the rows of an existing table that lie within a printed
 * bound.  The bound must not be DEFAULT.
 */
char *
BoundConditionSql(Oid table, const char *bound)
{
	Relation relation = relation_open(table, AccessShareLock);
	int level = SessionPinPrinting();
	List *conditions = get_qual_from_partbound(
		relation, transformPartitionBound(make_parsestate(NULL), relation, Parse(bound)));
	char *sql = ExpressionPrintStored((Node *) make_ands_explicit(conditions), relation);

	SessionUnpin(level);
	relation_close(relation, NoLock);
	return sql;
}
