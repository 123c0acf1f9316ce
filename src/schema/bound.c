/*
 * bound.c
 *		Parsing and printing a partition's bound.
 *
 * The server reads a bound only for a table that exists, so here its values are read by the types of
 * a parsed partition key.  They must be immutable, since a document is applied again and again.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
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

/* The value for the key's element at this position, as a constant of its type. */
static char *
ValueSql(const BoundReader *reader, Node *raw, int position)
{
	Node *key = ExpressionParse(reader->scope, list_nth(reader->key->keys, position), TEXT_PRINTED,
								EXPR_KIND_PARTITION_EXPRESSION, NULL)
					->node;
	Expression *value = ExpressionTransform(NULL, raw, reader->source, EXPR_KIND_PARTITION_BOUND,
											CatalogType((SqlType){exprType(key), exprTypmod(key)}));
	Node *constant = (Node *) evaluate_expr((Expr *) value->node, exprType(key), exprTypmod(key),
											exprCollation(value->node));
	int level = SessionPinPrinting();
	char *sql =
		((Const *) constant)->constisnull
			? "NULL"
			: quote_literal_cstr(SqlTypePrint(exprType(key), ((Const *) constant)->constvalue));

	SessionUnpin(level);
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

/* Return the bound's SQL, and set *key to the same with a list's values sorted. */
static char *
Print(const BoundReader *reader, const char *sql, char **key)
{
	AlterTableStmt *statement = (AlterTableStmt *) DefinitionParseAfter(
		"ALTER TABLE t ATTACH PARTITION p", sql, T_AlterTableStmt);
	PartitionBoundSpec *bound =
		castNode(PartitionCmd, linitial_node(AlterTableCmd, statement->cmds)->def)->bound;
	List *values = NIL;
	char *list;

	if (bound->is_default)
		return *key = "DEFAULT";
	if (bound->strategy != reader->key->strategy)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("it does not fit the partitioning %s", reader->key->sql.data));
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

	AT_PLACE(
		psprintf("invalid bound of partition %s", name),
		"Write DEFAULT, or a text such as \"FOR VALUES FROM ('2026-01-01') TO ('2026-02-01')\".",
		sql = Print(&reader, bound, comparable));
	return sql;
}
