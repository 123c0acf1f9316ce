/*
 * schema.c
 *		Making the nodes of a Schema tree, and small questions about them.
 *
 * Nodes are allocated in the current memory context, and are never freed one by one.  The
 * constructors copy names, but share the lists and nodes that they are given, so trees may have
 * parts in common.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "compat.h"
#include "schema/schema.h"
#include "server/strings.h"

/*
 * Paths are cut at this length.  A name inside JSON can be of any length, and every field below
 * it gets a copy of the path, which could otherwise exhaust memory.
 */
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

/*
 * The name that the column has in the table.  A migration renames last, so its SQL uses this
 * one.
 */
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

/* Is the bound field NOT NULL?  An identity or serial is, unless the field says otherwise. */
bool
FieldIsNotNull(const Field *field)
{
	if (field->nullable == NULLABLE_UNSTATED)
		return field->identity != '\0' || field->type->serial;
	return field->nullable == NULLABLE_NO;
}

/* The column's current name, quoted for SQL. */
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

/* An array of an unbound type.  If that is a primitive, a document shows the array as T[]. */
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

/* The field with "rescue", or NULL. */
Field *
SchemaRescue(const Schema *schema)
{
	foreach_ptr(Field, field, schema->fields)
		if (field->rescue)
			return field;
	return NULL;
}

TableObject *
SchemaPrimaryKey(const Schema *schema)
{
	foreach_ptr(TableObject, object, schema->objects)
		if (object->kind == OBJECT_KIND_PRIMARY_KEY)
			return object;
	return NULL;
}

/*
 * The object's definition.  If it has only columns, the text that the server would print for
 * them.
 */
char *
TableObjectText(const TableObject *object)
{
	if (object->definition != NULL)
		return object->definition;
	return psprintf("%s (%s)", object->kind == OBJECT_KIND_INDEX ? "USING btree" : "PRIMARY KEY",
					StringsQuoteNames(object->columns));
}

/* The kind as a message names it. */
const char *
ObjectKindName(ObjectKind kind)
{
	static const char *const names[] = {"primary key", "index", "constraint"};

	return names[kind];
}

/*
 * Append a name to a dotted path, which may be NULL.  The name is quoted if it holds a dot or a
 * quote.  An overlong path is cut short, so a path is for display, and may not be unique.
 */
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

/* Refuse a type that is nested too deeply.  The type of a column is at depth 0. */
void
SchemaCheckDepth(int depth)
{
	if (depth > MAX_DOCUMENT_DEPTH)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("schema is nested more than %d levels deep", MAX_DOCUMENT_DEPTH),
				errhint("Describe the deepest part as jsonb."));
}

/* Refuse too many fields.  Loops call this for each field, so it also checks for a cancel. */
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

/* The PostgreSQL type of a column of this bound type, as SQL.  The type need not exist yet. */
char *
TypeSql(const DataType *type)
{
	if (TypeIsUncreated(type))
		return psprintf("%s%s", TypeInnermost(type)->name, type->kind == TYPE_ARRAY ? "[]" : "");
	return SqlTypeName(type->sql);
}

/* The fields of existing columns in the table's order, and then the new ones. */
List *
FieldsInTableOrder(List *fields)
{
	List *stored = NIL;
	List *added = NIL;

	foreach_ptr(Field, field, fields)
	{
		int position = list_length(stored);

		while (field->stored != NULL && position > 0 &&
			   ((Field *) list_nth(stored, position - 1))->stored->attnum > field->stored->attnum)
			position--;
		if (field->stored != NULL)
			stored = list_insert_nth(stored, position, field);
		else
			added = lappend(added, field);
	}
	return list_concat(stored, added);
}
