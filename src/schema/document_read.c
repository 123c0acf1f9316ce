/*
 * document_read.c
 *		From a JSON document to an unbound Schema.
 *
 * Only the form is checked here.  JSON null counts as an absent key, except in
 * partitionBy and description, where it means "none".
 *
 * No name is looked up in the catalog; bind.c does that.  The document may come from any user,
 * so its size, depth and number of fields are limited, and the limit on depth bounds the
 * recursion here.  The Schema keeps a pointer to the document, which must outlive it.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"

#include "compat.h"
#include "schema/document_read.h"
#include "schema/fittings_document.h"
#include "schema/terms.h"
#include "schema/type_string.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/relation.h"

/* Each enum numbers the list of keys that follows it. */
enum
{
	TABLE_FIELDS,
	TABLE_COLUMNS,
	TABLE_PRIMARY_KEY,
	TABLE_INDEXES,
	TABLE_CONSTRAINTS,
	TABLE_PARTITION_BY,
	TABLE_DESCRIPTION,
	TABLE_POLICIES,
	TABLE_CASE_SENSITIVE,
	TABLE_KEEP_SHAPE,
	TABLE_UNMANAGED,
	TABLE_VERSION,
	TABLE_HIGHEST_FIELD_ID,
	TABLE_NAME,
	TABLE_PARTITIONS,
	TABLE_SCHEMA,
	TABLE_NULL_IF,
	TABLE_CHECKS,
	TABLE_ON_ERROR,
	TABLE_ENFORCE,
	TABLE_FITTINGS /* the first of the FittingKeys */
};
static const char *const tableKeys[] = {"fields",		  "columns",	 "primaryKey",	"indexes",
										"constraints",	  "partitionBy", "description", "policies",
										"caseSensitive",  "keepShape",	 "unmanaged",	"version",
										"highestFieldId", "name",		 "partitions",	"$schema",
										"nullIf",		  TERM_KEYS,	 FITTING_KEYS,	NULL};

#define NUM_TABLE_KEYS (TABLE_FITTINGS + NUM_FITTING_KEYS)

/* A partition takes its columns from its table. */
static const char *const partitionKeys[] = {
	"name",		   "bound",			  "partitionBy", "partitions",	"primaryKey",  "indexes",
	"constraints", "description",	  "triggers",	 "rowPolicies", "rowSecurity", "grants",
	"options",	   "replicaIdentity", "unlogged",	 NULL};

enum
{
	FIELD_NAME,
	FIELD_TYPE,
	FIELD_NULLABLE,
	FIELD_DESCRIPTION,
	FIELD_COLLATION,
	FIELD_DEFAULT,
	FIELD_GENERATED,
	FIELD_VIRTUAL,
	FIELD_IDENTITY,
	FIELD_SEQUENCE,
	FIELD_RENAMED_FROM,
	FIELD_USING,
	FIELD_COMPUTE,
	FIELD_BACKFILL,
	FIELD_FROM,
	FIELD_NULL_IF,
	FIELD_FORMAT,
	FIELD_RESCUE,
	FIELD_ONLY_NULL,
	FIELD_ID,
	FIELD_METADATA
};
static const char *const fieldKeys[] = {
	"name",		 "type",	 "nullable", "description", "collation",   "default",
	"generated", "virtual",	 "identity", "sequence",	"renamedFrom", "using",
	"compute",	 "backfill", "from",	 "nullIf",		"format",	   "rescue",
	"onlyNull",	 "id",		 "metadata", NULL};

/* An index takes all of these keys.  The other kinds take only the first three or four. */
enum
{
	OBJECT_KEY_NAME,
	OBJECT_KEY_DEFINITION,
	OBJECT_KEY_DESCRIPTION,
	OBJECT_KEY_COLUMNS,
	OBJECT_KEY_UNIQUE
};
static const char *const objectKeys[NUM_OBJECT_KINDS][6] = {
	[OBJECT_KIND_PRIMARY_KEY] = {"name", "definition", "description", "columns"},
	[OBJECT_KIND_INDEX] = {"name", "definition", "description", "columns", "unique"},
	[OBJECT_KIND_CONSTRAINT] = {"name", "definition", "description"},
};

/*
 * The keys of each kind of nested type.  ReadType takes the second as the key that it reads
 * first.
 */
static const char *const typeKeys[][4] = {
	[TYPE_STRUCT] = {"kind", "fields", "name"},
	[TYPE_ARRAY] = {"kind", "elementType"},
	[TYPE_MAP] = {"kind", "keyType", "valueType"},
};

const char *const DocumentSequenceKeys[] = {SEQUENCE_KEYS, NULL};

/* These set an input and an output policy at once, in the order of enum Setting. */
static const char *const twoWayPolicyKeys[] = {"columnMismatchPolicy", "typeMismatchPolicy",
											   "charVarcharPolicy"};

#define NUM_TWO_WAY_POLICIES ((int) lengthof(twoWayPolicyKeys))

StaticAssertDecl(SETTING_INPUT_COLUMN_POLICY + NUM_TWO_WAY_POLICIES == SETTING_OUTPUT_COLUMN_POLICY,
				 "each input policy needs a two-way key");

static List *ReadFields(const Place *place, int depth, int *fieldCount);
static void ReadTableKey(Schema *schema, int key, const Place *at);

static TypeKind
ReadTypeKind(const Place *type)
{
	Place place = PlaceRequired(type, "kind");
	char *kind = PlaceString(&place);

	if (pg_strcasecmp(kind, "struct") == 0)
		return TYPE_STRUCT;
	if (pg_strcasecmp(kind, "array") == 0)
		return TYPE_ARRAY;
	if (pg_strcasecmp(kind, "map") != 0)
		PlaceError(&place, psprintf("unknown kind \"%s\"", kind), "Use struct, array or map.");
	return TYPE_MAP;
}

static DataType *
ReadTypeString(const Place *place, int depth, int *fieldCount)
{
	char *text = PlaceName(place);
	DataType *type;

	AT_PLACE(PlaceInvalid(place), NULL, type = TypeStringParse(text, depth, fieldCount));
	return type;
}

static DataType *
ReadType(const Place *place, int depth, int *fieldCount)
{
	TypeKind kind;
	DataType *type;
	Place inner;

	if (!JsonIsObject(place->value))
		return ReadTypeString(place, depth, fieldCount);

	SchemaCheckDepth(depth);
	kind = ReadTypeKind(place);
	foreach_ptr(JsonMember, member, PlaceObject(place))
		PlaceKey(&MEMBER_PLACE(place, member), typeKeys[kind]);

	inner = PlaceRequired(place, typeKeys[kind][1]);
	if (kind == TYPE_ARRAY)
		return TypeMakeArray(ReadType(&inner, depth + 1, fieldCount));
	if (kind == TYPE_MAP)
	{
		type = ReadType(&inner, depth + 1, fieldCount);
		inner = PlaceRequired(place, "valueType");
		return TypeMakeMap(type, ReadType(&inner, depth + 1, fieldCount));
	}
	type = TypeMakeStruct(ReadFields(&inner, depth + 1, fieldCount));
	inner = (Place){place, "name", 0, JsonGet(place->value, "name")};
	if (inner.value != NULL)
		type->name = PlaceName(&inner);
	return type;
}

static char
ReadIdentity(const Place *place)
{
	char *text = PlaceScalar(place);

	if (pg_strcasecmp(text, "always") == 0)
		return ATTRIBUTE_IDENTITY_ALWAYS;
	if (pg_strcasecmp(text, "by default") != 0 && pg_strcasecmp(text, "by_default") != 0)
		PlaceError(place, psprintf("unknown identity \"%s\"", text),
				   "Use \"always\" or \"by default\".");
	return ATTRIBUTE_IDENTITY_BY_DEFAULT;
}

/* Read one of the DocumentSequenceKeys. */
void
DocumentReadSequenceOption(SequenceOptions *options, const Place *at)
{
	int option = PlaceKey(at, DocumentSequenceKeys);

	options->given[option] = true;
	options->values[option] =
		option == SEQUENCE_CYCLE ? PlaceBool(at) : PlaceInteger(at, PG_INT64_MIN, PG_INT64_MAX);
}

static SequenceOptions *
ReadSequence(const Place *place)
{
	static const char *const keys[] = {SEQUENCE_KEYS, "type",	"name",
									   "description", "grants", NULL};
	SequenceOptions *options = palloc0(sizeof(SequenceOptions));

	foreach_ptr(JsonMember, member, PlaceObject(place))
	{
		Place at = MEMBER_PLACE(place, member);
		int key = PlaceKey(&at, keys);

		if (key >= NUM_SEQUENCE_OPTIONS && options->parts == NULL)
			options->parts = SchemaMake(NIL);
		if (key > NUM_SEQUENCE_OPTIONS)
			DocumentReadKey(options->parts, &at);
		else if (at.value->type == jbvNull)
			continue;
		else if (key == NUM_SEQUENCE_OPTIONS)
			options->type = PlaceName(&at);
		else
			DocumentReadSequenceOption(options, &at);
	}
	if (options->parts != NULL && options->parts->name != NULL)
		NameCheckLength(options->parts->name);
	return options;
}

/* One scalar, or an array of them, as C strings. */
static List *
ReadScalars(const Place *place)
{
	List *strings = NIL;

	if (!JsonIsArray(place->value))
		return list_make1(PlaceScalar(place));
	foreach_ptr(JsonMember, member, PlaceArray(place))
		strings = lappend(strings, PlaceScalar(&MEMBER_PLACE(place, member)));
	return strings;
}

/* Any key of a field but its type. */
static void
ReadFieldKey(Field *field, int key, const Place *at)
{
	switch (key)
	{
		case FIELD_NAME:
			field->name = PlaceName(at);
			break;
		case FIELD_NULLABLE:
			field->nullable = PlaceBool(at) ? NULLABLE_YES : NULLABLE_NO;
			break;
		case FIELD_DESCRIPTION:
			field->description = PlaceString(at);
			break;
		case FIELD_COLLATION:
			field->collation = PlaceName(at);
			break;
		case FIELD_DEFAULT:
			field->defaultSql = PlaceScalar(at);
			break;
		case FIELD_GENERATED:
			field->generatedSql = PlaceScalar(at);
			break;
		case FIELD_VIRTUAL:
			field->virtual = PlaceBool(at);
			break;
		case FIELD_IDENTITY:
			field->identity = ReadIdentity(at);
			break;
		case FIELD_SEQUENCE:
			field->sequence = ReadSequence(at);
			break;
		case FIELD_RENAMED_FROM:
			field->renamedFrom = PlaceNames(at);
			break;
		case FIELD_USING:
			field->usingSql = PlaceScalar(at);
			break;
		case FIELD_COMPUTE:
			field->computeSql = PlaceScalar(at);
			break;
		case FIELD_BACKFILL:
			field->backfillSql = PlaceScalar(at);
			break;
		case FIELD_FROM:
			field->from = ReadScalars(at);
			break;
		case FIELD_NULL_IF:
			field->nullIf = ReadScalars(at);
			break;
		case FIELD_FORMAT:
			field->format = JsonIsArray(at->value) ? PlaceNames(at) : list_make1(PlaceName(at));
			break;
		case FIELD_RESCUE:
			field->rescue = PlaceBool(at);
			break;
		case FIELD_ONLY_NULL:
			field->onlyNull = PlaceBool(at);
			break;
		case FIELD_ID:
			field->id = (int) PlaceInteger(at, 0, PG_INT32_MAX);
			break;
		case FIELD_METADATA:
			field->metadata = JsonbValueToJsonb(at->value);
			break;
		default:
			elog(ERROR, "unexpected field key %d", key);
	}
}

static List *
ReadFields(const Place *place, int depth, int *fieldCount)
{
	List *fields = NIL;

	foreach_ptr(JsonMember, element, PlaceArray(place))
	{
		Place object = MEMBER_PLACE(place, element);
		Field *field = FieldMake("", NULL);

		SchemaCheckFieldCount(++*fieldCount);
		foreach_ptr(JsonMember, member, PlaceObject(&object))
		{
			Place at = MEMBER_PLACE(&object, member);
			int key = PlaceKey(&at, fieldKeys);

			if (at.value->type == jbvNull)
				continue;
			if (key == FIELD_TYPE)
				field->type = ReadType(&at, depth, fieldCount);
			else
				ReadFieldKey(field, key, &at);
		}
		if (field->name[0] == '\0' || field->type == NULL)
			PlaceError(&object,
					   psprintf("key \"%s\" is missing", field->name[0] == '\0' ? "name" : "type"),
					   "Every field has a name and a type.");
		fields = lappend(fields, field);
	}
	return fields;
}

static TableObject *
ReadObject(const Place *place, ObjectKind kind)
{
	TableObject *object = palloc0(sizeof(TableObject));

	object->kind = kind;
	if (kind == OBJECT_KIND_PRIMARY_KEY && !JsonIsObject(place->value))
	{
		object->columns = PlaceNames(place);
		return object;
	}
	foreach_ptr(JsonMember, member, PlaceObject(place))
	{
		Place at = MEMBER_PLACE(place, member);
		int key = PlaceKey(&at, objectKeys[kind]);

		if (at.value->type == jbvNull)
			continue;
		if (key == OBJECT_KEY_NAME)
			object->name = PlaceName(&at);
		else if (key == OBJECT_KEY_DEFINITION)
			object->definition = PlaceName(&at);
		else if (key == OBJECT_KEY_DESCRIPTION)
			object->description = PlaceString(&at);
		else if (key == OBJECT_KEY_COLUMNS)
			object->columns = PlaceNames(&at);
		else
			object->unique = PlaceBool(&at);
	}

	if (kind == OBJECT_KIND_PRIMARY_KEY && object->columns == NIL)
		PlaceError(place, "the key has no columns",
				   "List its \"columns\", or write \"primaryKey\": [] for no key.");
	if (kind == OBJECT_KIND_INDEX && (object->columns == NIL) == (object->definition == NULL))
		PlaceError(place, "an index has either \"columns\" or a \"definition\"",
				   "Give exactly one of the two.");
	if (kind == OBJECT_KIND_CONSTRAINT)
		PlaceRequired(place, "definition");
	return object;
}

static void
ReadObjects(Schema *schema, const Place *place, ObjectKind kind)
{
	schema->managesObjects[kind] = true;
	if (kind == OBJECT_KIND_PRIMARY_KEY)
	{
		TableObject *key = ReadObject(place, kind);

		if (key->columns != NIL)
			schema->objects = lcons(key, schema->objects);
		return;
	}
	foreach_ptr(JsonMember, member, PlaceArray(place))
		schema->objects = lappend(schema->objects, ReadObject(&MEMBER_PLACE(place, member), kind));
}

/*
 * Store a policy.  A two-way key passes false for override, so that a key for one direction
 * wins whichever comes first.
 */
static void
SetPolicy(Policies *policies, Setting setting, const Place *at, bool override)
{
	int value = SettingParse(setting, PlaceScalar(at), psprintf("policies.%s", at->key));

	if (override || !policies->given[setting])
		policies->values[setting] = value;
	policies->given[setting] = true;
}

static void
ReadPolicies(Schema *schema, const Place *place)
{
	const char *keys[NUM_SETTINGS + NUM_TWO_WAY_POLICIES + 1] = {NULL};

	for (int i = 0; i < NUM_SETTINGS; i++)
		keys[i] = SettingDocumentKey(i);
	memcpy(keys + NUM_SETTINGS, twoWayPolicyKeys, sizeof(twoWayPolicyKeys));

	foreach_ptr(JsonMember, member, PlaceObject(place))
	{
		Place at = MEMBER_PLACE(place, member);
		int key = PlaceKey(&at, keys);

		if (at.value->type == jbvNull)
			continue;
		if (key < NUM_SETTINGS)
			SetPolicy(&schema->policies, key, &at, true);
		else
		{
			SetPolicy(&schema->policies, SETTING_INPUT_COLUMN_POLICY + key - NUM_SETTINGS, &at,
					  false);
			SetPolicy(&schema->policies, SETTING_OUTPUT_COLUMN_POLICY + key - NUM_SETTINGS, &at,
					  false);
		}
	}
	schema->policiesJson = JsonbValueToJsonb(place->value);
}

static Schema *
ReadPartition(const Place *place)
{
	Schema *partition = SchemaMake(NIL);
	Place bound;
	int depth = 0;

	for (const Place *outer = place; outer != NULL; outer = outer->parent)
		depth += outer->key != NULL;
	SchemaCheckDepth(depth);
	foreach_ptr(JsonMember, member, PlaceObject(place))
	{
		Place at = MEMBER_PLACE(place, member);

		if (strcmp(partitionKeys[PlaceKey(&at, partitionKeys)], "bound") != 0)
			DocumentReadKey(partition, &at);
	}
	PlaceRequired(place, "name");
	bound = PlaceRequired(place, "bound");
	partition->bound = PlaceName(&bound);
	return partition;
}

static void
ReadTableKey(Schema *schema, int key, const Place *at)
{
	bool none = at->value->type == jbvNull;
	int fieldCount = 0;

	if (none && key != TABLE_PARTITION_BY && key != TABLE_DESCRIPTION)
		return;
	switch (key)
	{
		case TABLE_FIELDS:
		case TABLE_COLUMNS:
			schema->fields = ReadFields(at, 0, &fieldCount);
			break;
		case TABLE_PRIMARY_KEY:
			ReadObjects(schema, at, OBJECT_KIND_PRIMARY_KEY);
			break;
		case TABLE_INDEXES:
			ReadObjects(schema, at, OBJECT_KIND_INDEX);
			break;
		case TABLE_CONSTRAINTS:
			ReadObjects(schema, at, OBJECT_KIND_CONSTRAINT);
			break;
		case TABLE_PARTITION_BY:
			schema->managesPartitioning = true;
			schema->partitionBy = none ? NULL : PlaceName(at);
			break;
		case TABLE_DESCRIPTION:
			schema->managesDescription = true;
			schema->description = none ? NULL : PlaceString(at);
			break;
		case TABLE_POLICIES:
			ReadPolicies(schema, at);
			break;
		case TABLE_CASE_SENSITIVE:
			schema->caseSensitive = PlaceBool(at);
			break;
		case TABLE_KEEP_SHAPE:
			schema->keepShape = PlaceBool(at);
			break;
		case TABLE_UNMANAGED:
			schema->unmanaged = PlaceNames(at);
			break;
		case TABLE_VERSION:
			schema->version = (int) PlaceInteger(at, 0, PG_INT32_MAX);
			break;
		case TABLE_HIGHEST_FIELD_ID:
			schema->highestFieldId = (int) PlaceInteger(at, 0, PG_INT32_MAX);
			break;
		case TABLE_NAME:
			schema->name = PlaceName(at);
			break;
		case TABLE_PARTITIONS:
			schema->managesPartitions = true;
			foreach_ptr(JsonMember, member, PlaceArray(at))
				schema->partitions =
					lappend(schema->partitions, ReadPartition(&MEMBER_PLACE(at, member)));
			break;
		case TABLE_NULL_IF:
			schema->nullIf = ReadScalars(at);
			break;
		case TABLE_CHECKS:
		case TABLE_ON_ERROR:
		case TABLE_ENFORCE:
			TermsRead(&schema->terms, at);
			break;
		case TABLE_SCHEMA:
			/* It tells an editor where to find the JSON Schema of documents. */
			PlaceString(at);
			break;
		default:
			FittingsRead(&schema->fittings, key - TABLE_FITTINGS, at);
	}
}

/* Read any key of a table's document. */
void
DocumentReadKey(Schema *schema, const Place *at)
{
	ReadTableKey(schema, PlaceKey(at, tableKeys), at);
}

/*
 * Read a document that stands at this place.  In a blueprint it has two more keys, which the
 * caller reads.
 */
Schema *
DocumentReadAt(const Place *place, bool inBlueprint, bool withFields)
{
	const char *keys[NUM_TABLE_KEYS + 3] = {[NUM_TABLE_KEYS] = inBlueprint ? "renamedFrom" : NULL,
											"absent"};
	Schema *schema = SchemaMake(NIL);

	memcpy(keys, tableKeys, NUM_TABLE_KEYS * sizeof(char *));
	if (JsonIsArray(place->value))
	{
		ReadTableKey(schema, TABLE_FIELDS, &(Place){place, "fields", 0, place->value});
		return schema;
	}
	if (!JsonIsObject(place->value))
		PlaceError(
			place,
			psprintf("expected an object or an array, found %s", JsonbTypeName(place->value)),
			"Write a document such as {\"fields\": [{\"name\": \"id\", \"type\": \"bigint\"}]}.");
	foreach_ptr(JsonMember, member, PlaceObject(place))
	{
		Place at = MEMBER_PLACE(place, member);
		int key = PlaceKey(&at, keys);

		if (inBlueprint && (key == TABLE_ON_ERROR || key == TABLE_ENFORCE))
			PlaceError(&at, psprintf("a table of a blueprint cannot have \"%s\"", at.key),
					   key == TABLE_ENFORCE
						   ? "Put it at the top of the blueprint, or register the table alone."
						   : "Register the table alone, with its source.");
		if (key < NUM_TABLE_KEYS && (withFields || key != TABLE_FIELDS))
			ReadTableKey(schema, key, &at);
	}
	if ((JsonGet(place->value, "fields") == NULL) == (JsonGet(place->value, "columns") == NULL))
		PlaceError(place, "a document has either \"fields\" or \"columns\"",
				   "List the columns under \"fields\".");
	return schema;
}

/* Read a document, which is an object or a bare array of fields.  The result is unbound. */
Schema *
DocumentRead(Jsonb *document)
{
	Schema *schema;

	SchemaCheckBytes(VARSIZE(document));
	schema = DocumentReadAt(&(Place){.value = JsonRoot(document)}, false, true);
	schema->document = document;
	return schema;
}

/* A type on its own: a JSON string, or a nested type's object. */
DataType *
DocumentReadType(Jsonb *type)
{
	Place top = {.value = JsonRoot(type)};
	int fieldCount = 0;

	SchemaCheckBytes(VARSIZE(type));
	return ReadType(&top, 0, &fieldCount);
}
