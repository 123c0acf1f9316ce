/*
 * export.c
 *		From a document to a format's text, and what the writers share.
 *
 * The document is bound under the caller's search_path, so the types that it names are looked
 * up as in any other call.  The bound tree is private to the export, which changes it in place.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "formats/export.h"
#include "schema/bind.h"
#include "schema/catalog_columns.h"
#include "schema/names.h"
#include "server/json.h"

/* Iceberg reserves the ids above this one. */
#define MAX_FIELD_ID (PG_INT32_MAX - 200)

static void PrepareFields(Walk *walk, List *fields);

/*
 * Replace each domain in a type by its base type, in place.  WalkEnter limits the depth, so the
 * writers can recurse over the prepared tree without checking the stack.
 */
static void
PrepareType(Walk *walk, DataType *type)
{
	if (type->kind == TYPE_PRIMITIVE && get_typtype(type->sql.oid) == TYPTYPE_DOMAIN)
	{
		WalkNote(walk, "a domain is exported as its base type, without its constraints");
		*type = *CatalogType(SqlTypeBase(type->sql));
	}
	if (type->kind == TYPE_STRUCT)
		PrepareFields(walk, type->fields);
	if (type->kind == TYPE_MAP)
	{
		WalkEnter(walk, "key");
		PrepareType(walk, type->key);
		WalkLeave(walk);
	}
	if (type->element != NULL)
	{
		WalkEnter(walk, type->kind == TYPE_MAP ? "value" : "element");
		PrepareType(walk, type->element);
		WalkLeave(walk);
	}
}

/*
 * Prepare fields for a writer: state each one's nullability, remove the ids that are reserved
 * or repeated, and replace the domains in its type.
 */
static void
PrepareFields(Walk *walk, List *fields)
{
	foreach_ptr(Field, field, fields)
	{
		WalkEnterField(walk, field->name);
		field->nullable = FieldIsNotNull(field) ? NULLABLE_NO : NULLABLE_YES;
		if (field->id != NO_ID && (field->id > MAX_FIELD_ID || !WalkTakeId(walk, field->id)))
		{
			WalkNote(walk, "an id that is reserved, or that another field has, is left out");
			field->id = NO_ID;
		}
		PrepareType(walk, field->type);
		WalkLeave(walk);
	}
}

/*
 * Return a document as text in a format, and send notices of what the format could not hold.
 * The losses are found by importing the text again and comparing, so that no writer can forget
 * to report one.
 */
char *
ExportSchema(const Format *format, Jsonb *document)
{
	Schema *schema = BindDocument(document);
	Walk *walk = WalkMake(format->name);
	Walk *check = WalkMake(format->name);
	char *text;

	check->quiet = true;
	walk->highestId = schema->highestFieldId;
	PrepareFields(walk, schema->fields);
	text = TreePrint(format->write(walk, schema));
	LossesNote(walk, schema, format->read(check, TreeParse(text, (int) strlen(text))));
	WalkReport(walk);
	return text;
}

/* Write the fields, and add them to the owner as the array "fields". */
void
ExportFields(Walk *walk, Tree *owner, List *fields, FieldWriter write)
{
	Tree *array = TreeAdd(owner, "fields", TreeMake(TREE_ARRAY, NULL));

	foreach_ptr(Field, field, fields)
	{
		WalkEnter(walk, field->name);
		TreeAdd(array, NULL, write(walk, field));
		WalkLeave(walk);
	}
}

static const char *
NameKey(const char *name, bool caseSensitive)
{
	return caseSensitive ? name : NameFold(name);
}

/*
 * Give the owner's "fields", which ExportFields has written, names that the format allows.  A
 * name that would clash with another gets a number.  All the original names are reserved first,
 * so a field whose name needs no change is not displaced by one whose name does.
 */
void
ExportRenameFields(Tree *owner, NameFitter fit, bool caseSensitive)
{
	List *fields = TreeGet(owner, "fields")->members;
	StringMap *taken = StringMapCreate(list_length(fields));
	int clashes = 1;

	foreach_ptr(Tree, field, fields)
		StringMapAdd(taken, NameKey(TreeGet(field, "name")->text, caseSensitive), field);
	foreach_ptr(Tree, field, fields)
	{
		Tree *name = TreeGet(field, "name");
		char *stem = fit(name->text);

		name->text = stem;
		if (StringMapGet(taken, NameKey(stem, caseSensitive)) == field)
			continue;
		while (StringMapAdd(taken, NameKey(name->text, caseSensitive), field) != NULL)
			name->text = psprintf("%s_%d", stem, ++clashes);
	}
}

/* Write the type of an "element", "key" or "value". */
Tree *
ExportMember(Walk *walk, const char *step, const DataType *type, TypeWriter write)
{
	Tree *member;

	WalkEnter(walk, step);
	member = write(walk, type);
	WalkLeave(walk);
	return member;
}

/*
 * Should the field get the format's null type?  Only a field with onlyNull does, and not if it
 * also has a type other than text, a default or NOT NULL, since those would be lost.
 */
bool
ExportAsNull(const Field *field)
{
	return field->onlyNull && field->nullable == NULLABLE_YES && field->defaultSql == NULL &&
		   field->type->sql.oid == TEXTOID;
}

/* Return the members of a field's "metadata" as Trees, or NIL if that is not an object. */
List *
ExportMetadata(const Field *field)
{
	char *json;

	if (field->metadata == NULL || !JB_ROOT_IS_OBJECT(field->metadata))
		return NIL;
	json = JsonText(JsonRoot(field->metadata));
	return TreeParse(json, (int) strlen(json))->members;
}

/* Return the id as it is or, for NO_ID, a fresh one above all that the schema has used. */
int
ExportId(Walk *walk, int id)
{
	if (id != NO_ID)
		return id;
	if (walk->highestId >= MAX_FIELD_ID)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("no field id is left above %d", walk->highestId),
				errhint("Lower the document's ids and its \"highestFieldId\"."));
	return ++walk->highestId;
}

/*
 * Return the Fields of the primary key, or NIL if there is none that can be exported: each of
 * its columns must exist, and have a primitive type other than JSON.
 */
List *
ExportKey(const Schema *schema)
{
	TableObject *key = SchemaPrimaryKey(schema);
	FieldIndex *index = FieldIndexCreate(schema->fields, schema->caseSensitive);
	List *fields = NIL;

	if (key == NULL || list_length(key->columns) > INDEX_MAX_KEYS)
		return NIL;
	foreach_ptr(char, column, key->columns)
	{
		Field *field = FieldIndexFind(index, column);

		if (field == NULL || field->type->kind != TYPE_PRIMITIVE || SqlTypeIsJson(field->type->sql))
			return NIL;
		fields = list_append_unique_ptr(fields, field);
	}
	return fields;
}
