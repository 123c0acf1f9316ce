/*
 * paimon.c
 *		Paimon's schema files.
 *
 * The source is untrusted and has no references, so the reader recurses only through WalkEnter,
 * which limits the depth.  During an import, the walk's state is the table's "options", or
 * NULL.  For what else a reader and a writer may assume, see import.c and export.h.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "compat.h"
#include "formats/defaults.h"
#include "formats/export.h"
#include "formats/import.h"
#include "formats/primitive.h"

#define NOT_NULL " NOT NULL"

/* The version of the file format that we write. */
#define FILE_VERSION 3

static const Spelling spellings[] = {
	{"BOOLEAN", BOOLOID},
	{"SMALLINT", INT2OID},
	{"TINYINT", INT2OID},
	{"INT", INT4OID},
	{"INTEGER", INT4OID},
	{"BIGINT", INT8OID},
	{"FLOAT", FLOAT4OID},
	{"DOUBLE", FLOAT8OID},
	{"DOUBLE PRECISION", FLOAT8OID},
	{"DECIMAL", NUMERICOID, MODIFIER_DIGITS, 10},
	{"NUMERIC", NUMERICOID, MODIFIER_DIGITS, 10},
	{"DEC", NUMERICOID, MODIFIER_DIGITS, 10},
	{"STRING", TEXTOID},
	{"CHAR", BPCHAROID, MODIFIER_LENGTH, 1},
	{"VARCHAR", VARCHAROID, MODIFIER_LENGTH, 1},
	{"BYTES", BYTEAOID},
	{"BLOB", BYTEAOID},
	{"BINARY", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_BINARY_LENGTH},
	{"VARBINARY", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_BINARY_LENGTH},
	{"GEOMETRY", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_SPATIAL},
	{"GEOGRAPHY", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_SPATIAL},
	{"DATE", DATEOID},
	{"TIME", TIMEOID, MODIFIER_PRECISION, 0},
	{"TIME WITHOUT TIME ZONE", TIMEOID, MODIFIER_PRECISION, 0},
	{"TIMESTAMP", TIMESTAMPOID, MODIFIER_PRECISION, 6},
	{"TIMESTAMP WITHOUT TIME ZONE", TIMESTAMPOID, MODIFIER_PRECISION, 6},
	{"TIMESTAMP WITH LOCAL TIME ZONE", TIMESTAMPTZOID, MODIFIER_PRECISION, 6},
	{"TIMESTAMP_LTZ", TIMESTAMPTZOID, MODIFIER_PRECISION, 6},
	{"VARIANT", JSONBOID},
	{NULL}};

static void ReadField(Walk *walk, Tree *source, Field *field);
static Tree *WriteField(Walk *walk, const Field *field);

static bool
Recognizes(Tree *source)
{
	return TreeGet(source, "highestFieldId") != NULL &&
		   (TreeGet(source, "partitionKeys") != NULL || TreeGet(source, "primaryKeys") != NULL);
}

/* If the text ends with the suffix, in any case, cut it off in place and return true. */
static bool
CutSuffix(char *text, const char *suffix)
{
	int start = (int) strlen(text) - (int) strlen(suffix);

	if (start < 0 || pg_strcasecmp(text + start, suffix) != 0)
		return false;
	text[start] = '\0';
	return true;
}

static DataType *
ReadType(Walk *walk, Tree *type, bool *nullable)
{
	char *name =
		pstrdup(WalkText(walk, type->kind == TREE_STRING ? type : WalkRequire(walk, type, "type")));
	DataType *key;

	*nullable = !CutSuffix(name, NOT_NULL) && WalkBool(walk, type, "nullable", true);
	CutSuffix(name, " NULL");
	if (type->kind == TREE_STRING)
		return PrimitiveRead(walk, spellings, name);
	if (pg_strcasecmp(name, "ROW") == 0)
		return TypeMakeStruct(ImportFields(walk, type, ReadField));
	if (pg_strcasecmp(name, "MAP") == 0)
	{
		key = ImportMember(walk, "key", WalkRequire(walk, type, "key"), ReadType, true);
		return TypeMakeMap(
			key, ImportMember(walk, "value", WalkRequire(walk, type, "value"), ReadType, true));
	}
	if (pg_strcasecmp(name, "MULTISET") == 0)
	{
		WalkNote(walk, "a multiset becomes a map from its elements to their counts");
		key = ImportMember(walk, "key", WalkRequire(walk, type, "element"), ReadType, true);
		return TypeMakeMap(key, PrimitiveMake(INT4OID));
	}
	if (pg_strcasecmp(name, "VECTOR") == 0)
		WalkNote(walk, "a vector becomes an array of any length");
	else if (pg_strcasecmp(name, "ARRAY") != 0)
		WalkError(walk, psprintf("unknown type \"%s\"", name), NULL);
	return TypeMakeSpelledArray(
		ImportMember(walk, "element", WalkRequire(walk, type, "element"), ReadType, true));
}

/* Paimon keeps a default as a string.  Would its cast to this type give PostgreSQL's value? */
static bool
TakesDefault(const DataType *type)
{
	Oid oid = DefaultTypeOid(type);

	return OidIsValid(oid) && oid != BYTEAOID && !SqlTypeIsJson(SqlTypeOf(oid));
}

/* Paimon drops one pair of quotes around a default, and knows no escapes. */
static void
ReadDefault(Walk *walk, Tree *value, Field *field)
{
	if (value == NULL)
		return;
	if (!TakesDefault(field->type) || !TreeIsText(value))
		DefaultLose(walk);
	else if (value->length >= 2 && value->text[0] == '\'' && value->text[value->length - 1] == '\'')
		DefaultImport(walk, field, TreeString(pnstrdup(value->text + 1, value->length - 2)));
	else
		DefaultImport(walk, field, value);
}

static void
ReadField(Walk *walk, Tree *source, Field *field)
{
	Tree *value = TreeGet(source, "defaultValue");

	ImportId(walk, field, TreeGet(source, "id"));
	ImportType(walk, source, field, ReadType, true);
	field->description = ImportDescription(walk, source, "description");

	/* Older versions keep a column's default among the table's options. */
	if (value == NULL && list_length(walk->path) == 1)
		value = TreeGet(walk->state, psprintf("fields.%s.default-value", field->name));
	ReadDefault(walk, value, field);
}

static Schema *
Read(Walk *walk, Tree *source)
{
	Schema *schema;

	walk->state = TreeGet(source, "options");
	schema = SchemaMake(ImportFields(walk, source, ReadField));
	schema->description = ImportDescription(walk, source, "comment");
	schema->version = WalkId(walk, TreeGet(source, "id"));
	schema->highestFieldId = WalkId(walk, TreeGet(source, "highestFieldId"));
	ImportObject(schema, OBJECT_KIND_PRIMARY_KEY, WalkTexts(walk, source, "primaryKeys"));
	ImportNotePartitions(walk, WalkTexts(walk, source, "partitionKeys"));
	return schema;
}

static Tree *WriteNullableType(Walk *walk, const DataType *type);

static Tree *
WriteType(Walk *walk, const DataType *type, const char *suffix)
{
	static const char *const names[] = {
		[TYPE_STRUCT] = "ROW", [TYPE_ARRAY] = "ARRAY", [TYPE_MAP] = "MAP"};
	const char *step = type->kind == TYPE_MAP ? "value" : "element";
	Tree *result;

	if (type->kind == TYPE_PRIMITIVE)
		return TreeString(psprintf("%s%s", PrimitiveWrite(spellings, type->sql), suffix));
	result = TreeObject("type", psprintf("%s%s", names[type->kind], suffix));
	if (type->kind == TYPE_MAP)
		TreeAdd(result, "key", ExportMember(walk, "key", type->key, WriteNullableType));
	if (type->kind == TYPE_STRUCT)
		ExportFields(walk, result, type->fields, WriteField);
	else
		TreeAdd(result, step, ExportMember(walk, step, type->element, WriteNullableType));
	return result;
}

static Tree *
WriteNullableType(Walk *walk, const DataType *type)
{
	return WriteType(walk, type, "");
}

/*
 * Return a field's default as Paimon's string, or NULL.  A timestamptz gets none, because
 * Paimon would read it in its own time zone.
 */
static char *
WriteDefault(const Field *field)
{
	Oid oid = field->type->sql.oid;
	Tree *value = TakesDefault(field->type) && oid != TIMESTAMPTZOID
					  ? DefaultExportAs(field, PrimitiveSpelling(spellings, field->type->sql)->oid)
					  : NULL;

	if (value == NULL)
		return NULL;

	/* Replace the "T" that ISO 8601 always has between the date and the time. */
	if (oid == TIMESTAMPOID)
		value->text[strcspn(value->text, "T")] = ' ';
	return value->kind == TREE_STRING ? psprintf("'%s'", value->text) : value->text;
}

static Tree *
WriteField(Walk *walk, const Field *field)
{
	Tree *result = TreeMake(TREE_OBJECT, NULL);

	TreeAddInteger(result, "id", ExportId(walk, field->id));
	TreeAddString(result, "name", field->name);
	TreeAdd(result, "type",
			WriteType(walk, field->type, field->nullable == NULLABLE_NO ? NOT_NULL : ""));
	TreeAddString(result, "description", field->description);
	TreeAddString(result, "defaultValue", WriteDefault(field));
	return result;
}

static Tree *
Write(Walk *walk, const Schema *schema)
{
	Tree *result = TreeMake(TREE_OBJECT, NULL);
	Tree *key;

	TreeAddInteger(result, "version", FILE_VERSION);
	TreeAddInteger(result, "id", Max(schema->version, 0));
	ExportFields(walk, result, schema->fields, WriteField);
	TreeAddInteger(result, "highestFieldId", walk->highestId);
	TreeAdd(result, "partitionKeys", TreeMake(TREE_ARRAY, NULL));
	key = TreeAdd(result, "primaryKeys", TreeMake(TREE_ARRAY, NULL));
	foreach_ptr(Field, field, ExportKey(schema))
		TreeAddString(key, NULL, field->name);
	TreeAdd(result, "options", TreeMake(TREE_OBJECT, NULL));
	TreeAddString(result, "comment", schema->description);
	TreeAddInteger(result, "timeMillis", 0);
	return result;
}

const Format PaimonFormat = {"paimon", Recognizes, Read, Write};
