/*
 * iceberg.c
 *		Iceberg's schemas, on their own or in a table's metadata.
 *
 * The source is untrusted and has no references, so the reader recurses only through WalkEnter,
 * which limits the depth.  For what else a reader and a writer may assume, see import.c and
 * export.h.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "compat.h"
#include "formats/defaults.h"
#include "formats/export.h"
#include "formats/import.h"
#include "formats/primitive.h"
#include "schema/names.h"

/* Common readers lack variant and unknown, which came with version 3, so neither is written. */
static const Spelling spellings[] = {
	{"boolean", BOOLOID},
	{"int", INT4OID},
	{"long", INT8OID},
	{"float", FLOAT4OID},
	{"double", FLOAT8OID},
	{"decimal", NUMERICOID, MODIFIER_DIGITS, -1},
	{"date", DATEOID},
	{"time", TIMEOID},
	{"timestamp", TIMESTAMPOID},
	{"timestamptz", TIMESTAMPTZOID},
	{"timestamp_ns", TIMESTAMPOID, .note = NOTE_NANOSECONDS},
	{"timestamptz_ns", TIMESTAMPTZOID, .note = NOTE_NANOSECONDS},
	{"string", TEXTOID},
	{"uuid", UUIDOID},
	{"binary", BYTEAOID},
	{"fixed", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_BINARY_LENGTH},
	{"geometry", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_SPATIAL},
	{"geography", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_SPATIAL},
	{"variant", JSONBOID, .onlyRead = true},
	{"unknown", TEXTOID, .alwaysNull = true},
	{NULL}};

static void ReadField(Walk *walk, Tree *source, Field *field);
static Tree *WriteField(Walk *walk, const Field *field);

/* Return the table's metadata, which a REST catalog wraps in an object under "metadata". */
static Tree *
Unwrap(Tree *source)
{
	Tree *metadata = TreeGet(source, "metadata");

	return TreeGet(metadata, "format-version") != NULL ? metadata : source;
}

static bool
Recognizes(Tree *source)
{
	Tree *fields = TreeGet(source, "fields");

	if (!TreeHas(source, "type", "struct"))
		return TreeGet(Unwrap(source), "format-version") != NULL;
	return TreeGet(source, "schema-id") != NULL ||
		   (fields != NULL && fields->members != NIL &&
			TreeGet(linitial(fields->members), "required") != NULL);
}

static DataType *ReadType(Walk *walk, Tree *type, bool *nullable);

/*
 * Read the type of an element, key or value.  A document has no place for its id, but the id
 * still raises highestFieldId, so that no field is given it later.
 */
static DataType *
ReadMember(Walk *walk, Tree *type, const char *step)
{
	walk->highestId = Max(walk->highestId, WalkId(walk, TreeGet(type, psprintf("%s-id", step))));
	return ImportMember(walk, step, WalkRequire(walk, type, step), ReadType,
						!WalkBool(walk, type, psprintf("%s-required", step), false));
}

static DataType *
ReadType(Walk *walk, Tree *type, bool *nullable)
{
	char *kind;
	DataType *key;

	if (type->kind == TREE_STRING)
		return PrimitiveRead(walk, spellings, WalkText(walk, type));
	kind = WalkText(walk, WalkRequire(walk, type, "type"));
	if (strcmp(kind, "list") == 0)
		return TypeMakeSpelledArray(ReadMember(walk, type, "element"));
	if (strcmp(kind, "struct") == 0)
		return TypeMakeStruct(ImportFields(walk, type, ReadField));
	if (strcmp(kind, "map") != 0)
		WalkError(walk, psprintf("unknown type \"%s\"", kind), NULL);
	key = ReadMember(walk, type, "key");
	return TypeMakeMap(key, ReadMember(walk, type, "value"));
}

/*
 * Import a field's write-default.  Iceberg writes binary as hex without a prefix.  It has its
 * own forms for the values of maps and structs, which are not read.
 */
static void
ReadDefaults(Walk *walk, Tree *source, Field *field)
{
	Tree *value = TreeGet(source, "write-default");
	Tree *initial = TreeGet(source, "initial-default");
	Oid oid = DefaultTypeOid(TypeInnermost(field->type));

	if (initial != NULL && (value == NULL || strcmp(TreePrint(initial), TreePrint(value)) != 0))
		WalkNote(walk, "an initial-default that is not also the write-default is left out");
	if (value == NULL)
		return;
	if (oid == BYTEAOID)
		TreeSettle(value, TREE_STRING);
	if (oid == BYTEAOID && value->kind == TREE_STRING && TreeIsText(value))
		DefaultImport(walk, field, TreeString(psprintf("\\x%s", value->text)));
	else if ((OidIsValid(oid) && oid != BYTEAOID) ||
			 (value->kind == TREE_ARRAY && value->members == NIL))
		DefaultImport(walk, field, value);
	else
		DefaultLose(walk);
}

static void
ReadField(Walk *walk, Tree *source, Field *field)
{
	WalkRequire(walk, source, "required");
	ImportId(walk, field, TreeGet(source, "id"));
	ImportType(walk, source, field, ReadType, !WalkBool(walk, source, "required", false));
	field->description = ImportDescription(walk, source, "doc");
	ReadDefaults(walk, source, field);
}

/* The member of a list that the table's metadata names as current, or NULL if it names none. */
static Tree *
FindCurrent(Walk *walk, Tree *table, const char *listKey, const char *idKey, const char *currentKey)
{
	int current = WalkId(walk, TreeGet(table, currentKey));

	if (current == NO_ID || TreeGet(table, listKey) == NULL)
		return NULL;
	foreach_ptr(Tree, member, WalkArray(walk, table, listKey))
		if (WalkId(walk, TreeGet(member, idKey)) == current)
			return member;
	WalkError(walk, psprintf("\"%s\" has no entry with %s %d", listKey, idKey, current), NULL);
}

/* Make the identifier fields, which are given by id, the primary key if all are columns. */
static void
ReadKey(Walk *walk, List *ids, Schema *schema)
{
	StringMap *names = StringMapCreate(0);
	List *columns = NIL;

	foreach_ptr(Field, field, schema->fields)
		StringMapAdd(names, psprintf("%d", field->id), field->name);
	foreach_ptr(Tree, id, ids)
	{
		char *number = psprintf("%d", WalkId(walk, id));

		if (StringMapGet(walk->ids, number) == NULL)
			WalkError(walk, psprintf("no field has the identifier id %s", number), NULL);
		columns = lappend(columns, StringMapGet(names, number));
	}
	if (list_member_ptr(columns, NULL))
		WalkNote(walk, "the identifier has a nested field, so it is no primary key");
	else
		ImportObject(schema, OBJECT_KIND_PRIMARY_KEY, columns);
}

/* Note the table's partitioning and sort order, which are not imported. */
static void
NoteLayout(Walk *walk, Tree *table)
{
	Tree *spec = FindCurrent(walk, table, "partition-specs", "spec-id", "default-spec-id");
	Tree *order = FindCurrent(walk, table, "sort-orders", "order-id", "default-sort-order-id");

	foreach_ptr(Tree, partition,
				spec != NULL ? WalkArray(walk, spec, "fields")
							 : WalkArray(walk, table, "partition-spec"))
		WalkNoteAt(walk, WalkText(walk, WalkRequire(walk, partition, "name")), NOTE_PARTITIONING);
	if (WalkArray(walk, order, "fields") != NIL)
		WalkNote(walk, "the sort order is left out");
}

static Schema *
Read(Walk *walk, Tree *source)
{
	Tree *table = Unwrap(source);
	Tree *current = FindCurrent(walk, table, "schemas", "schema-id", "current-schema-id");
	Schema *schema;

	if (current == NULL)
		current = TreeGet(table, "fields") != NULL ? table : WalkRequire(walk, table, "schema");
	schema = SchemaMake(ImportFields(walk, current, ReadField));
	schema->description = ImportDescription(walk, TreeGet(table, "properties"), "comment");
	schema->version = WalkId(walk, TreeGet(current, "schema-id"));
	schema->highestFieldId = WalkId(walk, TreeGet(table, "last-column-id"));
	ReadKey(walk, WalkArray(walk, current, "identifier-field-ids"), schema);
	NoteLayout(walk, table);
	return schema;
}

/* Could a name with dots be taken for a path into one of the other fields? */
static bool
HasAmbiguousName(List *fields)
{
	FieldIndex *index = FieldIndexCreate(fields, true);

	foreach_ptr(Field, field, fields)
	{
		char *prefix = pstrdup(field->name);

		for (char *dot; (dot = strrchr(prefix, '.')) != NULL;)
		{
			Field *outer;

			CHECK_FOR_INTERRUPTS();
			*dot = '\0';
			outer = FieldIndexExact(index, prefix);
			if (outer != NULL && outer->type->kind != TYPE_PRIMITIVE)
				return true;
		}
	}
	return false;
}

static char *
WithoutDots(const char *name)
{
	char *result = pstrdup(name);

	for (char *dot = result; (dot = strchr(dot, '.')) != NULL;)
		*dot = '_';
	return result;
}

/*
 * Write a struct's fields.  Iceberg finds a field by its dotted path, and refuses a schema in
 * which two fields have the same path, so the dots in names are replaced where that could be.
 */
static void
WriteFields(Walk *walk, Tree *owner, List *fields)
{
	ExportFields(walk, owner, fields, WriteField);
	if (HasAmbiguousName(fields))
		ExportRenameFields(owner, WithoutDots, true);
}

static Tree *WriteType(Walk *walk, const DataType *type);

static void
WriteMember(Walk *walk, Tree *owner, const char *step, const DataType *type)
{
	TreeAddInteger(owner, psprintf("%s-id", step), ExportId(walk, NO_ID));
	TreeAdd(owner, step, ExportMember(walk, step, type, WriteType));
	if (strcmp(step, "key") != 0)
		TreeAddBool(owner, psprintf("%s-required", step), false);
}

static Tree *
WriteType(Walk *walk, const DataType *type)
{
	static const char *const names[] = {
		[TYPE_STRUCT] = "struct", [TYPE_ARRAY] = "list", [TYPE_MAP] = "map"};
	Tree *result = TreeObject("type", names[type->kind]);

	switch (type->kind)
	{
		case TYPE_PRIMITIVE:
			return TreeString(PrimitiveWrite(spellings, type->sql));
		case TYPE_STRUCT:
			/* Parquet has no group without fields, and pyiceberg fails on a list of them. */
			if (type->fields == NIL)
				return TreeString("string");
			WriteFields(walk, result, type->fields);
			break;
		case TYPE_ARRAY:
			WriteMember(walk, result, "element", type->element);
			break;
		case TYPE_MAP:
			WriteMember(walk, result, "key", type->key);
			WriteMember(walk, result, "value", type->element);
			break;
	}
	return result;
}

/*
 * Return a field's default as Iceberg writes it, with a decimal as a string and binary as bare
 * hex.  Return NULL for a nested type, on which Iceberg's readers refuse a default, and for NaN
 * and infinity, which JSON lacks.
 */
static Tree *
WriteDefault(const Field *field)
{
	Oid oid = PrimitiveSpelling(spellings, field->type->sql)->oid;
	Tree *value = DefaultExportAs(field, oid);

	if (value == NULL || ((oid == FLOAT4OID || oid == FLOAT8OID) && value->kind != TREE_NUMBER))
		return NULL;
	if (oid == BYTEAOID)
		return TreeString(value->text + 2);
	return oid == NUMERICOID ? TreeString(value->text) : value;
}

static Tree *
WriteField(Walk *walk, const Field *field)
{
	Tree *result = TreeMake(TREE_OBJECT, NULL);

	TreeAddInteger(result, "id", ExportId(walk, field->id));
	TreeAddString(result, "name", field->name);
	TreeAddBool(result, "required", field->nullable == NULLABLE_NO);
	TreeAdd(result, "type", WriteType(walk, field->type));
	TreeAddString(result, "doc", field->description);
	TreeAdd(result, "write-default", WriteDefault(field));
	return result;
}

/* Return the ids of the key's fields, or NULL.  Iceberg allows no float in an identifier. */
static Tree *
WriteKey(List *fields)
{
	Tree *ids = TreeMake(TREE_ARRAY, NULL);

	foreach_ptr(Field, field, fields)
	{
		if (field->type->sql.oid == FLOAT4OID || field->type->sql.oid == FLOAT8OID)
			return NULL;
		TreeAddInteger(ids, NULL, field->id);
	}
	return fields != NIL ? ids : NULL;
}

/* Columns without an id get theirs before nested fields do, from 1 up, as in Iceberg itself. */
static Tree *
Write(Walk *walk, const Schema *schema)
{
	Tree *result = TreeObject("type", "struct");

	walk->highestId = Max(walk->highestId, 0);
	foreach_ptr(Field, field, schema->fields)
		field->id = ExportId(walk, field->id);
	TreeAddInteger(result, "schema-id", Max(schema->version, 0));
	TreeAdd(result, "identifier-field-ids", WriteKey(ExportKey(schema)));
	WriteFields(walk, result, schema->fields);
	return result;
}

const Format IcebergFormat = {"iceberg", Recognizes, Read, Write};
