/*
 * definition.c
 *		Parsing and printing the definitions of indexes, constraints and partitioning.
 *
 * The server prints only objects that exist, and planning creates none.  So a
 * definition is parsed inside a statement that is never run, and printed from
 * the tree.  Both sides of a comparison go through this printer, which leaves out
 * what is the default anyway, as the server does.
 *
 * The user's text itself never reaches a statement that runs.  It must parse as exactly one
 * definition, and what is printed from the tree has its names quoted and its expressions
 * deparsed.
 *
 * The Scope's fields are bound, and the Scope has a relation.  Operator classes, collations,
 * operators and referenced tables are looked up under the caller's search_path, and are not
 * locked.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "commands/defrem.h"
#include "parser/parse_oper.h"
#include "parser/parse_target.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "schema/catalog.h"
#include "schema/definition.h"
#include "schema/neighbors.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/session.h"
#include "types/collation.h"

typedef struct DefinitionPrinter
{
	const Scope *scope;
	TextSource source;
	Definition *definition;
	char *tablespace; /* for an index that names none */
	List *keyOptions; /* for a key that has none */
} DefinitionPrinter;

/* Append to both texts of the definition.  What is not compared is appended to its sql alone. */
static void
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
	definition->serverNames = lappend(definition->serverNames, name);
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

/*
 * Print a list of column names, as String nodes, in parentheses.  beforeLast and afterLast go
 * around the last name, for PERIOD and WITHOUT OVERLAPS.
 */
static void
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
static char *
PrintExpression(DefinitionPrinter *printer, Node *raw, ParseExprKind kind)
{
	return Transform(printer, raw, kind)->sql;
}

/*
 * A list of DefElems as SQL, in parentheses.  The options are sorted, and on and off become
 * true and false, so that such differences in spelling do not count in a comparison.
 */
char *
DefinitionOptionsSql(List *options)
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

/* Print the element's operator class, unless it is the default and has no options. */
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
		PrintText(printer, psprintf(" %s", DefinitionOptionsSql(element->opclassopts)));
}

/* Print the value of a key element, and its collation; return its type. */
static Oid
PrintElementValue(DefinitionPrinter *printer, const IndexElem *element, ParseExprKind kind)
{
	Node *raw = element->expr;
	List *collation = element->collation;
	Oid natural;
	Oid type;

	/* As in the server, an outermost COLLATE belongs to the element, and (x) is the column x. */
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
		if (!column && FigureIndexColname(raw) != NULL)
			llast(printer->definition->serverNames) = FigureIndexColname(raw);
		PrintText(printer, sql);
	}

	if (collation != NIL && get_collation_oid(collation, false) != natural)
		PrintText(printer,
				  psprintf(" COLLATE %s", CollationSql(get_collation_oid(collation, false))));
	return type;
}

/* Print one key of an index, exclusion constraint or partitioning; return its type. */
static Oid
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

static const char *const examples[NUM_OBJECT_KINDS] = {
	[OBJECT_KIND_PRIMARY_KEY] = "Write a definition such as \"PRIMARY KEY (id) INCLUDE (name)\".",
	[OBJECT_KIND_INDEX] =
		"Write the text from USING on, such as \"USING btree (lower(name)) WHERE active\".",
	[OBJECT_KIND_CONSTRAINT] =
		"Write one CHECK, UNIQUE, FOREIGN KEY or EXCLUDE clause, such as \"CHECK (total >= 0)\".",
};

static void
NotOneDefinition(void)
{
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("the text is not exactly one definition of its kind"));
}

/*
 * Parse the text as the end of a statement that begins with the prefix.  The statement is never
 * analyzed or run, and a text that adds a second statement is refused.
 */
Node *
DefinitionParseAfter(const char *prefix, const char *sql, NodeTag tag)
{
	List *statements = SessionParse(psprintf("%s %s", prefix, sql), RAW_PARSE_DEFAULT);

	if (list_length(statements) != 1 || nodeTag(linitial_node(RawStmt, statements)->stmt) != tag)
		NotOneDefinition();
	return linitial_node(RawStmt, statements)->stmt;
}

static DefinitionPrinter
PrinterCreate(const Scope *scope, TextSource source)
{
	DefinitionPrinter printer = {scope, source, palloc0(sizeof(Definition))};

	initStringInfo(&printer.definition->sql);
	initStringInfo(&printer.definition->key);
	printer.definition->deferral = "";
	return printer;
}

static void
PrintInclude(DefinitionPrinter *printer, List *names)
{
	if (names == NIL)
		return;
	PrintText(printer, " INCLUDE ");
	PrintColumns(printer, names, false, "", "");
}

/* Print an index's WITH, tablespace and WHERE.  The tablespace is not compared. */
static void
PrintIndexTail(DefinitionPrinter *printer, List *options, const char *keyword,
			   const char *tablespace, Node *where)
{
	Definition *definition = printer->definition;

	if (options != NIL)
		PrintText(printer, psprintf(" WITH %s", DefinitionOptionsSql(options)));
	if (tablespace == NULL)
		tablespace = printer->tablespace;
	if (tablespace != NULL)
		appendStringInfo(&definition->sql, " %s %s", keyword, quote_identifier(tablespace));
	if (where != NULL)
	{
		definition->predicate = PrintExpression(printer, where, EXPR_KIND_INDEX_PREDICATE);
		PrintText(printer, psprintf(" WHERE (%s)", definition->predicate));
	}
}

static void
PrintIndex(DefinitionPrinter *printer, const IndexStmt *index)
{
	List *included = NIL;

	PrintText(printer, psprintf("USING %s (", quote_identifier(index->accessMethod)));
	foreach_node(IndexElem, element, index->indexParams)
	{
		PrintText(printer, foreach_current_index(element) > 0 ? ", " : "");
		PrintElement(printer, element, index->accessMethod, EXPR_KIND_INDEX_EXPRESSION);
	}
	PrintText(printer, ")");
	foreach_node(IndexElem, element, index->indexIncludingParams)
	{
		if (element->name == NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("INCLUDE takes only columns"));
		included = lappend(included, makeString(element->name));
	}
	PrintInclude(printer, included);
	printer->definition->nullsNotDistinct = index->nulls_not_distinct;
	PrintText(printer, index->nulls_not_distinct ? " NULLS NOT DISTINCT" : "");
	PrintIndexTail(printer, index->options, "TABLESPACE", index->tableSpace, index->whereClause);
	printer->definition->indexSql = printer->definition->sql.data;
}

/*
 * Print a PRIMARY KEY or UNIQUE constraint.  pg_get_constraintdef leaves out their storage
 * options, so those are not compared.
 */
static void
PrintUniqueKey(DefinitionPrinter *printer, const Constraint *constraint)
{
	Definition *definition = printer->definition;
	const char *nulls = constraint->nulls_not_distinct ? " NULLS NOT DISTINCT" : "";
	List *options = constraint->options != NIL ? constraint->options : printer->keyOptions;
	char *with = options != NIL ? psprintf(" WITH %s", DefinitionOptionsSql(options)) : "";
	char *tablespace =
		constraint->indexspace != NULL ? constraint->indexspace : printer->tablespace;
	int start;

	if (constraint->keys == NIL)
		NotOneDefinition();
	definition->unique = true;
	definition->nullsNotDistinct = constraint->nulls_not_distinct;
	definition->temporal = ConstraintIsWithoutOverlaps(constraint);
	PrintText(
		printer,
		psprintf("%s%s ", constraint->contype == CONSTR_PRIMARY ? "PRIMARY KEY" : "UNIQUE", nulls));
	start = definition->sql.len;
	PrintColumns(printer, constraint->keys, true, "",
				 definition->temporal ? " WITHOUT OVERLAPS" : "");
	PrintInclude(printer, constraint->including);
	if (!definition->temporal)
		definition->indexSql = psprintf(
			"USING btree %s%s%s%s", definition->sql.data + start, nulls, with,
			tablespace != NULL ? psprintf(" TABLESPACE %s", quote_identifier(tablespace)) : "");
	appendStringInfoString(&definition->sql, with);
	PrintIndexTail(printer, NIL, "USING INDEX TABLESPACE", tablespace, NULL);
}

static void
PrintExclusion(DefinitionPrinter *printer, const Constraint *constraint)
{
	Definition *definition = printer->definition;

	PrintText(printer, psprintf("EXCLUDE USING %s (", quote_identifier(constraint->access_method)));
	foreach_node(List, pair, constraint->exclusions)
	{
		Oid type;

		PrintText(printer, foreach_current_index(pair) > 0 ? ", " : "");
		type = PrintElement(printer, linitial(pair), constraint->access_method,
							EXPR_KIND_INDEX_EXPRESSION);
		definition->operators =
			lappend(definition->operators,
					SqlOperatorName(compatible_oper_opid(lsecond(pair), type, type, false)));
		PrintText(printer, psprintf(" WITH %s", (char *) llast(definition->operators)));
	}
	PrintText(printer, ")");
	PrintInclude(printer, constraint->including);
	PrintIndexTail(printer, constraint->options, "USING INDEX TABLESPACE", constraint->indexspace,
				   constraint->where_clause);
}

static List *
PrimaryKeyColumns(Oid relid)
{
	foreach_ptr(HeapTupleData, tuple, CatalogsConstraints(relid))
	{
		Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(tuple);

		if (form->contype == CONSTRAINT_PRIMARY)
			return CatalogIndexColumns(form->conindid);
	}
	return NIL;
}

/*
 * Find the referenced table.  The table itself, or one that is planned with it, may not exist yet.
 * For those, return the future columns; for any other, set *relid and return NULL.
 */
static const Scope *
ResolveTable(DefinitionPrinter *printer, const RangeVar *name, Oid *relid)
{
	Definition *definition = printer->definition;
	const NamedRelation *self = printer->scope->relation;
	const Neighbor *neighbor = NeighborFind(self, name);
	bool ownName =
		strcmp(name->relname, self->name) == 0 &&
		(name->schemaname == NULL || get_namespace_oid(name->schemaname, true) == self->namespace);

	if (neighbor != NULL && neighbor->after == NULL && printer->source == TEXT_REQUESTED)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("referenced table %s would be dropped", neighbor->table->sql),
				errhint("Add it to the blueprint, or remove the foreign key."));
	if (neighbor != NULL && neighbor->after != NULL && strcmp(neighbor->table->sql, self->sql) != 0)
	{
		definition->referencedSql = neighbor->table->sql;
		definition->awaitsKey = neighbor->rekeyed;
		return neighbor->after;
	}
	*relid =
		ownName && !OidIsValid(self->relid) ? InvalidOid : RangeVarGetRelid(name, NoLock, ownName);
	definition->referencesItself = !OidIsValid(*relid) || *relid == self->relid;
	definition->referencedSql = definition->referencesItself ? self->sql : RelationSql(*relid);
	return definition->referencesItself ? printer->scope : NULL;
}

/* Find the referenced table and columns. */
static void
ResolveReference(DefinitionPrinter *printer, const Constraint *constraint)
{
	Definition *definition = printer->definition;
	Oid relid = InvalidOid;
	const Scope *future = ResolveTable(printer, constraint->pktable, &relid);
	List *names = NIL;

	foreach_node(String, column, constraint->pk_attrs)
		names = lappend(names, strVal(column));
	if (names == NIL)
		names = future != NULL ? future->primaryKey : PrimaryKeyColumns(relid);
	if (names == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_FOREIGN_KEY),
				errmsg("referenced table %s has no primary key", definition->referencedSql),
				errhint("Name the referenced columns."));

	foreach_ptr(char, column, names)
	{
		char *current = column;

		if (definition->referencesItself)
		{
			Field *field =
				ScopeColumn(printer->scope, column,
							constraint->pk_attrs != NIL ? printer->source : TEXT_REQUESTED);

			definition->fields = list_append_unique_ptr(definition->fields, field);
			current = FieldCurrentName(field);
		}
		else if (printer->source == TEXT_REQUESTED &&
				 (future != NULL ? FieldIndexExact(future->columns, column) == NULL
								 : get_attnum(relid, column) == InvalidAttrNumber))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("referenced table %s has no column \"%s\"", definition->referencedSql,
						   column));
		definition->referencedColumns = lappend(definition->referencedColumns, current);
	}
}

static void
PrintAction(DefinitionPrinter *printer, const char *event, char action)
{
	if (action != FKCONSTR_ACTION_NOACTION)
		PrintText(printer, psprintf(" ON %s %s", event,
									action == FKCONSTR_ACTION_RESTRICT	? "RESTRICT"
									: action == FKCONSTR_ACTION_CASCADE ? "CASCADE"
									: action == FKCONSTR_ACTION_SETNULL ? "SET NULL"
																		: "SET DEFAULT"));
}

static void
PrintForeignKey(DefinitionPrinter *printer, const Constraint *constraint)
{
	Definition *definition = printer->definition;
	List *leading;
	const char *period;

	definition->temporal = ConstraintHasPeriod(constraint);
	definition->matchFull = constraint->fk_matchtype == FKCONSTR_MATCH_FULL;
	period = definition->temporal ? "PERIOD " : "";
	PrintText(printer, "FOREIGN KEY ");
	PrintColumns(printer, constraint->fk_attrs, true, period, "");

	ResolveReference(printer, constraint);
	leading = list_delete_last(list_copy(definition->referencedColumns));
	PrintText(printer, psprintf(" REFERENCES %s (%s%s%s%s)", definition->referencedSql,
								StringsQuoteNames(leading), leading != NIL ? ", " : "", period,
								quote_identifier(llast(definition->referencedColumns))));
	PrintText(printer, definition->matchFull ? " MATCH FULL" : "");
	PrintAction(printer, "UPDATE", constraint->fk_upd_action);
	PrintAction(printer, "DELETE", constraint->fk_del_action);
	if (constraint->fk_del_set_cols != NIL)
	{
		PrintText(printer, " ");
		PrintColumns(printer, constraint->fk_del_set_cols, false, "", "");
	}
}

/* The parse tree of exactly one constraint, in which no name has been looked up yet. */
Constraint *
DefinitionRawConstraint(const char *sql)
{
	AlterTableStmt *statement = (AlterTableStmt *) DefinitionParseAfter(
		"ALTER TABLE t ADD CONSTRAINT c", sql, T_AlterTableStmt);

	if (list_length(statement->cmds) != 1)
		NotOneDefinition();
	return castNode(Constraint, linitial_node(AlterTableCmd, statement->cmds)->def);
}

static void
PrintConstraint(DefinitionPrinter *printer, const Constraint *constraint, ObjectKind kind)
{
	Definition *definition = printer->definition;

	if ((constraint->contype == CONSTR_PRIMARY) != (kind == OBJECT_KIND_PRIMARY_KEY))
		NotOneDefinition();
	definition->type = constraint->contype;
	switch (constraint->contype)
	{
		case CONSTR_CHECK:
			definition->predicate =
				PrintExpression(printer, constraint->raw_expr, EXPR_KIND_CHECK_CONSTRAINT);
			PrintText(printer, psprintf("CHECK (%s)%s", definition->predicate,
										constraint->is_no_inherit ? " NO INHERIT" : ""));
			break;
		case CONSTR_PRIMARY:
		case CONSTR_UNIQUE:
			PrintUniqueKey(printer, constraint);
			break;
		case CONSTR_EXCLUSION:
			PrintExclusion(printer, constraint);
			break;
		case CONSTR_FOREIGN:
			PrintForeignKey(printer, constraint);
			break;
		default:
			NotOneDefinition();
	}
	if (constraint->deferrable)
		definition->deferral =
			constraint->initdeferred ? " DEFERRABLE INITIALLY DEFERRED" : " DEFERRABLE";
	definition->notValid = constraint->skip_validation;
	definition->notEnforced = !DefinitionHasIndex(definition) && !ConstraintIsEnforced(constraint);
	PrintText(printer, definition->deferral);
	PrintText(printer, definition->notEnforced ? " NOT ENFORCED" : "");
}

static Definition *
Parse(DefinitionPrinter printer, ObjectKind kind, const char *sql)
{
	int level = ExpressionPinFor(printer.source);

	if (kind == OBJECT_KIND_INDEX)
		PrintIndex(&printer,
				   (IndexStmt *) DefinitionParseAfter("CREATE INDEX ON s.t", sql, T_IndexStmt));
	else
		PrintConstraint(&printer, DefinitionRawConstraint(sql), kind);
	SessionUnpin(level);
	return printer.definition;
}

/* Parse an object's definition over the scope's columns.  An error names the object. */
Definition *
DefinitionParse(const Scope *scope, const TableObject *object, TextSource source)
{
	char *sql = TableObjectText(object);
	Definition *definition;

	AT_TEXT(psprintf("invalid %s \"%s\"", ObjectKindName(object->kind),
					 object->name != NULL ? object->name : sql),
			examples[object->kind],
			definition = Parse(PrinterCreate(scope, source), object->kind, sql));
	definition->unique |= object->unique;
	return definition;
}

/*
 * A copy of a definition that has an index, with this tablespace and these options of a key
 * wherever it states none.  They may be NULL and NIL.
 */
Definition *
DefinitionStoredAs(const Scope *scope, ObjectKind kind, const Definition *definition,
				   char *tablespace, List *keyOptions)
{
	DefinitionPrinter printer = PrinterCreate(scope, TEXT_PRINTED);

	Assert(DefinitionHasIndex(definition));
	printer.tablespace = tablespace;
	printer.keyOptions = keyOptions;
	printer.definition->unique = definition->unique;
	return Parse(printer, kind, definition->sql.data);
}

/* A text that two definitions share if they mean the same; see ExpressionKey. */
char *
DefinitionKey(const Scope *scope, ObjectKind kind, const Definition *definition)
{
	char *key = definition->key.data;

	for (int round = 0; definition->hasExpression && round < MAX_PRINT_ROUNDS; round++)
	{
		char *previous = key;

		key = Parse(PrinterCreate(scope, TEXT_PRINTED), kind, key)->key.data;
		if (strcmp(key, previous) == 0)
			break;
	}
	return key;
}

static void
PrintPartitioning(DefinitionPrinter *printer, const char *sql)
{
	CreateStmt *statement =
		(CreateStmt *) DefinitionParseAfter("CREATE TABLE t () PARTITION BY", sql, T_CreateStmt);
	char strategy = PartitionSpecStrategy(statement->partspec);

	if (strategy == '\0' || statement->options != NIL || statement->tablespacename != NULL ||
		statement->accessMethod != NULL || statement->oncommit != ONCOMMIT_NOOP)
		NotOneDefinition();
	printer->definition->strategy = strategy;
	PrintText(printer, strategy == PARTITION_STRATEGY_HASH	 ? "HASH ("
					   : strategy == PARTITION_STRATEGY_LIST ? "LIST ("
															 : "RANGE (");
	foreach_node(PartitionElem, part, statement->partspec->partParams)
	{
		IndexElem element = {.name = part->name,
							 .expr = part->expr,
							 .collation = part->collation,
							 .opclass = part->opclass};

		PrintText(printer, foreach_current_index(part) > 0 ? ", " : "");
		PrintElement(printer, &element, strategy == PARTITION_STRATEGY_HASH ? "hash" : "btree",
					 EXPR_KIND_PARTITION_EXPRESSION);
	}
	PrintText(printer, ")");
}

/* Parse the text that follows PARTITION BY. */
Definition *
DefinitionOfPartitioning(const Scope *scope, const char *sql, TextSource source)
{
	DefinitionPrinter printer = PrinterCreate(scope, source);
	int level = ExpressionPinFor(source);

	AT_TEXT("invalid \"partitionBy\"",
			"Write the text after PARTITION BY, such as \"RANGE (day)\".",
			PrintPartitioning(&printer, sql));
	SessionUnpin(level);
	return printer.definition;
}

/* Is it an index, or a constraint that the server enforces with an index of its own? */
bool
DefinitionHasIndex(const Definition *definition)
{
	return definition->type != CONSTR_CHECK && definition->type != CONSTR_FOREIGN;
}

/* Could it be a replica identity, or what a foreign key refers to? */
bool
DefinitionIdentifiesRows(const Definition *definition)
{
	return definition->unique && definition->predicate == NULL && !definition->hasExpression &&
		   definition->deferral[0] == '\0';
}
