/*
 * explode.c
 *		The fields of a schema at every level, as one flat list.
 *
 * The trees are unbound, so a type that is only named is not expanded, even if it is a
 * composite type.  Nothing here reads the catalog.  The list points into the tree, which must
 * outlive it.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "compat.h"
#include "schema/explode.h"
#include "schema/names.h"

/* An error lists duplicates until their paths add up to this. */
#define MAX_LISTED_BYTES 65536

static List *AddFields(List *exploded, List *fields, const PathStep *parent);

static PathStep *
StepMake(const PathStep *parent, const char *name)
{
	PathStep *step = palloc(sizeof(PathStep));

	*step = (PathStep){parent, name};
	return step;
}

static List *
AddType(List *exploded, const DataType *type, const PathStep *step)
{
	check_stack_depth();
	switch (type->kind)
	{
		case TYPE_STRUCT:
			return AddFields(exploded, type->fields, step);
		case TYPE_ARRAY:
			return AddType(exploded, type->element, StepMake(step, "element"));
		case TYPE_MAP:
			exploded = AddType(exploded, type->key, StepMake(step, "key"));
			return AddType(exploded, type->element, StepMake(step, "value"));
		default:
			return exploded;
	}
}

static List *
AddFields(List *exploded, List *fields, const PathStep *parent)
{
	foreach_ptr(Field, field, fields)
	{
		ExplodedField *entry = palloc(sizeof(ExplodedField));

		CHECK_FOR_INTERRUPTS();
		*entry = (ExplodedField){{parent, field->name}, field, fields};
		exploded = AddType(lappend(exploded, entry), field->type, &entry->step);
	}
	return exploded;
}

/* ExplodedFields for these fields and all inside them, depth first. */
List *
ExplodeFields(List *fields)
{
	return AddFields(NIL, fields, NULL);
}

/* Like ExplodeFields, for the fields inside a type. */
List *
ExplodeType(const DataType *type)
{
	return AddType(NIL, type, NULL);
}

/* The dotted path; NULL for no step. */
char *
ExplodePath(const PathStep *step)
{
	return step != NULL ? PathAppend(ExplodePath(step->parent), step->name) : NULL;
}

static void
AppendType(StringInfo text, const DataType *type)
{
	check_stack_depth();
	if (type->spelling != NULL || type->name != NULL)
	{
		appendStringInfoString(text, type->spelling != NULL ? type->spelling : type->name);
		return;
	}
	appendStringInfoString(text, type->kind == TYPE_STRUCT ? "struct<"
								 : type->kind == TYPE_MAP  ? "map<"
														   : "array<");
	foreach_ptr(Field, field, type->fields)
	{
		bool bare = strpbrk(field->name, ":,<>\"` \t\r\n\f\v") == NULL;

		appendStringInfo(text, "%s%s:", foreach_current_index(field) > 0 ? "," : "",
						 bare ? field->name : quote_identifier(field->name));
		AppendType(text, field->type);
	}
	if (type->key != NULL)
	{
		AppendType(text, type->key);
		appendStringInfoChar(text, ',');
	}
	if (type->element != NULL)
		AppendType(text, type->element);
	appendStringInfoChar(text, '>');
}

/* The type as one string that a document could give.  A named struct is its name. */
char *
ExplodeTypeText(const DataType *type)
{
	StringInfoData text;

	initStringInfo(&text);
	AppendType(&text, type);
	return text.data;
}

/*
 * An array that says for each column, by position, whether it is NOT NULL: by its "nullable",
 * as a serial or identity, or as part of the primary key.  FieldIsNotNull needs a bound tree
 * for this.
 */
bool *
ExplodeNotNull(const Schema *schema)
{
	bool *notNull = palloc(list_length(schema->fields) * sizeof(bool));
	TableObject *key = SchemaPrimaryKey(schema);
	FieldIndex *index;

	foreach_ptr(Field, field, schema->fields)
	{
		bool serial =
			field->type->kind == TYPE_PRIMITIVE && OidIsValid(SqlTypeOfSerial(field->type->name));

		notNull[foreach_current_index(field)] = field->nullable == NULLABLE_UNSTATED
													? serial || field->identity != '\0'
													: field->nullable == NULLABLE_NO;
	}
	if (key == NULL)
		return notNull;

	index = FieldIndexCreate(schema->fields, schema->caseSensitive);
	foreach_ptr(char, name, key->columns)
		foreach_ptr(Field, field, FieldIndexCandidates(index, name))
			notNull[FieldIndexPosition(index, field)] = true;
	return notNull;
}

/* Raise one error that lists the paths of the names that occur twice among siblings, if any do. */
void
ExplodeRefuseDuplicates(List *exploded, bool caseSensitive, const char *context)
{
	List *clashes = NIL;
	Size listed = 0;

	foreach_ptr(ExplodedField, entry, exploded)
	{
		/* Check each list of siblings once, at its first field. */
		if (entry->field != linitial(entry->level) || list_length(entry->level) == 1)
			continue;
		foreach_ptr(char, name, FieldsDuplicates(entry->level, caseSensitive))
		{
			Field *clash;

			if (listed > MAX_LISTED_BYTES)
				break;

			/* List the path twice, so that FieldsRefuseDuplicates reports it in its usual words. */
			clash = FieldMake(ExplodePath(&(PathStep){entry->step.parent, name}), NULL);
			clashes = lappend(lappend(clashes, clash), clash);
			listed += strlen(clash->name);
		}
	}
	FieldsRefuseDuplicates(clashes, caseSensitive, context);
}
