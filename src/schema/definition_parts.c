/*
 * definition_parts.c
 *		Printing the parts that definitions share: columns, key elements, options.
 *
 * What is the default anyway is left out, as the server leaves it out.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "schema/definition.h"
#include "server/session.h"

void
PrintText(DefinitionPrinter *printer, const char *sql)
{
	appendStringInfoString(&printer->definition->sql, sql);
	appendStringInfoString(&printer->definition->key, sql);
}

static void
AddKey(Definition *definition, char *sql, char *name)
{
	definition->keys = lappend(definition->keys, sql);
	definition->keyNames = lappend(definition->keyNames, name);
}

/* Note that the definition reads a column, and return its SQL. */
static char *
PrintColumnName(DefinitionPrinter *printer, const char *name, bool isKey)
{
	Definition *definition = printer->definition;
	Field *field = ScopeColumn(printer->scope, name, printer->source);
	char *sql = pstrdup(FieldSql(field));

	definition->fields = list_append_unique_ptr(definition->fields, field);
	if (isKey)
		AddKey(definition, sql, field->name);
	return sql;
}

/* Print String nodes in parentheses, with the words that a temporal key puts around the last. */
void
PrintColumns(DefinitionPrinter *printer, List *names, bool areKeys, const char *beforeLast,
			 const char *afterLast)
{
	List *columns = NIL;

	foreach_node(String, name, names)
		columns = lappend(columns, PrintColumnName(printer, strVal(name), areKeys));
	llast(columns) = psprintf("%s%s%s", beforeLast, (char *) llast(columns), afterLast);
	PrintText(printer, psprintf("(%s)", StringsJoin(columns, ", ")));
}

static Expression *
Transform(DefinitionPrinter *printer, Node *raw, ParseExprKind kind)
{
	Expression *expression = ExpressionTransform(printer->scope, raw, printer->source, kind, NULL);

	printer->definition->fields =
		list_concat_unique_ptr(printer->definition->fields, expression->fields);
	printer->definition->hasExpression = true;
	return expression;
}

/* Note what an expression reads, and return its SQL. */
char *
PrintExpression(DefinitionPrinter *printer, Node *raw, ParseExprKind kind)
{
	return Transform(printer, raw, kind)->sql;
}

/* DefElems, sorted and in parentheses. */
char *
PrintOptions(List *options)
{
	List *printed = NIL;

	foreach_node(DefElem, option, options)
	{
		char *value = option->arg != NULL ? defGetString(option) : "true";

		if (pg_strcasecmp(value, "on") == 0 || pg_strcasecmp(value, "off") == 0)
			value = pg_strcasecmp(value, "on") == 0 ? "true" : "false";
		printed = lappend(
			printed,
			psprintf("%s = %s", quote_qualified_identifier(option->defnamespace, option->defname),
					 quote_literal_cstr(value)));
	}
	StringsSort(printed);
	return psprintf("(%s)", StringsJoin(printed, ", "));
}

static void
PrintOperatorClass(DefinitionPrinter *printer, const IndexElem *element, Oid type,
				   const char *method)
{
	Oid methodOid = get_index_am_oid(method, false);
	Oid class = ResolveOpClass(element->opclass, type, method, methodOid);
	int level;

	if (element->opclass == NIL ||
		(element->opclassopts == NIL && class == GetDefaultOpClass(type, methodOid)))
		return;
	level = SessionPinPrinting();
	PrintText(printer, psprintf(" %s", generate_opclass_name(class)));
	SessionUnpin(level);
	if (element->opclassopts != NIL)
		PrintText(printer, psprintf(" %s", PrintOptions(element->opclassopts)));
}

/* Print the value of a key element, and its collation; return its type. */
static Oid
PrintElementValue(DefinitionPrinter *printer, const IndexElem *element, ParseExprKind kind)
{
	Node *raw = element->expr;
	List *collation = element->collation;
	Oid natural;
	Oid type;

	/* As in the server, a COLLATE on top belongs to the element, and (x) is the column x. */
	for (; raw != NULL && IsA(raw, CollateClause); raw = ((CollateClause *) raw)->arg)
		if (collation == NIL)
			collation = ((CollateClause *) raw)->collname;
	if (raw == NULL)
	{
		Field *field = ScopeColumn(printer->scope, element->name, printer->source);

		type = field->type->sql.oid;
		natural = field->collationOid;
		PrintText(printer, PrintColumnName(printer, element->name, true));
	}
	else
	{
		Expression *expression = Transform(printer, raw, kind);
		bool column = IsA(expression->node, Var);
		char *sql = column ? expression->sql : psprintf("(%s)", expression->sql);

		type = exprType(expression->node);
		natural = exprCollation(expression->node);
		AddKey(printer->definition, sql,
			   column ? ((Field *) linitial(expression->fields))->name : "expr");
		PrintText(printer, sql);
	}

	if (collation != NIL && get_collation_oid(collation, false) != natural)
		PrintText(printer,
				  psprintf(" COLLATE %s", CollationSql(get_collation_oid(collation, false))));
	return type;
}

/* Print one key of an index, exclusion constraint or partitioning; return its type. */
Oid
PrintElement(DefinitionPrinter *printer, const IndexElem *element, const char *method,
			 ParseExprKind kind)
{
	Oid type = PrintElementValue(printer, element, kind);
	bool descending = element->ordering == SORTBY_DESC;

	PrintOperatorClass(printer, element, type, method);
	if (descending)
		PrintText(printer, " DESC");
	if (element->nulls_ordering == (descending ? SORTBY_NULLS_LAST : SORTBY_NULLS_FIRST))
		PrintText(printer, descending ? " NULLS LAST" : " NULLS FIRST");
	return type;
}
