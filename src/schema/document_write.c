/*
 * document_write.c
 *		From a Schema to a JSON document.
 *
 * An unbound type keeps its spelling.  A bound one gets the names that mean
 * the same under any search_path.
 *
 * A bound tree's types must still exist, because their names come from the catalog.  The result
 * is a new jsonb in the current memory context, with no pointer into the tree.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "miscadmin.h"

#include "compat.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "schema/fittings_document.h"
#include "schema/terms.h"

static void WriteField(JsonBuilder *json, const Field *field);

static void
WriteOptionalString(JsonBuilder *json, const char *key, const char *value)
{
	if (value != NULL)
		JsonAddString(json, key, value);
}

static void
WriteOptionalStrings(JsonBuilder *json, const char *key, List *values)
{
	if (values != NIL)
		JsonAddStrings(json, key, values);
}

static void
WriteOneOrMore(JsonBuilder *json, const char *key, List *values)
{
	if (list_length(values) == 1)
		JsonAddString(json, key, linitial(values));
	else
		WriteOptionalStrings(json, key, values);
}

static void
WriteOptionalId(JsonBuilder *json, const char *key, int id)
{
	if (id != NO_ID)
		JsonAddInteger(json, key, id);
}

void
DocumentWriteFields(JsonBuilder *json, List *fields)
{
	JsonBeginArray(json, "fields");
	foreach_ptr(Field, field, fields)
		WriteField(json, field);
	JsonEndArray(json);
}

/* The type as one string, or NULL if it needs an object. */
static const char *
TypeString(const DataType *type)
{
	if (!OidIsValid(type->sql.oid))
		return type->kind == TYPE_PRIMITIVE ? type->name : type->spelling;
	if (type->serial)
		return SqlTypeSerialName(type->sql.oid);
	if (TypeInnermost(type)->kind == TYPE_PRIMITIVE && !TypeLivesInJson(type))
		return TypeSql(type);
	return NULL;
}

static void
WriteType(JsonBuilder *json, const char *key, const DataType *type)
{
	const char *string = TypeString(type);

	check_stack_depth();
	if (string != NULL)
	{
		JsonAddString(json, key, string);
		return;
	}
	JsonBeginObject(json, key);
	if (type->kind == TYPE_STRUCT)
	{
		JsonAddString(json, "kind", "struct");
		WriteOptionalString(json, "name", type->name);
		DocumentWriteFields(json, type->fields);
	}
	else if (type->kind == TYPE_ARRAY)
	{
		JsonAddString(json, "kind", "array");
		WriteType(json, "elementType", type->element);
	}
	else
	{
		JsonAddString(json, "kind", "map");
		WriteType(json, "keyType", type->key);
		WriteType(json, "valueType", type->element);
	}
	JsonEndObject(json);
}

/* Add the given options to an open object. */
void
DocumentWriteSequenceOptions(JsonBuilder *json, const SequenceOptions *options)
{
	for (int i = 0; i < NUM_SEQUENCE_OPTIONS; i++)
	{
		if (options->given[i] && i == SEQUENCE_CYCLE)
			JsonAddBool(json, DocumentSequenceKeys[i], options->values[i] != 0);
		else if (options->given[i])
			JsonAddInteger(json, DocumentSequenceKeys[i], options->values[i]);
	}
	WriteOptionalString(json, "type", options->type);
}

static void
WriteSequence(JsonBuilder *json, const SequenceOptions *options)
{
	if (options == NULL ||
		(memchr(options->given, true, sizeof(options->given)) == NULL && options->parts == NULL))
		return;
	JsonBeginObject(json, "sequence");
	DocumentWriteSequenceOptions(json, options);
	if (options->parts != NULL)
		DocumentWriteParts(json, options->parts);
	JsonEndObject(json);
}

static void
WriteField(JsonBuilder *json, const Field *field)
{
	CHECK_FOR_INTERRUPTS();
	JsonBeginObject(json, NULL);
	JsonAddString(json, "name", field->name);
	WriteType(json, "type", field->type);
	if (field->nullable != NULLABLE_UNSTATED)
		JsonAddBool(json, "nullable", field->nullable == NULLABLE_YES);
	WriteOptionalString(json, "description", field->description);
	WriteOptionalString(json, "collation", field->collation);
	if (!field->type->serial)
		WriteOptionalString(json, "default", field->defaultSql);
	WriteOptionalString(json, "generated", field->generatedSql);
	if (field->virtual)
		JsonAddBool(json, "virtual", true);
	if (field->identity != '\0')
		JsonAddString(json, "identity",
					  field->identity == ATTRIBUTE_IDENTITY_ALWAYS ? "always" : "by default");
	WriteSequence(json, field->sequence);
	WriteOneOrMore(json, "renamedFrom", field->renamedFrom);
	WriteOptionalString(json, "using", field->usingSql);
	WriteOptionalString(json, "compute", field->computeSql);
	WriteOptionalString(json, "backfill", field->backfillSql);
	WriteOptionalStrings(json, "from", field->from);
	WriteOptionalStrings(json, "nullIf", field->nullIf);
	WriteOneOrMore(json, "format", field->format);
	if (field->rescue)
		JsonAddBool(json, "rescue", true);
	if (field->onlyNull)
		JsonAddBool(json, "onlyNull", true);
	WriteOptionalId(json, "id", field->id);
	if (field->metadata != NULL)
		JsonAddJsonb(json, "metadata", field->metadata);
	JsonEndObject(json);
}

static void
WriteObject(JsonBuilder *json, const char *key, const TableObject *object)
{
	if (object->kind == OBJECT_KIND_PRIMARY_KEY && object->name == NULL &&
		object->definition == NULL && object->description == NULL)
	{
		JsonAddStrings(json, key, object->columns);
		return;
	}
	JsonBeginObject(json, key);
	WriteOptionalString(json, "name", object->name);
	if (object->unique)
		JsonAddBool(json, "unique", true);
	WriteOptionalStrings(json, "columns", object->columns);
	WriteOptionalString(json, "definition", object->definition);
	WriteOptionalString(json, "description", object->description);
	JsonEndObject(json);
}

static void
WriteObjects(JsonBuilder *json, const char *key, const Schema *schema, ObjectKind kind)
{
	if (!schema->managesObjects[kind])
		return;
	if (kind == OBJECT_KIND_PRIMARY_KEY && SchemaPrimaryKey(schema) != NULL)
	{
		WriteObject(json, key, SchemaPrimaryKey(schema));
		return;
	}
	JsonBeginArray(json, key);
	foreach_ptr(TableObject, object, schema->objects)
		if (object->kind == kind)
			WriteObject(json, NULL, object);
	JsonEndArray(json);
}

/* Add one setting to the "policies" object that is being built. */
void
DocumentWritePolicy(JsonBuilder *json, Setting setting, int value)
{
	JsonAddString(json, SettingDocumentKey(setting), SettingValueName(setting, value));
}

/*
 * Add all keys but "fields" to the open object of a table, a partition or another entry of a
 * blueprint.
 */
void
DocumentWriteParts(JsonBuilder *json, const Schema *schema)
{
	check_stack_depth();
	WriteOptionalString(json, "name", schema->name);
	WriteOptionalString(json, "bound", schema->bound);
	WriteObjects(json, "primaryKey", schema, OBJECT_KIND_PRIMARY_KEY);
	WriteObjects(json, "indexes", schema, OBJECT_KIND_INDEX);
	WriteObjects(json, "constraints", schema, OBJECT_KIND_CONSTRAINT);
	if (schema->managesPartitioning)
		JsonAddString(json, "partitionBy", schema->partitionBy);
	if (schema->managesPartitions)
	{
		JsonBeginArray(json, "partitions");
		foreach_ptr(Schema, partition, schema->partitions)
		{
			JsonBeginObject(json, NULL);
			DocumentWriteParts(json, partition);
			JsonEndObject(json);
		}
		JsonEndArray(json);
	}
	FittingsWrite(json, &schema->fittings);
	if (schema->managesDescription)
		JsonAddString(json, "description", schema->description);
	if (schema->policiesJson != NULL)
		JsonAddJsonb(json, "policies", schema->policiesJson);
	TermsWrite(json, &schema->terms);
	if (schema->caseSensitive)
		JsonAddBool(json, "caseSensitive", true);
	if (schema->keepShape)
		JsonAddBool(json, "keepShape", true);
	WriteOptionalStrings(json, "unmanaged", schema->unmanaged);
	WriteOptionalStrings(json, "nullIf", schema->nullIf);
	WriteOptionalId(json, "version", schema->version);
	WriteOptionalId(json, "highestFieldId", schema->highestFieldId);
}

Jsonb *
DocumentWrite(const Schema *schema)
{
	JsonBuilder json = {0};

	JsonBeginObject(&json, NULL);
	DocumentWriteFields(&json, schema->fields);
	DocumentWriteParts(&json, schema);
	JsonEndObject(&json);
	return JsonFinish(&json);
}

/*
 * Like DocumentWrite, for a schema that was imported, inferred or merged, and may be too large.
 * The result is read back, so that it fails here if DocumentRead would refuse it later.
 */
Jsonb *
DocumentWriteWithinLimits(const Schema *schema)
{
	Jsonb *document = DocumentWrite(schema);

	DocumentRead(document);
	return document;
}

Jsonb *
DocumentWriteField(const Field *field)
{
	JsonBuilder json = {0};

	WriteField(&json, field);
	return JsonFinish(&json);
}

Jsonb *
DocumentWriteType(const DataType *type)
{
	JsonBuilder json = {0};

	WriteType(&json, NULL, type);
	return JsonFinish(&json);
}

Jsonb *
DocumentWriteObject(const TableObject *object)
{
	JsonBuilder json = {0};

	WriteObject(&json, NULL, object);
	return JsonFinish(&json);
}
