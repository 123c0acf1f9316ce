/*
 * row_expression.h
 *		Expressions over a table's row that may have subqueries, or read OLD and NEW.
 */
#ifndef RECONCILE_ROW_EXPRESSION_H
#define RECONCILE_ROW_EXPRESSION_H

#include "schema/expression.h"

extern Expression *RowExpressionTransform(const Scope *scope, Node *raw, TextSource source,
										  ParseExprKind kind, const DataType *type);

#endif /* RECONCILE_ROW_EXPRESSION_H */
