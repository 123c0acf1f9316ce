/*
 * sql_table.c
 *		Finding what a statement names in the table that a script has built so far.
 *
 * Names are only compared with each other.  None is looked up in the catalog.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "formats/sql_table.h"

static bool
SchemasMatch(const char *a, const char *b)
{
	return a == NULL || b == NULL || strcmp(a, b) == 0;
}

/* Do two names mean one relation?  A script may give the schema in one statement only. */
bool
TableNamesMatch(const RangeVar *a, const RangeVar *b)
{
	return strcmp(a->relname, b->relname) == 0 && SchemasMatch(a->schemaname, b->schemaname);
}

/*
 * Does the name mean the table?  Not if another table of the script is written so.  If it could
 * mean either, only the search_path would tell, and that is an error.
 */
bool
TableIs(const ScriptTable *table, const RangeVar *name)
{
	bool ambiguous = false;

	if (!TableNamesMatch(table->name, name))
		return false;
	if (StringsSame(table->name->schemaname, name->schemaname))
		return true;
	foreach_node(RangeVar, other, table->namesakes)
	{
		WalkSpend(table->walk, 0);
		if (StringsSame(other->schemaname, name->schemaname))
			return false;
		ambiguous |= TableNamesMatch(other, name);
	}
	if (ambiguous)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
				errmsg("\"%s\" could mean several tables of the script", name->relname),
				errhint("Write its schema before it."));
	return true;
}

/* Is this list of String nodes, which may be empty, the table's name? */
bool
TableIsNamed(const ScriptTable *table, List *name)
{
	return name != NIL && TableIs(table, makeRangeVarFromNameList(name));
}

/* Could the relation be one of the table's indexes or sequences, which are in its schema? */
bool
TableHasInSchema(const ScriptTable *table, const RangeVar *name)
{
	return SchemasMatch(table->name->schemaname, name->schemaname);
}

Field *
TableColumn(const ScriptTable *table, const char *name)
{
	Field *field = StringMapGet(table->columns, name);

	if (field == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("table \"%s\" has no column \"%s\"", table->name->relname, name));
	return field;
}

/*
 * Let later statements find the TableObject of an index or constraint, or the Attachment of a
 * trigger or policy.  A NULL name does nothing.
 */
void
TableAddPart(ScriptTable *table, ObjectType type, const char *name, void *part)
{
	if (name != NULL && StringMapAdd(table->parts, psprintf("%d %s", type, name), part) != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT), errmsg("\"%s\" is defined twice", name),
				errhint("Rename or remove one of the two."));
}

/* Return what TableAddPart was given, or NULL. */
void *
TablePart(const ScriptTable *table, ObjectType type, const char *name)
{
	return StringMapGet(table->parts, psprintf("%d %s", type, name));
}

/* Let errors and notes give this token's line.  Each loop calls this, so it checks for a cancel. */
void
TablePointAt(ScriptTable *table, int token)
{
	CHECK_FOR_INTERRUPTS();
	table->walk->line = table->script->tokens[Min(token, table->script->count)].line;
}

/* Refuse what cannot be passed over, because the document would describe another table. */
void
TableRefuse(const char *what)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("%s cannot be imported", what),
		errhint("Run the script in a scratch database, and use schema_of or blueprint_of there."));
}
