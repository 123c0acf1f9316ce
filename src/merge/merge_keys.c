/*
 * merge_keys.c
 *		Keeping a merged document's other keys true: ids, sequences, and the
 *		names of renamed columns.
 *
 * "Keys" are those of a JSON document.  The trees are unbound and there is no table, so SQL in
 * a document cannot be analyzed or rewritten: a rename that it might depend on is refused.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "compat.h"
#include "merge/merge_keys.h"
#include "merge/merge_types.h"
#include "schema/explode.h"
#include "schema/names.h"
#include "server/strings.h"

/* The highest of the fields' ids and the given one; NO_ID if there is none. */
int
MergeHighestId(List *exploded, int highest)
{
	foreach_ptr(ExplodedField, entry, exploded)
		highest = Max(highest, entry->field->id);
	return highest;
}

/* Return number + 1.  "key" names the document's key in the error for an overflow. */
int
MergeNextNumber(int number, const char *key)
{
	if (number == PG_INT32_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"%s\" cannot go above %d", key, PG_INT32_MAX),
				errhint("Number the schema anew."));
	return number + 1;
}

/*
 * Like MergeNumberFields, for the fields inside a type.  If one gets an id, the type loses its
 * spelling as a single string, which has no room for ids.
 */
void
MergeNumberType(DataType *type, int *highest)
{
	int before = *highest;

	check_stack_depth();
	*highest = MergeNumberFields(type->fields, *highest);
	if (type->key != NULL)
		MergeNumberType(type->key, highest);
	if (type->element != NULL)
		MergeNumberType(type->element, highest);
	if (*highest != before)
		type->spelling = NULL;
}

/*
 * Replace each PENDING_ID, at any depth and parents first, by the next id above "highest", and
 * return the new highest.  If "highest" is NO_ID, the schema has no ids and the fields get
 * none.
 */
int
MergeNumberFields(List *fields, int highest)
{
	foreach_ptr(Field, field, fields)
	{
		if (field->id == PENDING_ID)
		{
			if (highest != NO_ID)
				highest = MergeNextNumber(highest, "highestFieldId");
			field->id = highest;
		}
		MergeNumberType(field->type, &highest);
	}
	return highest;
}

/* Make a field nullable.  A serial or an identity is NOT NULL, so the field ceases to be one. */
void
MergeMakeNullable(Field *field)
{
	field->nullable = NULLABLE_YES;
	field->identity = '\0';
	field->sequence = NULL;
	field->type = MergeWithoutSerial(field->type);
}

/* Join two lists of former names, leaving out repeats and the field's present name. */
List *
MergeFormerNames(const char *name, List *some, List *more)
{
	List *names = NIL;

	foreach_ptr(char, former, list_concat_copy(some, more))
	{
		CHECK_FOR_INTERRUPTS();
		if (strcmp(former, name) != 0 && !StringsContain(names, former))
			names = lappend(names, former);
	}
	return names;
}

static bool
IsWordByte(char c)
{
	return isalnum((unsigned char) c) || c == '_' || c == '$' || IS_HIGHBIT_SET(c);
}

/*
 * Does the name occur in the SQL as a whole word, in any case?  This errs on the safe side: the
 * word may also be a function's name, or be inside a string.
 */
static bool
Mentions(const char *sql, const char *name)
{
	char *text = NameFold(sql);
	char *word = NameFold(strchr(name, '"') != NULL ? quote_identifier(name) : name);
	bool found = false;

	for (char *at = strstr(text, word); at != NULL && !found; at = strstr(at + 1, word))
		found = (at == text || !IsWordByte(at[-1])) && !IsWordByte(at[strlen(word)]);
	pfree(text);
	pfree(word);
	return found;
}

static void
RefuseMentions(const char *sql, List *oldNames)
{
	if (sql == NULL)
		return;
	foreach_ptr(char, name, oldNames)
	{
		CHECK_FOR_INTERRUPTS();
		if (Mentions(sql, name))
			ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg("cannot rename field \"%s\": the schema has SQL that names it", name),
					errdetail("The SQL is: %s", sql),
					errhint("Rename the field in the schema that has this SQL, and in the SQL."));
	}
}

/* Raise an error if a field's "generated" or "backfill" mentions a name that is renamed away. */
void
MergeRefuseOldNames(List *fields, List *oldNames)
{
	foreach_ptr(Field, field, fields)
	{
		RefuseMentions(field->generatedSql, oldNames);
		RefuseMentions(field->backfillSql, oldNames);
	}
}

/*
 * Return the column names of a key or index as the merged schema must spell them.  A name
 * changes if its field was renamed, or takes the field's exact spelling if case matters.
 */
static List *
RenameColumns(List *names, FieldIndex *base, const Schema *merged)
{
	List *renamed = NIL;

	foreach_ptr(char, name, names)
	{
		Field *old = FieldIndexFind(base, name);
		Field *now = old != NULL ? list_nth(merged->fields, FieldIndexPosition(base, old)) : NULL;
		bool stale = now != NULL && (now->name != old->name || merged->caseSensitive);

		renamed = lappend(renamed, stale ? now->name : name);
	}
	return renamed;
}

/* Refuse an old name in the table's triggers, policies and grants, and in all of its partitions. */
static void
RefuseMentionsInParts(const Schema *schema, List *oldNames)
{
	check_stack_depth();
	RefuseMentions(schema->partitionBy, oldNames);
	foreach_ptr(Attachment, attachment, schema->fittings.attachments)
		RefuseMentions(attachment->definition, oldNames);
	foreach_ptr(DataCheck, check, schema->terms.checks)
		RefuseMentions(check->sql, oldNames);
	foreach_ptr(Grant, grant, schema->fittings.grants)
		RefuseMentions(StringsQuoteNames(grant->columns), oldNames);
	foreach_ptr(Schema, partition, schema->partitions)
	{
		foreach_ptr(TableObject, object, partition->objects)
			RefuseMentions(TableObjectText(object), oldNames);
		RefuseMentionsInParts(partition, oldNames);
	}
}

/*
 * Update the column lists of the primary key and the indexes after a rename, or when the merged
 * schema has become caseSensitive.  SQL that mentions an old name is an error.
 *
 * The merged fields must begin with the base's, in their order.  A field that is not renamed
 * shares its name's storage with the base's, so renames are found by comparing pointers.
 */
void
MergeFollowNames(Schema *merged, const Schema *base)
{
	List *oldNames = NIL;
	List *objects = NIL;
	FieldIndex *index;

	Assert(list_length(merged->fields) >= list_length(base->fields));
	foreach_ptr(Field, old, base->fields)
		if (((Field *) list_nth(merged->fields, foreach_current_index(old)))->name != old->name)
			oldNames = lappend(oldNames, old->name);
	if (oldNames == NIL && merged->caseSensitive == base->caseSensitive)
		return;

	RefuseMentionsInParts(merged, oldNames);
	MergeRefuseOldNames(base->fields, oldNames);
	index = FieldIndexCreate(base->fields, base->caseSensitive);
	foreach_ptr(TableObject, object, merged->objects)
	{
		TableObject *copy = palloc(sizeof(TableObject));

		RefuseMentions(object->definition, oldNames);
		*copy = *object;
		copy->columns = RenameColumns(object->columns, index, merged);
		objects = lappend(objects, copy);
	}
	merged->objects = objects;
}
