/*
 * import.c
 *		What the readers of all formats share, and making their result fit a table.
 *
 * The source is untrusted, and the Schema that is built here stays unbound.  The readers also
 * run during an export, to read its result back, and then no settings are pinned; so they must
 * not depend on any.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/heap.h"
#include "common/string.h"

#include "compat.h"
#include "formats/import.h"
#include "schema/definition.h"
#include "schema/document_write.h"
#include "schema/names.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/relation.h"

/* Step into a field, and return a Field that has only its name.  The caller calls WalkLeave. */
Field *
ImportEnterField(Walk *walk, char *name)
{
	if (name[0] == '\0')
		WalkError(walk, "a field has an empty name", "Give the field a name.");
	WalkEnterField(walk, name);
	return FieldMake(WalkKeep(walk, name), NULL);
}

/*
 * Remove from each renamedFrom the aliases that cannot be former names: those that another
 * field has as its name or as an alias, and those that no column could have been called.
 */
static void
DropAmbiguousAliases(Walk *walk, List *fields)
{
	StringMap *owners = StringMapCreate(list_length(fields));
	StringMap *contested = StringMapCreate(0);

	foreach_ptr(Field, field, fields)
		StringMapAdd(owners, NameFold(field->name), field);
	foreach_ptr(Field, field, fields)
		foreach_ptr(char, alias, field->renamedFrom)
		{
			Field *owner = StringMapAdd(owners, NameFold(WalkKeep(walk, alias)), field);

			if (owner != NULL && owner != field)
				StringMapAdd(contested, NameFold(alias), field);
		}
	foreach_ptr(Field, field, fields)
	{
		List *kept = NIL;

		foreach_ptr(char, alias, field->renamedFrom)
			if (alias[0] != '\0' && strlen(alias) < NAMEDATALEN &&
				StringMapGet(contested, NameFold(alias)) == NULL)
				kept = lappend(kept, alias);
		if (list_length(kept) < list_length(field->renamedFrom))
			WalkNoteAt(walk, field->name, "an alias that cannot be a former name is left out");
		field->renamedFrom = kept;
	}
}

/*
 * Check the names of one struct's fields, once all are read.  Two equal names are an error.
 * Two that differ only in case make the document caseSensitive.
 */
void
ImportCheckNames(Walk *walk, List *fields)
{
	if (FieldsDuplicates(fields, false) != NIL)
	{
		List *duplicates = FieldsDuplicates(fields, true);

		if (duplicates != NIL)
		{
			WalkBlame(walk, linitial(duplicates));
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("%s: two fields are named \"%s\"", WalkPlace(walk),
						   (char *) linitial(duplicates)),
					errhint("Rename or remove one of the two."));
		}
		walk->caseSensitive = true;
	}
	foreach_ptr(Field, field, fields)
	{
		if (field->renamedFrom == NIL)
			continue;
		DropAmbiguousAliases(walk, fields);
		break;
	}
}

/* Read the owner's array "fields", whose members have a "name", and return the Fields. */
List *
ImportFields(Walk *walk, Tree *owner, FieldReader read)
{
	List *fields = NIL;

	WalkRequire(walk, owner, "fields");
	foreach_ptr(Tree, source, WalkArray(walk, owner, "fields"))
	{
		Field *field = ImportEnterField(walk, WalkText(walk, WalkRequire(walk, source, "name")));

		WalkVisit(walk, source);
		read(walk, source, field);
		WalkLeave(walk);
		fields = lappend(fields, field);
	}
	ImportCheckNames(walk, fields);
	return fields;
}

/*
 * Read a field's "type", and set the field's type, nullability and onlyNull.  "nullable" is
 * what the field itself says; the TypeReader may overrule it.
 */
void
ImportType(Walk *walk, Tree *source, Field *field, TypeReader read, bool nullable)
{
	field->type = read(walk, WalkRequire(walk, source, "type"), &nullable);
	field->onlyNull = field->type == walk->nullType;
	field->nullable = nullable || field->onlyNull ? NULLABLE_YES : NULLABLE_NO;
}

/* Is the key, which may be NULL, in this array?  The array ends with NULL. */
bool
ImportIsAmong(const char *key, const char *const *keys)
{
	while (*keys != NULL && !StringsSame(key, *keys))
		keys++;
	return *keys != NULL;
}

/* Note the keys of a field that its reader does not know, since they may be misspellings. */
void
ImportNoteOtherKeys(Walk *walk, Tree *source, const char *const *known)
{
	foreach_ptr(Tree, member, source->members)
		if (member->kind != TREE_NULL && !ImportIsAmong(member->key, known))
			WalkNoteAt(walk, member->key, "a key of a field is passed over");
}

/* Note that the source forbids null elements or values, which a document cannot say. */
void
ImportNoteRequired(Walk *walk)
{
	WalkNote(walk, "arrays and maps cannot forbid null members");
}

/* Read the type of an "element", "key" or "value".  "nullable" is as for ImportType. */
DataType *
ImportMember(Walk *walk, const char *step, Tree *type, TypeReader read, bool nullable)
{
	DataType *member;

	WalkEnter(walk, step);
	member = read(walk, type, &nullable);
	if (!nullable && member != walk->nullType && strcmp(step, "key") != 0)
		ImportNoteRequired(walk);
	WalkLeave(walk);
	return member;
}

/* Return the string under a key, or NULL.  An empty string counts as none, as in COMMENT. */
char *
ImportDescription(Walk *walk, Tree *owner, const char *key)
{
	Tree *string = TreeGet(owner, key);

	if (TreeSpellsNull(owner, key))
		WalkNote(walk, NOTE_SPELLED_NULL);
	if (string == NULL || WalkText(walk, string)[0] == '\0')
		return NULL;
	return WalkKeep(walk, string->text);
}

/* Make the chosen members of an object the field's "metadata". */
void
ImportMetadata(Walk *walk, Field *field, Tree *owner, bool (*chosen)(const Tree *member))
{
	Tree *kept = TreeMake(TREE_OBJECT, NULL);
	char *json;

	foreach_ptr(Tree, member, owner->members)
	{
		if (!chosen(member))
			continue;
		if (TreeHoldsZero(member))
			WalkNote(walk, "metadata that holds \\u0000 is left out");
		else
			TreeAdd(kept, member->key, member);
	}
	if (kept->members == NIL)
		return;
	json = WalkKeep(walk, TreePrint(kept));

	/*
	 * jsonb refuses some valid JSON, such as a huge exponent.  AT_PLACE adds the path to that
	 * error and throws it again, so no subtransaction is needed.
	 */
	AT_PLACE(WalkPlace(walk), NULL, field->metadata = JsonOfText(json));
}

/* Give a field the id in this node, which may be NULL, unless another field has that id. */
void
ImportId(Walk *walk, Field *field, const Tree *id)
{
	field->id = WalkId(walk, id);
	if (field->id == NO_ID || WalkTakeId(walk, field->id))
		return;
	WalkNote(walk, "an id that another field has is left out");
	field->id = NO_ID;
}

/*
 * Add a primary key or an index to the schema, and return it.  One without columns is returned
 * but not added.  ImportFinish checks that the columns exist.
 */
TableObject *
ImportObject(Schema *schema, ObjectKind kind, List *columns)
{
	TableObject *object = palloc0(sizeof(TableObject));

	if (list_length(columns) > INDEX_MAX_KEYS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("the %s has more than %d columns", ObjectKindName(kind), INDEX_MAX_KEYS),
				errhint("Remove it from the source."));
	object->kind = kind;
	object->columns = columns;
	if (columns != NIL)
	{
		schema->objects = lappend(schema->objects, object);
		schema->managesObjects[kind] = true;
	}
	return object;
}

/* Add an index or constraint that is given as SQL to the schema, and return it. */
TableObject *
ImportDefinition(Walk *walk, Schema *schema, ObjectKind kind, char *definition)
{
	TableObject *object = palloc0(sizeof(TableObject));

	object->kind = kind;
	object->definition = WalkKeep(walk, definition);
	schema->objects = lappend(schema->objects, object);
	schema->managesObjects[kind] = true;
	return object;
}

/* Raise a syntax error unless the object's definition is exactly one of its kind. */
void
ImportCheckDefinition(const TableObject *object)
{
	if (object->kind == OBJECT_KIND_INDEX)
		DefinitionParseAfter("CREATE INDEX ON t", object->definition, T_IndexStmt);
	else
		DefinitionRawConstraint(object->definition);
}

/* Return a text that equal primary or unique keys share, or NULL for another object. */
static char *
KeyText(const TableObject *object)
{
	Constraint *key;

	if (object->kind == OBJECT_KIND_INDEX)
		return NULL;
	key = DefinitionRawConstraint(TableObjectText(object));
	if (key->contype != CONSTR_PRIMARY && key->contype != CONSTR_UNIQUE)
		return NULL;
	return psprintf("%s %s %d %d %d %d", nodeToString(key->keys), nodeToString(key->including),
					key->nulls_not_distinct, key->deferrable, key->initdeferred,
					ConstraintIsWithoutOverlaps(key));
}

/*
 * Keep one of each set of equal keys, as CREATE TABLE does: the primary key, or else the first.
 * If that has no name, it takes one from the others.
 */
void
ImportMergeKeys(Walk *walk, Schema *schema)
{
	TableObject *primary = SchemaPrimaryKey(schema);
	StringMap *keys = StringMapCreate(0);
	List *kept = NIL;

	if (primary != NULL)
		StringMapAdd(keys, KeyText(primary), primary);
	foreach_ptr(TableObject, object, schema->objects)
	{
		char *text = object != primary ? KeyText(object) : NULL;
		TableObject *equal = text != NULL ? StringMapAdd(keys, text, object) : NULL;

		WalkSpend(walk, 0);
		if (equal == NULL)
			kept = lappend(kept, object);
		else if (equal->name == NULL)
			equal->name = object->name;
	}
	if (list_length(kept) < list_length(schema->objects))
		WalkNote(walk, "a unique key that repeats another is left out, as CREATE TABLE does");
	schema->objects = kept;
}

void
ImportNotePartitions(Walk *walk, List *columns)
{
	foreach_ptr(char, column, columns)
		WalkNoteAt(walk, column, NOTE_PARTITIONING);
}

/*
 * Of the names of a source's tables, return the position of the one to import: that which the
 * caller has named, or the only one.  The caller may leave out what comes before a dot, such as
 * a schema.  "what" is the format's word for them, in the plural.
 */
int
ImportChoose(Walk *walk, List *names, const char *what)
{
	char *suffix = walk->choice != NULL ? psprintf(".%s", walk->choice) : NULL;
	bool exact = suffix != NULL && StringsContain(names, walk->choice);
	List *matches = NIL;
	int position = 0;

	foreach_ptr(char, name, names)
	{
		if (suffix != NULL &&
			!(exact ? strcmp(name, walk->choice) == 0 : pg_str_endswith(name, suffix)))
			continue;
		matches = lappend(matches, name);
		position = foreach_current_index(name);
	}
	if (list_length(matches) == 1)
		return position;
	walk->line = 0;
	if (matches == NIL)
		WalkError(walk, psprintf("none of its %s is named \"%s\"", what, walk->choice),
				  psprintf("Choose one of: %s.", StringsJoin(names, ", ")));
	if (exact || (list_length(matches) == 2 && strcmp(linitial(matches), lsecond(matches)) == 0))
		WalkError(walk,
				  psprintf("several of its %s are named \"%s\"", what, (char *) linitial(matches)),
				  "Pass only the part that defines the one to import.");
	WalkError(walk, psprintf("it has several %s: %s", what, StringsJoin(matches, ", ")),
			  CHOICE_HINT);
}

/* Return the fields that a key or index names.  An unknown or repeated column is an error. */
static List *
FindColumns(Walk *walk, FieldIndex *index, const TableObject *object)
{
	List *fields = NIL;

	foreach_ptr(char, column, object->columns)
	{
		Field *field = FieldIndexFind(index, column);

		if (field == NULL || list_member_ptr(fields, field))
		{
			WalkBlame(walk, column);
			WalkError(walk,
					  psprintf("the %s names \"%s\"%s", ObjectKindName(object->kind), column,
							   field == NULL ? ", which is not a field" : " twice"),
					  NULL);
		}
		fields = lappend(fields, field);
	}
	return fields;
}

/*
 * Rename the columns that are named like a system column, and refuse names that are too long.
 * The FieldIndex still finds each field by its name in the source, which is the name that the
 * keys and indexes use.
 */
static void
FitColumnNames(Walk *walk, List *fields, FieldIndex *index)
{
	foreach_ptr(Field, field, fields)
	{
		char *name = field->name;

		if (SystemAttributeByName(name) != NULL)
		{
			WalkNoteAt(walk, name, "the name of a system column gets an underscore at its end");
			while (FieldIndexCandidates(index, name) != NIL)
				name = psprintf("%s_", name);
		}
		field->name = name;
		AT_PLACE(psprintf("cannot import field \"%s\"", field->name), NULL,
				 NameCheckLength(field->name));
	}
	if (list_length(fields) > MaxHeapAttributeNumber)
		WalkNote(walk, psprintf("a table can have only %d of the %d columns",
								MaxHeapAttributeNumber, list_length(fields)));
}

/* Make the columns fit a table, and let the keys and indexes name them by their final names. */
static void
FitTable(Walk *walk, Schema *schema)
{
	FieldIndex *index = FieldIndexCreate(schema->fields, false);
	StringMap *names = StringMapCreate(0);

	FitColumnNames(walk, schema->fields, index);
	foreach_ptr(TableObject, object, schema->objects)
	{
		List *fields = FindColumns(walk, index, object);

		if (object->kind != OBJECT_KIND_CONSTRAINT && object->name != NULL &&
			StringMapAdd(names, object->name, object) != NULL)
		{
			WalkBlame(walk, object->name);
			WalkError(walk, psprintf("two indexes are named \"%s\"", object->name), NULL);
		}
		object->columns = NIL;
		foreach_ptr(Field, field, fields)
		{
			object->columns = lappend(object->columns, field->name);
			if (object->kind == OBJECT_KIND_PRIMARY_KEY)
				field->nullable = NULLABLE_NO;
		}
	}
}

/* Turn the Schema that a format has read into a document, within the limits of one. */
Jsonb *
ImportFinish(Walk *walk, Schema *schema)
{
	FitTable(walk, schema);
	schema->caseSensitive = walk->caseSensitive;
	schema->managesDescription = schema->description != NULL;
	schema->highestFieldId = Max(schema->highestFieldId, walk->highestId);
	return DocumentWriteWithinLimits(schema);
}
