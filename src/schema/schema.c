/*
 * schema.c
 *		Making the nodes of a Schema tree, and small questions about them.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "compat.h"
#include "schema/schema.h"
#include "server/strings.h"

/* Names inside JSON have no limit, and every field below one gets a copy of the path. */
#define MAX_PATH_BYTES 1000

Schema *
SchemaMake(List *fields)
{
	Schema *schema = palloc0(sizeof(Schema));

	schema->fields = fields;
	schema->version = NO_ID;
	schema->highestFieldId = NO_ID;
	return schema;
}

Field *
FieldMake(const char *name, DataType *type)
{
	Field *field = palloc0(sizeof(Field));

	field->name = pstrdup(name);
	field->type = type;
	field->id = NO_ID;
	return field;
}

/* A shallow copy. */
Field *
FieldCopy(const Field *field)
{
	Field *copy = palloc(sizeof(Field));

	*copy = *field;
	return copy;
}

/* A migration renames last, so until then a column goes by this name. */
char *
FieldCurrentName(const Field *field)
{
	return field->stored != NULL ? field->stored->name : field->name;
}

/* Does a migration give the column another name than it has now? */
bool
FieldIsRenamed(const Field *field)
{
	return strcmp(FieldCurrentName(field), field->name) != 0;
}

/* An identity or serial is NOT NULL unless the field says otherwise. */
bool
FieldIsNotNull(const Field *field)
{
	if (field->nullable == NULLABLE_UNSTATED)
		return field->identity != '\0' || field->type->serial;
	return field->nullable == NULLABLE_NO;
}

const char *
FieldSql(const Field *field)
{
	return quote_identifier(FieldCurrentName(field));
}

static DataType *
TypeMake(TypeKind kind)
{
	DataType *type = palloc0(sizeof(DataType));

	type->kind = kind;
	return type;
}

DataType *
TypeMakePrimitive(const char *name)
{
	DataType *type = TypeMake(TYPE_PRIMITIVE);

	type->name = pstrdup(name);
	return type;
}

DataType *
TypeMakeStruct(List *fields)
{
	DataType *type = TypeMake(TYPE_STRUCT);

	type->fields = fields;
	return type;
}

DataType *
TypeMakeArray(DataType *element)
{
	DataType *type = TypeMake(TYPE_ARRAY);

	type->element = element;
	return type;
}

/* Of an unbound type.  An array of a primitive is written as T[]. */
DataType *
TypeMakeSpelledArray(DataType *element)
{
	DataType *array = TypeMakeArray(element);

	if (element->kind == TYPE_PRIMITIVE)
		array->spelling = psprintf("%s[]", element->name);
	return array;
}

DataType *
TypeMakeMap(DataType *key, DataType *value)
{
	DataType *type = TypeMake(TYPE_MAP);

	type->key = key;
	type->element = value;
	return type;
}

TableObject *
SchemaPrimaryKey(const Schema *schema)
{
	foreach_ptr(TableObject, object, schema->objects)
		if (object->kind == OBJECT_KIND_PRIMARY_KEY)
			return object;
	return NULL;
}

/* The object's definition, spelled out as the server would if it has only columns. */
char *
TableObjectText(const TableObject *object)
{
	if (object->definition != NULL)
		return object->definition;
	return psprintf("%s (%s)", object->kind == OBJECT_KIND_INDEX ? "USING btree" : "PRIMARY KEY",
					StringsQuoteNames(object->columns));
}

/* The kind in a sentence. */
const char *
ObjectKindName(ObjectKind kind)
{
	static const char *const names[] = {"primary key", "index", "constraint"};

	return names[kind];
}

/* A dotted path with one more part, quoted if it holds a dot or a quote.  The path may be NULL. */
char *
PathAppend(const char *path, const char *name)
{
	if (strpbrk(name, ".\"") != NULL)
		name = quote_identifier(name);
	if (path == NULL)
		return pstrdup(name);
	if (strnlen(path, MAX_PATH_BYTES + 1) > MAX_PATH_BYTES)
		path = psprintf("%.*s...", pg_mbcliplen(path, MAX_PATH_BYTES, MAX_PATH_BYTES), path);
	return psprintf("%s.%s", path, name);
}

void
SchemaCheckBytes(Size bytes)
{
	if (bytes > (Size) MAX_DOCUMENT_BYTES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("schema document is larger than %d MB", MAX_DOCUMENT_BYTES / (1024 * 1024)),
			errhint("Shorten its descriptions and metadata, or describe a large part as jsonb."));
}

/* The type of a column is at depth 0. */
void
SchemaCheckDepth(int depth)
{
	if (depth > MAX_DOCUMENT_DEPTH)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("schema is nested more than %d levels deep", MAX_DOCUMENT_DEPTH),
				errhint("Describe the deepest part as jsonb."));
}

void
SchemaCheckFieldCount(int count)
{
	CHECK_FOR_INTERRUPTS();
	if (count > MAX_DOCUMENT_FIELDS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("schema has more than %d fields", MAX_DOCUMENT_FIELDS),
				errhint("Describe a large part as jsonb, or as a map."));
}

/* Is it a named struct whose composite type does not exist yet, or an array of one? */
bool
TypeIsUncreated(const DataType *type)
{
	return type->sql.oid == RECORDOID || type->sql.oid == RECORDARRAYOID;
}

/* Is it a nested type that has no PostgreSQL type of its own? */
bool
TypeLivesInJson(const DataType *type)
{
	return type->kind != TYPE_PRIMITIVE && type->sql.oid == JSONBOID;
}

/* The type inside any arrays. */
const DataType *
TypeInnermost(const DataType *type)
{
	while (type->kind == TYPE_ARRAY)
		type = type->element;
	return type;
}

/* The type of the column that holds it, as SQL. */
char *
TypeSql(const DataType *type)
{
	if (TypeIsUncreated(type))
		return psprintf("%s%s", TypeInnermost(type)->name, type->kind == TYPE_ARRAY ? "[]" : "");
	return SqlTypeName(type->sql);
}
