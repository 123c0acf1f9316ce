/*
 * expression.h
 *		Parsing and printing SQL expressions over columns that need not exist yet.
 */
#ifndef RECONCILE_EXPRESSION_H
#define RECONCILE_EXPRESSION_H

#include "parser/parse_node.h"

#include "schema/names.h"
#include "server/relation.h"

/* The columns that an expression may read. */
typedef struct Scope
{
	const NamedRelation *relation; /* NULL for a query's result */
	FieldIndex *columns;
	StringMap *byCurrentName; /* the columns that a migration renames, by their old names */
	StringMap
		*byFormerName; /* those that a release has renamed already, by their folded old names */
	List *primaryKey;  /* column names, for a foreign key to the table itself */
} Scope;

/*
 * Where a piece of SQL comes from, which decides how its column names are read.  A document
 * calls columns by their requested names.  The catalog, and all that we print, use
 * FieldCurrentName.
 */
typedef enum TextSource
{
	TEXT_REQUESTED,
	TEXT_PRINTED
} TextSource;

typedef struct Expression
{
	Node *node;		  /* a Var's varattno is a position in fields, from 1 */
	List *fields;	  /* the columns that it reads */
	char *sql;		  /* as the server prints it, under SessionPinPrinting */
	List *relations;  /* OIDs of those that its subqueries read */
	bool readsFuture; /* it cannot run before the migration has changed some of those */
} Expression;

/* Printing and parsing again settles an expression's form within this many rounds. */
#define MAX_PRINT_ROUNDS 4

extern Scope *ScopeCreate(const NamedRelation *relation, List *fields, bool caseSensitive);
extern Field *ScopeColumn(const Scope *scope, const char *name, TextSource source);
extern Node *ExpressionParseRaw(const char *sql);
extern char *ExpressionPrintStored(Node *node, Relation relation);
extern Node *ExpressionAssign(ParseState *pstate, Node *node, const DataType *type);
extern int ExpressionPinFor(TextSource source);
extern Expression *ExpressionTransform(const Scope *scope, Node *raw, TextSource source,
									   ParseExprKind kind, const DataType *type);
extern Expression *ExpressionParse(const Scope *scope, const char *sql, TextSource source,
								   ParseExprKind kind, const DataType *type);
extern Expression *ExpressionOfField(const Scope *scope, const Field *field, const DataType *type);
extern Const *ExpressionLiteral(const Expression *expression);
extern bool ExpressionIsNoDefault(Node *node, const DataType *type);
extern char *ExpressionKey(const Scope *scope, const char *printed, ParseExprKind kind,
						   const DataType *type);
extern bool ExpressionsSame(const Scope *scope, const char *a, const char *b, ParseExprKind kind,
							const DataType *type);
extern bool ExpressionIsVolatile(const Expression *expression);

#endif /* RECONCILE_EXPRESSION_H */
