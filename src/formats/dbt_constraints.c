/*
 * dbt_constraints.c
 *		The constraints and indexes of a dbt model.
 *
 * A constraint's "expression" is SQL.  It goes into the document only once the server's parser
 * has found it to be one constraint, and it is never run here.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/builtins.h"

#include "compat.h"
#include "formats/dbt_constraints.h"
#include "formats/import.h"
#include "schema/names.h"
#include "server/errors.h"

#define NOTE_TEMPLATE "a constraint that needs Jinja is left out"
#define NOTE_EXPRESSION "the expression of a key or of not_null is left out"

/* Does the text hold Jinja, which only dbt can render? */
bool
DbtIsTemplate(const char *text)
{
	return strstr(text, "{{") != NULL || strstr(text, "{%") != NULL || strstr(text, "{#") != NULL;
}

/* dbt pastes a column's name into SQL, so some files put SQL's quotes into the name. */
char *
DbtColumnName(char *name)
{
	size_t length = strlen(name);

	if (length > 2 && (name[0] == '"' || name[0] == '`') &&
		strchr(name + 1, name[0]) == name + length - 1)
		return pnstrdup(name + 1, length - 2);
	return name;
}

static List *
ReadColumnNames(Walk *walk, Tree *owner, const char *key)
{
	List *names = NIL;

	foreach_ptr(char, name, WalkTexts(walk, owner, key))
		names = lappend(names, DbtColumnName(name));
	return names;
}

/* Return a name of another table as SQL.  dbt leaves it unquoted, so PostgreSQL folds its case. */
static const char *
FoldedSql(char *name)
{
	char *inner = DbtColumnName(name);

	return quote_identifier(
		inner != name ? inner : downcase_identifier(name, (int) strlen(name), false, false));
}

/*
 * Return the table that "to" names, as SQL, or NULL if that needs dbt.  In ref('model'), with or
 * without a package before it, the table has the model's name.  In source('source', 'table'), the
 * source's name is the schema.
 */
static const char *
ReadTarget(Walk *walk, const char *to)
{
	bool isSource = strncmp(to, "source(", strlen("source(")) == 0;
	const char *next = to + strcspn(to, "(");
	List *names = NIL;

	if (!isSource && strncmp(to, "ref(", strlen("ref(")) != 0)
		return DbtIsTemplate(to) ? NULL : to;
	do
	{
		const char *end;

		next += 1 + strspn(next + 1, " ");
		end = *next == '\'' || *next == '"' ? strchr(next + 1, *next) : NULL;
		if (end == NULL)
			return NULL;
		names = lappend(names, pnstrdup(next + 1, end - next - 1));
		next = end + 1 + strspn(end + 1, " ");
	} while (*next == ',');
	if (strcmp(next, ")") != 0 || list_length(names) > 2 || (isSource && list_length(names) < 2))
		return NULL;
	WalkNote(walk, "a foreign key names its table as dbt does where no alias or schema is set");
	return quote_qualified_identifier(isSource ? linitial(names) : NULL, llast(names));
}

/* Return what follows REFERENCES, or NULL if that needs dbt.  Before "to", "expression" held it. */
static const char *
ReadReference(Walk *walk, Tree *source, const char *expression)
{
	char *to = ImportDescription(walk, source, "to");
	const char *table;
	List *columns = NIL;

	if (to == NULL && expression == NULL)
		WalkError(walk, "a foreign key does not name its table", "Add \"to\" and \"to_columns\".");
	if (to == NULL)
		return expression;
	if (expression != NULL)
		WalkNote(walk, NOTE_EXPRESSION);
	table = ReadTarget(walk, to);
	foreach_ptr(char, column, WalkTexts(walk, source, "to_columns"))
		columns = lappend(columns, unconstify(char *, FoldedSql(column)));
	if (table == NULL || columns == NIL)
		return table;
	return psprintf("%s (%s)", table, StringsJoin(columns, ", "));
}

/* Add a constraint or an index, once the server's parser has taken its definition as just that. */
static TableObject *
AddDefinition(Walk *walk, Schema *schema, ObjectKind kind, char *definition)
{
	TableObject *object = ImportDefinition(walk, schema, kind, definition);

	AT_PLACE(WalkPlace(walk), "Write it as PostgreSQL's SQL.", ImportCheckDefinition(object));
	return object;
}

/* As in the other constraints, a name may differ from its column's in case. */
static void
SetNotNull(Walk *walk, Schema *schema, List *columns)
{
	foreach_ptr(char, name, columns)
	{
		Field *field = StringMapGet(walk->state, name);

		if (field == NULL)
		{
			WalkSpend(walk, (Size) list_length(schema->fields) * NAMEDATALEN);
			field = FieldIndexFind(FieldIndexCreate(schema->fields, false), name);
		}
		if (field == NULL)
			WalkError(walk, psprintf("not_null names \"%s\", which is not a column", name), NULL);
		field->nullable = NULLABLE_NO;
	}
}

/* Read a constraint on these columns.  Return its object, or NULL if it has none. */
static TableObject *
ReadConstraint(Walk *walk, Schema *schema, Tree *source, const char *type, List *columns)
{
	char *expression = ImportDescription(walk, source, "expression");
	const char *reference;

	if (expression != NULL && DbtIsTemplate(expression) &&
		(strcmp(type, "check") == 0 || strcmp(type, "foreign_key") == 0))
	{
		WalkNote(walk, NOTE_TEMPLATE);
		return NULL;
	}
	if (strcmp(type, "check") == 0)
	{
		WalkText(walk, WalkRequire(walk, source, "expression"));
		return AddDefinition(walk, schema, OBJECT_KIND_CONSTRAINT,
							 psprintf("CHECK (%s)", expression != NULL ? expression : ""));
	}
	if (columns == NIL)
		WalkError(walk, psprintf("a constraint of type %s has no columns", type),
				  "Add \"columns\".");
	if (strcmp(type, "foreign_key") == 0)
	{
		if ((reference = ReadReference(walk, source, expression)) != NULL)
			return AddDefinition(
				walk, schema, OBJECT_KIND_CONSTRAINT,
				psprintf("FOREIGN KEY (%s) REFERENCES %s", StringsQuoteNames(columns), reference));
		WalkNote(walk, NOTE_TEMPLATE);
		return NULL;
	}
	if (expression != NULL)
		WalkNote(walk, NOTE_EXPRESSION);
	if (strcmp(type, "unique") == 0)
		return AddDefinition(walk, schema, OBJECT_KIND_CONSTRAINT,
							 psprintf("UNIQUE (%s)", StringsQuoteNames(columns)));
	if (strcmp(type, "not_null") == 0)
	{
		SetNotNull(walk, schema, columns);
		return NULL;
	}
	if (schema->managesObjects[OBJECT_KIND_PRIMARY_KEY])
		WalkError(walk, "it has more than one primary key",
				  "List the key's columns in one constraint of the model.");
	return ImportObject(schema, OBJECT_KIND_PRIMARY_KEY, columns);
}

/*
 * Read the "constraints" of a column, or those of the model if column is NULL.  The walk's state
 * maps the name of each column to its Field.
 */
void
DbtReadConstraints(Walk *walk, Schema *schema, Tree *owner, Field *column)
{
	List *known = list_make5("not_null", "unique", "primary_key", "foreign_key", "check");

	foreach_ptr(Tree, source, WalkArray(walk, owner, "constraints"))
	{
		char *type = WalkText(walk, WalkRequire(walk, source, "type"));
		TableObject *object;

		WalkVisit(walk, source);
		if (strcmp(type, "custom") != 0 && !StringsContain(known, type))
			WalkError(walk, psprintf("unknown constraint type \"%s\"", type),
					  psprintf("Use %s or custom.", StringsJoin(known, ", ")));
		if (strcmp(type, "not_null") == 0 && TreeGet(source, "name") != NULL)
			WalkNote(walk, "the name of a not_null constraint is left out");
		if (strcmp(type, "custom") == 0)
			WalkNote(walk, "a custom constraint is left out");
		else if (column != NULL && strcmp(type, "not_null") == 0 &&
				 TreeGet(source, "expression") == NULL)
			column->nullable = NULLABLE_NO;
		else if (column != NULL && StringMapGet(walk->state, column->name) != column)
			WalkNote(walk, "a constraint on a nested field is left out");
		else if ((object =
					  ReadConstraint(walk, schema, source, type,
									 column != NULL ? list_make1(column->name)
													: ReadColumnNames(walk, source, "columns"))))
			object->name = ImportDescription(walk, source, "name");
	}
}

/* Read the "indexes" that a model's config has for PostgreSQL.  dbt pastes their keys as SQL. */
void
DbtReadIndexes(Walk *walk, Schema *schema, Tree *config)
{
	foreach_ptr(Tree, source, WalkArray(walk, config, "indexes"))
	{
		char *method = ImportDescription(walk, source, "type");
		TableObject *index;

		WalkVisit(walk, source);
		WalkRequire(walk, source, "columns");
		index =
			AddDefinition(walk, schema, OBJECT_KIND_INDEX,
						  psprintf("USING %s (%s)", method != NULL ? FoldedSql(method) : "btree",
								   StringsJoin(WalkTexts(walk, source, "columns"), ", ")));
		index->unique = WalkBool(walk, source, "unique", false);
	}
}
