/*
 * sql_columns.c
 *		A script's columns, constraints and indexes.
 *
 * Expressions and definitions keep the text that they have in the script.  A document has no
 * constraints inside a column, so those get the column's name and become the table's.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "formats/import.h"
#include "formats/primitive.h"
#include "formats/sql_table.h"
#include "schema/definition.h"

static bool
IsSerial(const TypeName *name)
{
	return list_length(name->names) == 1 && name->arrayBounds == NIL && name->typmods == NIL &&
		   OidIsValid(SqlTypeOfSerial(strVal(linitial(name->names))));
}

static DataType *
ReadType(ScriptTable *table, const TypeName *name)
{
	Script *script = table->script;
	DataType *type;
	int first;
	int end;

	if (name->setof)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("a column cannot be declared SETOF"));
	if (IsSerial(name))
		return TypeMakePrimitive(strVal(linitial(name->names)));
	if ((type = PrimitiveBuiltin(name)) != NULL)
		return type;

	first = end = ScriptNameEnd(script, name->location);
	if (name->typmods != NIL)
		end = ScriptListEnd(script, first);
	type = TypeMakePrimitive(NameListToQuotedString(name->names));

	/* Quotes keep a user's type named long or duration from meaning what it does in a document. */
	if (list_length(name->names) == 1 && type->name[0] != '"')
		type->name = psprintf("\"%s\"", type->name);
	type->name = psprintf("%s%s%s", type->name, ScriptText(script, first, end),
						  name->arrayBounds != NIL ? "[]" : "");
	return type;
}

/* Return the collation as a document names it. */
static char *
ReadCollation(const CollateClause *clause)
{
	List *name = clause->collname;

	if (list_length(name) == 1 || strcmp(strVal(linitial(name)), "pg_catalog") == 0)
		return strVal(llast(name));
	return NameListToQuotedString(name);
}

/* Return the token after "CONSTRAINT name", or the constraint's first if it has no name. */
static int
BodyOf(const Script *script, const Constraint *constraint)
{
	int first = ScriptTokenAt(script, constraint->location);

	if (constraint->conname == NULL)
		return first;
	return ScriptNameEnd(script, script->tokens[Min(first + 1, script->count)].start);
}

/* Add a constraint of the table.  A primary key needs its definition only if it has options. */
static void
AddConstraint(ScriptTable *table, char *name, char *definition)
{
	Constraint *constraint = DefinitionRawConstraint(definition);
	bool primary = constraint->contype == CONSTR_PRIMARY;
	TableObject *object;

	if (constraint->indexname != NULL)
		TableRefuse("a constraint with USING INDEX");
	if (primary && SchemaPrimaryKey(table->schema) != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("the table has more than one primary key"));
	object =
		ImportDefinition(table->walk, table->schema,
						 primary ? OBJECT_KIND_PRIMARY_KEY : OBJECT_KIND_CONSTRAINT, definition);
	object->name = name;
	TableAddPart(table, OBJECT_TABCONSTRAINT, name, object);
	if (!primary)
		return;
	foreach_node(String, key, constraint->keys)
		object->columns = lappend(object->columns, TableColumn(table, strVal(key))->name);
	if (constraint->including == NIL && constraint->options == NIL && !constraint->deferrable &&
		constraint->indexspace == NULL && !ConstraintIsWithoutOverlaps(constraint))
		object->definition = NULL;
}

static void
SetNotNull(ScriptTable *table, Field *field, const Constraint *constraint)
{
	field->nullable = NULLABLE_NO;
	if (constraint->conname != NULL || constraint->is_no_inherit || constraint->skip_validation)
		WalkNoteLine(table->walk, "the name or option of a NOT NULL constraint is passed over");
}

/* Add a constraint that stands beside the columns, or in ALTER TABLE. */
void
TableAddConstraint(ScriptTable *table, const Constraint *constraint)
{
	int body = BodyOf(table->script, constraint);

	TablePointAt(table, body);
	if (constraint->contype == CONSTR_NOTNULL)
		SetNotNull(table, TableColumn(table, strVal(linitial(constraint->keys))), constraint);
	else
		AddConstraint(table, constraint->conname,
					  ScriptText(table->script, body, ScriptItemEnd(table->script, body)));
}

/* Return the token after the nth constraint of a column: what follows it starts there. */
static int
EndOf(const Script *script, const ColumnDef *column, int n)
{
	int location = list_nth_node(Constraint, column->constraints, n)->location;
	int end =
		n + 1 < list_length(column->constraints)
			? ScriptTokenAt(script, list_nth_node(Constraint, column->constraints, n + 1)->location)
			: ScriptItemEnd(script, ScriptTokenAt(script, location));

	if (column->collClause != NULL && column->collClause->location > location)
		return Min(end, ScriptTokenAt(script, column->collClause->location));
	return end;
}

/* Is it a clause such as DEFERRABLE, which the parser lists after the constraint that it is for? */
static bool
IsAttribute(const Constraint *constraint)
{
	return constraint->contype >= CONSTR_ATTR_DEFERRABLE;
}

/* Return a column's nth constraint, with its attributes, as a table's constraint is written. */
static char *
DefinitionOf(const Script *script, const ColumnDef *column, int n)
{
	Constraint *constraint = list_nth(column->constraints, n);
	const char *name = quote_identifier(column->colname);
	int body = BodyOf(script, constraint);
	int rest = body;
	StringInfoData sql;

	initStringInfo(&sql);
	if (constraint->contype == CONSTR_PRIMARY)
		rest = body + 2;
	else if (constraint->contype == CONSTR_UNIQUE)
		rest =
			(ScriptIs(script, body + 1, "nulls") ? ScriptFind(script, body, "distinct") : body) + 1;
	if (constraint->contype == CONSTR_FOREIGN)
		appendStringInfo(&sql, "FOREIGN KEY (%s) ", name);
	else if (rest > body)
		appendStringInfo(&sql, "%s (%s)%s", ScriptText(script, body, rest), name,
						 rest < EndOf(script, column, n) ? " " : "");
	appendStringInfoString(&sql, ScriptText(script, rest, EndOf(script, column, n)));
	while (++n < list_length(column->constraints) && IsAttribute(list_nth(column->constraints, n)))
		appendStringInfo(&sql, " %s",
						 ScriptText(script, BodyOf(script, list_nth(column->constraints, n)),
									EndOf(script, column, n)));
	return sql.data;
}

static void
ReadGenerated(const Script *script, Field *field, int body)
{
	int first = ScriptFind(script, body, "(") + 1;
	int end = ScriptItemEnd(script, first);

	field->generatedSql = ScriptText(script, first, end);
	field->virtual = !ScriptIs(script, end + 1, "stored");
}

static bool
IsTableConstraint(const Constraint *constraint)
{
	return constraint->contype == CONSTR_CHECK || constraint->contype == CONSTR_PRIMARY ||
		   constraint->contype == CONSTR_UNIQUE || constraint->contype == CONSTR_FOREIGN;
}

static void
ReadColumnConstraints(ScriptTable *table, Field *field, const ColumnDef *column)
{
	Script *script = table->script;
	bool takesAttributes = false;
	bool saysNull = false;
	int sources = 0;

	foreach_node(Constraint, constraint, column->constraints)
	{
		int n = foreach_current_index(constraint);
		int body = BodyOf(script, constraint);

		TablePointAt(table, body);
		if (IsAttribute(constraint) && !takesAttributes)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("misplaced %s", ScriptText(script, body, EndOf(script, column, n))));
		takesAttributes = IsAttribute(constraint) || IsTableConstraint(constraint);
		saysNull |= constraint->contype == CONSTR_NULL;
		sources += constraint->contype == CONSTR_DEFAULT ||
				   constraint->contype == CONSTR_GENERATED ||
				   constraint->contype == CONSTR_IDENTITY;
		if (IsTableConstraint(constraint))
			AddConstraint(table, constraint->conname, DefinitionOf(script, column, n));
		else if (constraint->contype == CONSTR_NOTNULL)
			SetNotNull(table, field, constraint);
		else if (constraint->contype == CONSTR_DEFAULT)
			field->defaultSql = ScriptText(script, body + 1, EndOf(script, column, n));
		else if (constraint->contype == CONSTR_GENERATED)
			ReadGenerated(script, field, body);
		else if (constraint->contype == CONSTR_IDENTITY)
			TableSetIdentity(table, field, constraint);
	}
	if (sources + IsSerial(column->typeName) > 1 || (saysNull && field->nullable == NULLABLE_NO))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
			errmsg("the clauses of column \"%s\" contradict each other", field->name),
			errhint(
				"Keep one of NULL and NOT NULL, and one of DEFAULT, GENERATED and a serial type."));
}

void
TableAddColumn(ScriptTable *table, const ColumnDef *column)
{
	Field *field = FieldMake(column->colname, NULL);

	TablePointAt(table, ScriptTokenAt(table->script, column->location));
	SchemaCheckFieldCount(list_length(table->schema->fields) + 1);
	if (StringMapAdd(table->columns, field->name, field) != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("two columns are named \"%s\"", field->name),
				errhint("Rename or remove one of the two."));
	table->schema->fields = lappend(table->schema->fields, field);
	field->type = ReadType(table, column->typeName);
	field->nullable = IsSerial(column->typeName) ? NULLABLE_NO : NULLABLE_YES;
	if (column->collClause != NULL)
		field->collation = ReadCollation(column->collClause);
	if (column->compression != NULL || ColumnDefHasStorage(column) || column->fdwoptions != NIL)
		WalkNoteLine(table->walk, NOTE_COLUMN_STORAGE);
	ReadColumnConstraints(table, field, column);
}

/* Add the index of a statement that ends before this token. */
void
TableAddIndex(ScriptTable *table, const IndexStmt *index, int end)
{
	Script *script = table->script;
	int first = ScriptRelationEnd(script, index->relation);
	TableObject *object;

	object =
		ImportDefinition(table->walk, table->schema, OBJECT_KIND_INDEX,
						 psprintf("%s%s", ScriptIs(script, first, "using") ? "" : "USING btree ",
								  ScriptText(script, first, end)));
	ImportCheckDefinition(object);
	object->name = index->idxname;
	object->unique = index->unique;
	TableAddPart(table, OBJECT_INDEX, object->name, object);
}
