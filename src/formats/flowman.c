/*
 * flowman.c
 *		Flowman's inline schemas, on their own or in their relation.
 *
 * The source is untrusted and has no references, so the reader recurses only through WalkEnter,
 * which limits the depth.  For what else a reader and a writer may assume, see import.c and
 * export.h.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "compat.h"
#include "formats/defaults.h"
#include "formats/export.h"
#include "formats/import.h"
#include "formats/primitive.h"
#include "schema/names.h"
#include "server/relation.h"

static const Spelling spellings[] = {{"string", TEXTOID},
									 {"text", TEXTOID},
									 {"varchar", VARCHAROID, MODIFIER_LENGTH, -1},
									 {"char", BPCHAROID, MODIFIER_LENGTH, -1},
									 {"boolean", BOOLOID},
									 {"bool", BOOLOID},
									 {"short", INT2OID},
									 {"smallint", INT2OID},
									 {"byte", INT2OID},
									 {"tinyint", INT2OID},
									 {"integer", INT4OID},
									 {"int", INT4OID},
									 {"long", INT8OID},
									 {"bigint", INT8OID},
									 {"float", FLOAT4OID},
									 {"double", FLOAT8OID},
									 {"decimal", NUMERICOID, MODIFIER_DIGITS, 10},
									 {"binary", BYTEAOID},
									 {"date", DATEOID},
									 {"timestamp", TIMESTAMPTZOID},
									 {"calendarinterval", INTERVALOID},
									 {"interval", INTERVALOID},
									 {"duration", INTERVALOID},
									 {"null", TEXTOID, .alwaysNull = true},
									 {"void", TEXTOID, .alwaysNull = true},
									 {NULL}};

static const char *const kindNames[] = {
	[TYPE_STRUCT] = "struct", [TYPE_ARRAY] = "array", [TYPE_MAP] = "map"};

static void ReadField(Walk *walk, Tree *source, Field *field);
static Tree *WriteField(Walk *walk, const Field *field);

static bool
IsInline(Tree *schema)
{
	return TreeHas(schema, "kind", "inline") || TreeHas(schema, "kind", "embedded");
}

/*
 * Is the source a relation?  Plugins add kinds of relation, so its "kind" cannot be checked
 * against a list; it is recognized by the keys beside that.
 */
static bool
IsRelation(Tree *source)
{
	static const char *const keys[] = {"schema", "partitions", "table", "view", "location", "sql"};

	if (!TreeIs(TreeGet(source, "kind"), TREE_STRING) || TreeGet(source, "$schema") != NULL ||
		TreeGet(source, "type") != NULL || TreeHas(source, "kind", "bigquery#table"))
		return false;
	for (int i = 0; i < (int) lengthof(keys); i++)
		if (TreeGet(source, keys[i]) != NULL)
			return true;
	return false;
}

static bool
Recognizes(Tree *source)
{
	return IsInline(source) || IsInline(TreeGet(source, "schema")) || IsRelation(source) ||
		   TreeIs(TreeGet(source, "relations"), TREE_OBJECT);
}

/* Read "nullable" or "containsNull".  Flowman accepts them in quotes, and defaults to true. */
static bool
ReadFlag(Walk *walk, Tree *object, const char *key)
{
	if (TreeHas(object, key, "true") || TreeHas(object, key, "false"))
		return TreeHas(object, key, "true");
	return WalkBool(walk, object, key, true);
}

static DataType *
ReadType(Walk *walk, Tree *type, bool *nullable)
{
	bool holdsNull = ReadFlag(walk, type, "containsNull");
	char *name = WalkText(walk, type->kind == TREE_STRING ? type : WalkRequire(walk, type, "kind"));
	DataType *key;

	if (type->kind == TREE_STRING)
		return PrimitiveRead(walk, spellings, name);
	if (strcmp(name, kindNames[TYPE_STRUCT]) == 0)
		return TypeMakeStruct(ImportFields(walk, type, ReadField));
	if (strcmp(name, kindNames[TYPE_ARRAY]) == 0)
		return TypeMakeSpelledArray(ImportMember(
			walk, "element", WalkRequire(walk, type, "elementType"), ReadType, holdsNull));
	if (strcmp(name, kindNames[TYPE_MAP]) != 0)
		WalkError(walk, psprintf("unknown kind \"%s\"", name), "Use struct, array or map.");
	key = ImportMember(walk, "key", WalkRequire(walk, type, "keyType"), ReadType, false);
	return TypeMakeMap(key, ImportMember(walk, "value", WalkRequire(walk, type, "valueType"),
										 ReadType, holdsNull));
}

/* Is it "size" or "format"?  PostgreSQL has no use for them, so they go into "metadata". */
static bool
IsMetadata(const Tree *member)
{
	int64 size;

	return (strcmp(member->key, "size") == 0 &&
			(member->kind == TREE_NUMBER || TreeInteger(member, &size))) ||
		   (strcmp(member->key, "format") == 0 && member->kind == TREE_STRING);
}

/*
 * Return an object whose "type" ImportType can read: the field itself, or a stand-in.  In
 * Flowman a field without a type is a string.  YAML's "type: null" means the null type, but
 * arrives as a JSON null, which TreeGet takes for an absent key.
 */
static Tree *
WithType(Tree *source)
{
	if (TreeGet(source, "type") != NULL)
		return source;
	foreach_ptr(Tree, member, source->members)
		if (strcmp(member->key, "type") == 0)
			return TreeObject("type", "null");
	return TreeObject("type", "string");
}

static void
ReadField(Walk *walk, Tree *source, Field *field)
{
	static const char *const keys[] = {"name",	  "type",		 "nullable", "description",
									   "default", "size",		 "format",	 "collation",
									   "charset", "granularity", NULL};
	Tree *value = TreeGet(source, "default");

	ImportNoteOtherKeys(walk, source, keys);
	if (TreeSpellsNull(source, "default"))
		WalkNote(walk, NOTE_SPELLED_NULL);
	ImportType(walk, WithType(source), field, ReadType, ReadFlag(walk, source, "nullable"));
	field->description = ImportDescription(walk, source, "description");
	if (value != NULL && DefaultTypeOid(field->type) == BYTEAOID)
		DefaultLose(walk);
	else
		DefaultImport(walk, field, value);
	if (TreeGet(source, "collation") != NULL || TreeGet(source, "charset") != NULL)
		WalkNote(walk, "a collation or character set is left out");
	TreeSettle(TreeGet(source, "format"), TREE_STRING);
	ImportMetadata(walk, field, source, IsMetadata);
}

/* Return the relation of a project's file that the caller has named, or the one with a schema. */
static Tree *
ChooseRelation(Walk *walk, Tree *relations)
{
	List *names = NIL;

	foreach_ptr(Tree, relation, relations->members)
		if (TreeGet(relation, "schema") != NULL)
			names = lappend(names, relation->key);
	if (names == NIL)
		WalkError(walk, "no relation has a schema", "Pass a schema of kind inline.");
	if (list_length(names) > 1 && relations->line == 0 && walk->choice == NULL)
		WalkError(walk, psprintf("several relations have a schema: %s", StringsJoin(names, ", ")),
				  "Pass one of them, as in: source::json -> 'relations' -> 'name'.");
	return TreeGet(relations,
				   list_nth(names, ImportChoose(walk, names, "relations with a schema")));
}

/* In its YAML, Flowman takes a single value where a list belongs.  Make it a list, in place. */
static void
WrapSingleValues(Tree *owner)
{
	static const char *const keys[] = {"primaryKey", "mergeKey", "indexes", "columns",
									   "partitions"};

	for (int i = 0; i < (int) lengthof(keys); i++)
	{
		Tree *list = TreeGet(owner, keys[i]);
		Tree *value;

		if (list == NULL || list->line == 0 || list->kind == TREE_ARRAY)
			continue;
		value = TreeMake(TREE_NULL, NULL);
		*value = *list;
		*list = (Tree){.kind = TREE_ARRAY, .key = value->key, .parent = owner, .line = value->line};
		TreeAdd(list, NULL, value);
	}
}

static void
ReadRelationKeys(Walk *walk, Tree *relation, Schema *schema)
{
	foreach_ptr(Tree, source, WalkArray(walk, relation, "indexes"))
	{
		TableObject *index;

		WrapSingleValues(source);
		WalkRequire(walk, source, "columns");
		index = ImportObject(schema, OBJECT_KIND_INDEX, WalkTexts(walk, source, "columns"));
		index->name = ImportDescription(walk, source, "name");
		index->unique = WalkBool(walk, source, "unique", false);
		if (index->name != NULL)
			NameCheckLength(index->name);
	}
	foreach_ptr(char, column, WalkTexts(walk, relation, "mergeKey"))
		WalkNoteAt(walk, column, "a merge key need not be unique, so it is left out");
	foreach_ptr(char, key, list_make3("migrationPolicy", "migrationStrategy", "documentation"))
		if (TreeGet(relation, key) != NULL)
			WalkNoteAt(walk, key,
					   "this is left out; a document has \"policies\" and \"checks\" for it");
}

/*
 * Add the partition columns as Flowman does: they come last, are NOT NULL, and
 * replace the schema's fields of the same names.
 */
static List *
AddPartitions(Walk *walk, Tree *relation, List *fields)
{
	StringMap *names = StringMapCreate(0);
	List *partitions = NIL;
	List *columns = NIL;

	foreach_ptr(Tree, source, WalkArray(walk, relation, "partitions"))
	{
		Field *field = ImportEnterField(walk, WalkText(walk, WalkRequire(walk, source, "name")));

		ReadField(walk, source, field);
		field->nullable = NULLABLE_NO;
		WalkNote(walk, NOTE_PARTITIONING);
		WalkLeave(walk);
		StringMapAdd(names, NameFold(field->name), field);
		partitions = lappend(partitions, field);
	}
	if (partitions == NIL)
		return fields;
	foreach_ptr(Field, field, fields)
	{
		if (StringMapGet(names, NameFold(field->name)) == NULL)
			columns = lappend(columns, field);
		else
			WalkNoteAt(walk, field->name, "a partition column replaces the field of its name");
	}
	columns = list_concat(columns, partitions);
	ImportCheckNames(walk, columns);
	return columns;
}

/*
 * Read a project, a relation, an inline schema or a bare array of fields.  The schema files
 * that Flowman writes are in Spark's format, so those go to Spark's reader.
 */
static Schema *
Read(Walk *walk, Tree *source)
{
	Tree *relations = WalkGet(walk, source, "relations", TREE_OBJECT);
	Tree *relation = relations != NULL ? ChooseRelation(walk, relations) : source;
	Tree *inner = TreeGet(relation, "schema") != NULL ? TreeGet(relation, "schema") : relation;
	List *key;
	Schema *schema;

	if (relations == NULL && walk->choice != NULL)
		WalkError(walk, "it has no \"relations\" to choose from", "Leave the name out.");
	WrapSingleValues(relation);
	WrapSingleValues(inner);
	key = WalkTexts(walk, relation, "primaryKey");
	if (TreeHas(source, "type", "struct"))
		return SparkFormat.read(walk, source);
	if (source->kind == TREE_ARRAY)
	{
		inner = TreeMake(TREE_OBJECT, NULL);
		TreeAdd(inner, "fields", source);
	}
	walk->line = inner->line;
	if (TreeGet(inner, "kind") != NULL && TreeGet(inner, "fields") == NULL)
		WalkError(walk, "the schema does not list its fields",
				  "If it names a file, import that file.");
	schema = SchemaMake(AddPartitions(walk, relation, ImportFields(walk, inner, ReadField)));
	schema->description = ImportDescription(walk, inner, "description");
	if (schema->description == NULL)
		schema->description = ImportDescription(walk, relation, "description");
	ImportObject(schema, OBJECT_KIND_PRIMARY_KEY,
				 key != NIL ? key : WalkTexts(walk, inner, "primaryKey"));
	ReadRelationKeys(walk, relation, schema);
	return schema;
}

static Tree *
WriteType(Walk *walk, const DataType *type)
{
	Tree *result = TreeObject("kind", kindNames[type->kind]);

	if (type->kind == TYPE_PRIMITIVE)
		return TreeString(PrimitiveWrite(spellings, type->sql));
	if (type->kind == TYPE_STRUCT)
		ExportFields(walk, result, type->fields, WriteField);
	else if (type->kind == TYPE_ARRAY)
		TreeAdd(result, "elementType", ExportMember(walk, "element", type->element, WriteType));
	else
	{
		TreeAdd(result, "keyType", ExportMember(walk, "key", type->key, WriteType));
		TreeAdd(result, "valueType", ExportMember(walk, "value", type->element, WriteType));
	}
	return result;
}

static Tree *
WriteField(Walk *walk, const Field *field)
{
	Tree *result = TreeObject("name", field->name);
	Tree *value = DefaultExportAs(field, PrimitiveSpelling(spellings, field->type->sql)->oid);

	TreeAdd(result, "type",
			ExportAsNull(field) ? TreeString("null") : WriteType(walk, field->type));
	TreeAddBool(result, "nullable", field->nullable == NULLABLE_YES);
	TreeAddString(result, "description", field->description);
	if (value != NULL && field->type->sql.oid != BYTEAOID)
		TreeAddString(result, "default", value->text);
	foreach_ptr(Tree, member, ExportMetadata(field))
		if (IsMetadata(member))
			TreeAdd(result, member->key, member);
	return result;
}

static Tree *
Write(Walk *walk, const Schema *schema)
{
	Tree *result = TreeObject("kind", "inline");
	List *key = NIL;

	TreeAddString(result, "description", schema->description);
	ExportFields(walk, result, schema->fields, WriteField);
	foreach_ptr(Field, field, ExportKey(schema))
		key = lappend(key, field->name);
	TreeAddStrings(result, "primaryKey", key);
	return result;
}

const Format FlowmanFormat = {"flowman", Recognizes, Read, Write, .chooses = true};
