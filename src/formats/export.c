/*
 * export.c
 *		From a document to a format's text, and what the writers share.
 */
#include "postgres.h"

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

/* Replace the domains in a type by what they are over. */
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

/* Also state every nullability, and leave only ids that are usable and unique. */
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

/* What is lost is found by importing the text again, so no writer can forget to say. */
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

/* Add the array "fields". */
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

/* Give the written "fields" names that the format allows, and numbers where those would clash. */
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
 * Should the field get the format's null type?  Not if it has been given a
 * type, a default or NOT NULL as well, since those would be lost.
 */
bool
ExportAsNull(const Field *field)
{
	return field->onlyNull && field->nullable == NULLABLE_YES && field->defaultSql == NULL &&
		   field->type->sql.oid == TEXTOID;
}

/* The members of a field's "metadata", if that is an object. */
List *
ExportMetadata(const Field *field)
{
	char *json;

	if (field->metadata == NULL || !JB_ROOT_IS_OBJECT(field->metadata))
		return NIL;
	json = JsonText(JsonRoot(field->metadata));
	return TreeParse(json, (int) strlen(json))->members;
}

/* This id or, for NO_ID, one that the schema has never used. */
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

/* The fields of the primary key; NIL unless all are there and primitive. */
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
