/*
 * json_schema.c
 *		JSON Schema, from draft 3 to 2020-12.  Export writes 2020-12.
 *
 * A value must satisfy its own schema, the schemas that this refers to, and those under allOf,
 * which draft 3 calls extends.  The reader first gathers all of these into one Shape, and then
 * derives the type from the Shape.
 *
 * The source is untrusted, and its references may form cycles.  A schema is marked as
 * "expanding" while it or one of its members is read, and a reference back to it is not
 * followed.  WalkVisit limits the work and checks the stack.  For what else a reader and a
 * writer may assume, see import.c and export.h.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "compat.h"
#include "formats/defaults.h"
#include "formats/export.h"
#include "formats/import.h"
#include "formats/json_pointer.h"
#include "formats/primitive.h"
#include "schema/catalog_objects.h"

#define DIALECT "https://json-schema.org/draft/2020-12/schema"

/* The kinds of value that a schema allows, as bits.  Every integer is also a number. */
#define KIND_NULL 0x01
#define KIND_BOOLEAN 0x02
#define KIND_INTEGER 0x04
#define KIND_NUMBER (KIND_INTEGER | 0x08)
#define KIND_STRING 0x10
#define KIND_ARRAY 0x20
#define KIND_OBJECT 0x40
#define KIND_ANY 0x7F

typedef struct KindName
{
	const char *name;
	int kinds;
} KindName;

static const KindName kindNames[] = {{"object", KIND_OBJECT},	{"array", KIND_ARRAY},
									 {"string", KIND_STRING},	{"number", KIND_NUMBER},
									 {"integer", KIND_INTEGER}, {"boolean", KIND_BOOLEAN},
									 {"null", KIND_NULL},		{"any", KIND_ANY}};

/*
 * A PostgreSQL type, with the JSON type and the keyword, if any, that stand for it.  Export
 * takes the first entry with the OID that it is writing.
 */
typedef struct Refinement
{
	Oid oid;
	const char *type;
	const char *key;
	const char *value;
} Refinement;

/* Besides the specification's formats, these include OpenAPI's, Singer's and Airbyte's. */
static const Refinement refinements[] = {
	{TIMESTAMPOID, "string", "format", "date-time-local"},
	{TIMEOID, "string", "format", "time-local"},
	{TIMESTAMPOID, "string", "airbyte_type", "timestamp_without_timezone"},
	{TIMEOID, "string", "airbyte_type", "time_without_timezone"},
	{TIMESTAMPTZOID, "string", "format", "date-time"},
	{TIMETZOID, "string", "format", "time"},
	{DATEOID, "string", "format", "date"},
	{INTERVALOID, "string", "format", "duration"},
	{UUIDOID, "string", "format", "uuid"},
	{INETOID, "string", "format", "ipv4"},
	{INETOID, "string", "format", "ipv6"},
	{INETOID, "string", "format", "ip-address"},
	{INT2OID, "integer", "format", "int16"},
	{INT4OID, "integer", "format", "int32"},
	{INT8OID, "integer"},
	{FLOAT4OID, "number", "format", "float"},
	{FLOAT8OID, "number", "format", "double"},
	{NUMERICOID, "number"},
	{NUMERICOID, "string", "format", "singer.decimal"},
	{NUMERICOID, "integer", "format", "uint64"},
	{INT8OID, "number", "airbyte_type", "integer"},
	{BOOLOID, "boolean"},
	{InvalidOid}};

/* Keywords that restrict values in ways that a document cannot say.  They only cause a notice. */
static const char *const validationKeys[] = {"enum",
											 "const",
											 "pattern",
											 "minLength",
											 "minimum",
											 "maximum",
											 "multipleOf",
											 "divisibleBy",
											 "disallow",
											 "exclusiveMinimum",
											 "exclusiveMaximum",
											 "minItems",
											 "maxItems",
											 "uniqueItems",
											 "contains",
											 "minProperties",
											 "maxProperties",
											 "propertyNames",
											 "dependencies",
											 "dependentRequired",
											 "dependentSchemas",
											 "not",
											 "if"};

/* All the schemas that apply to one value. */
typedef struct Shape
{
	int kinds;			/* the KIND_ bits that they allow together */
	List *parts;		/* Trees: the value satisfies every one */
	List *choices;		/* Shapes: the alternatives under anyOf and oneOf */
	const char *opaque; /* the notice, if a part cannot be expanded */
} Shape;

/* A field, and what the parts of its object say about it. */
typedef struct Property
{
	char *name;
	List *schemas;
	List *owners; /* for each of the schemas, the part that lists it */
} Property;

static int Gather(Walk *walk, Shape *shape, Tree *schema);
static DataType *ReadType(Walk *walk, const Shape *shape);
static Tree *WriteType(const DataType *type, bool nullable);

static bool
Recognizes(Tree *source)
{
	/* Our own documents and blueprints may have "$schema" too, for an editor. */
	bool ours = DocumentFormat.recognizes(source) || BlueprintFormat.recognizes(source);

	return (TreeGet(source, "$schema") != NULL && !ours) || TreeGet(source, "properties") != NULL ||
		   TreeGet(source, "$ref") != NULL || TreeGet(source, "allOf") != NULL ||
		   TreeGet(source, "extends") != NULL || TreeHas(source, "type", "object");
}

static int
KindsNamed(Walk *walk, const char *name)
{
	for (int i = 0; i < (int) lengthof(kindNames); i++)
		if (strcmp(kindNames[i].name, name) == 0)
			return kindNames[i].kinds;
	WalkError(walk, psprintf("unknown type \"%s\"", name), NULL);
}

static int
KindsOfValue(const Tree *value)
{
	static const int kinds[] = {KIND_NULL,	 KIND_BOOLEAN, KIND_NUMBER,
								KIND_STRING, KIND_ARRAY,   KIND_OBJECT};
	int64 integer;

	return value->kind == TREE_NUMBER && TreeInteger(value, &integer) ? KIND_INTEGER
																	  : kinds[value->kind];
}

/* The members of a keyword that takes one value or an array of them. */
static List *
OneOrMany(Tree *schema, const char *key)
{
	Tree *value = TreeGet(schema, key);

	if (value == NULL)
		return NIL;
	return value->kind == TREE_ARRAY ? value->members : list_make1(value);
}

/*
 * In draft 3, "type" may list schemas among its names, and then means the same as anyOf.
 * Return those alternatives, or NIL if it lists no schema.
 */
static List *
TypeAlternatives(Walk *walk, Tree *schema)
{
	Tree *type = TreeGet(schema, "type");
	List *alternatives = NIL;
	bool schemas = false;

	if (!TreeIs(type, TREE_ARRAY))
		return NIL;
	foreach_ptr(Tree, member, type->members)
		schemas |= member->kind == TREE_OBJECT;
	foreach_ptr(Tree, member, schemas ? type->members : NIL)
		alternatives = lappend(alternatives, member->kind == TREE_OBJECT
												 ? member
												 : TreeObject("type", WalkText(walk, member)));
	return alternatives;
}

/* Return the kinds that a schema's own "type", "enum" and "const" allow. */
static int
OwnKinds(Walk *walk, Tree *schema)
{
	Tree *type = TreeGet(schema, "type");
	int named = type == NULL ? KIND_ANY : 0;
	int listed = TreeGet(schema, "enum") == NULL ? KIND_ANY : 0;

	foreach_ptr(Tree, name, OneOrMany(schema, "type"))
		named |= name != type && name->kind == TREE_OBJECT ? KIND_ANY
														   : KindsNamed(walk, WalkText(walk, name));
	foreach_ptr(Tree, value, WalkArray(walk, schema, "enum"))
		listed |= KindsOfValue(value);
	foreach_ptr(Tree, member, schema->members)
		if (strcmp(member->key, "const") == 0)
			listed &= KindsOfValue(member);

	/* A "type" of number is not narrowed to integer just because the listed values are whole. */
	return type != NULL && (named & listed) != 0 && (named & ~KIND_NULL) == KIND_NUMBER
			   ? named & (listed | KIND_NUMBER)
			   : named & listed;
}

/*
 * Add the alternatives of an anyOf or oneOf, and return the kinds that any of them allows.  If
 * only one allows more than null, it is just a nullable type, and its parts become the shape's
 * own.
 */
static int
GatherChoices(Walk *walk, Shape *shape, List *alternatives)
{
	List *choices = NIL;
	int kinds = alternatives == NIL ? KIND_ANY : 0;

	foreach_ptr(Tree, alternative, alternatives)
	{
		Shape *choice = palloc0(sizeof(Shape));

		choice->kinds = Gather(walk, choice, alternative);
		kinds |= choice->kinds;
		if ((choice->kinds & ~KIND_NULL) != 0)
			choices = lappend(choices, choice);
	}
	if (list_length(choices) == 1)
	{
		Shape *only = linitial(choices);

		WalkSpend(walk, (list_length(only->parts) + list_length(only->choices)) * sizeof(ListCell));
		shape->parts = list_concat(shape->parts, only->parts);
		shape->opaque = only->opaque != NULL ? only->opaque : shape->opaque;
		choices = only->choices;
	}
	shape->choices = list_concat(shape->choices, choices);
	return kinds;
}

/* Add the schema that a reference names, and return the kinds that it allows. */
static int
GatherReference(Walk *walk, Shape *shape, Tree *reference)
{
	Tree *target = JsonPointerFollow(walk, walk->state, reference);

	if (target != NULL)
		return Gather(walk, shape, target);
	shape->opaque = "a reference to another file becomes jsonb";
	return KIND_ANY;
}

/* Add a schema and what it refers to, and return the kinds that it allows. */
static int
Gather(Walk *walk, Shape *shape, Tree *schema)
{
	Tree *reference = TreeGet(schema, "$ref");
	int kinds;

	WalkVisit(walk, schema);
	if (schema->kind == TREE_BOOLEAN)
		return schema->text[0] == 't' ? KIND_ANY : 0;
	if (schema->kind != TREE_OBJECT)
		WalkError(walk, "a schema is neither an object nor a boolean", NULL);
	kinds = OwnKinds(walk, schema);
	if (schema->expanding)
	{
		shape->opaque = NOTE_RECURSION;
		return kinds;
	}
	if (TreeGet(schema, "$dynamicRef") != NULL || TreeGet(schema, "$recursiveRef") != NULL)
		shape->opaque = "a dynamic reference becomes jsonb";

	shape->parts = lappend(shape->parts, schema);
	schema->expanding = true;
	if (reference != NULL)
		kinds &= GatherReference(walk, shape, reference);
	foreach_ptr(Tree, parent, OneOrMany(schema, "extends"))
		kinds &= parent->kind == TREE_STRING ? GatherReference(walk, shape, parent)
											 : Gather(walk, shape, parent);
	foreach_ptr(Tree, part, WalkArray(walk, schema, "allOf"))
		kinds &= Gather(walk, shape, part);
	kinds &= GatherChoices(walk, shape, TypeAlternatives(walk, schema));
	kinds &= GatherChoices(walk, shape, WalkArray(walk, schema, "anyOf"));
	kinds &= GatherChoices(walk, shape, WalkArray(walk, schema, "oneOf"));
	schema->expanding = false;

	/* This is OpenAPI 3.0's way to allow null. */
	return TreeHas(schema, "nullable", "true") ? kinds | KIND_NULL : kinds;
}

static Shape *
GatherAll(Walk *walk, List *schemas)
{
	Shape *shape = palloc0(sizeof(Shape));

	shape->kinds = KIND_ANY;
	foreach_ptr(Tree, schema, schemas)
		shape->kinds &= Gather(walk, shape, schema);
	return shape;
}

/* Return a keyword's value from the first part that has it, or NULL. */
static Tree *
Find(const Shape *shape, const char *key)
{
	foreach_ptr(Tree, part, shape->parts)
		if (TreeGet(part, key) != NULL)
			return TreeGet(part, key);
	return NULL;
}

static char *
FindDescription(Walk *walk, const Shape *shape)
{
	Tree *description = Find(shape, "description");

	return description != NULL ? ImportDescription(walk, description->parent, "description") : NULL;
}

static void
NoteValidation(Walk *walk, const Shape *shape)
{
	for (int i = 0; i < (int) lengthof(validationKeys); i++)
	{
		if (Find(shape, validationKeys[i]) == NULL)
			continue;
		WalkNote(walk, "rules on values (enum, minimum, pattern, ...) are left out");
		return;
	}
}

static void
MarkExpanding(List *schemas, bool expanding)
{
	foreach_ptr(Tree, schema, schemas)
		schema->expanding = expanding;
}

/* Return the Properties of all the parts in order, and add the required names to "required". */
static List *
GatherProperties(Walk *walk, const Shape *shape, StringMap *required)
{
	StringMap *byName = StringMapCreate(0);
	List *properties = NIL;

	foreach_ptr(Tree, part, shape->parts)
	{
		Tree *listed = WalkGet(walk, part, "properties", TREE_OBJECT);

		if (!TreeIs(TreeGet(part, "required"), TREE_BOOLEAN))
			foreach_ptr(char, name, WalkTexts(walk, part, "required"))
				StringMapAdd(required, name, name);
		foreach_ptr(Tree, schema, listed != NULL ? listed->members : NIL)
		{
			Property *property = StringMapGet(byName, schema->key);

			/* The result is not needed: TreeGet raises an error if the key is there twice. */
			TreeGet(listed, schema->key);
			WalkSpend(walk, strlen(schema->key));
			if (property == NULL)
			{
				property = palloc0(sizeof(Property));
				property->name = schema->key;
				StringMapAdd(byName, schema->key, property);
				properties = lappend(properties, property);
			}
			property->schemas = lappend(property->schemas, schema);
			property->owners = lappend(property->owners, part);

			/* In draft 3, a property says itself that it is required. */
			if (TreeHas(schema, "required", "true"))
				StringMapAdd(required, schema->key, schema);
		}
	}
	return properties;
}

static Field *
ReadProperty(Walk *walk, const Property *property, bool required)
{
	Field *field = ImportEnterField(walk, property->name);
	Shape *shape;

	/* Mark the objects that list the property, so that a reference back to one is noticed. */
	MarkExpanding(property->owners, true);
	shape = GatherAll(walk, property->schemas);
	field->type = ReadType(walk, shape);
	field->onlyNull = field->type == walk->nullType;
	MarkExpanding(property->owners, false);
	field->nullable =
		required && shape->kinds != 0 && !(shape->kinds & KIND_NULL) ? NULLABLE_NO : NULLABLE_YES;
	field->description = FindDescription(walk, shape);
	DefaultImport(walk, field, Find(shape, "default"));
	WalkLeave(walk);
	return field;
}

/* The schema of the properties that an object does not name, or NULL. */
static Tree *
FindUnnamed(const Shape *shape)
{
	Tree *additional = Find(shape, "additionalProperties");

	return additional != NULL ? additional : Find(shape, "unevaluatedProperties");
}

static List *
ReadProperties(Walk *walk, const Shape *shape)
{
	StringMap *required = StringMapCreate(0);
	Tree *additional = FindUnnamed(shape);
	List *fields = NIL;

	if (Find(shape, "then") != NULL || Find(shape, "else") != NULL ||
		Find(shape, "dependentSchemas") != NULL)
		WalkNote(walk, "properties that an object has only under a condition get no field");
	if (shape->choices != NIL)
		WalkNote(walk, "what an object's alternatives (anyOf, oneOf) add is left out");
	if (Find(shape, "patternProperties") != NULL || TreeIs(additional, TREE_OBJECT))
		WalkNote(walk, "properties that an object does not name get no field");
	foreach_ptr(Property, property, GatherProperties(walk, shape, required))
		fields = lappend(
			fields, ReadProperty(walk, property, StringMapGet(required, property->name) != NULL));
	ImportCheckNames(walk, fields);
	return fields;
}

/* The type of an array's elements, or of a map's values. */
static DataType *
ReadMember(Walk *walk, const char *step, Tree *schema)
{
	Shape *shape;
	DataType *type;

	WalkEnter(walk, step);
	schema->parent->expanding = true;
	shape = GatherAll(walk, list_make1(schema));
	type = ReadType(walk, shape);
	schema->parent->expanding = false;
	if (!(shape->kinds & KIND_NULL))
		ImportNoteRequired(walk);
	WalkLeave(walk);
	return type;
}

/* Is the object a struct?  It is if it names a property, or names none and allows no others. */
static bool
NamesProperties(const Shape *shape)
{
	foreach_ptr(Tree, part, shape->parts)
		if (TreeGet(part, "properties") != NULL && (TreeGet(part, "properties")->members != NIL ||
													TreeHas(part, "additionalProperties", "false")))
			return true;
	return false;
}

/* Read an array, a struct or a map.  Return NULL for one that can only become plain jsonb. */
static DataType *
ReadNested(Walk *walk, const Shape *shape, int kinds)
{
	Tree *items = Find(shape, "items");
	Tree *values = FindUnnamed(shape);

	if (kinds == KIND_ARRAY)
	{
		if (TreeIs(items, TREE_ARRAY) || Find(shape, "prefixItems") != NULL)
			WalkNote(walk, "a tuple becomes jsonb");
		else if (TreeIs(items, TREE_OBJECT))
			return TypeMakeSpelledArray(ReadMember(walk, "element", items));
		return NULL;
	}
	if (NamesProperties(shape))
		return TypeMakeStruct(ReadProperties(walk, shape));
	if (Find(shape, "patternProperties") != NULL)
		WalkNote(walk, "properties that an object does not name get no field");
	else if (TreeIs(values, TREE_OBJECT))
		return TypeMakeMap(PrimitiveMake(TEXTOID), ReadMember(walk, "value", values));
	return NULL;
}

/* Does a bound on an integer lie outside bigint? */
static bool
ExceedsBigint(const Shape *shape, const char *key)
{
	Tree *bound = Find(shape, key);
	int64 integer;

	return TreeIs(bound, TREE_NUMBER) && !TreeInteger(bound, &integer) &&
		   fabs(strtod(bound->text, NULL)) >= -(double) PG_INT64_MIN;
}

/* The type that keywords make of one kind of scalar, or NULL. */
static DataType *
ReadRefined(Walk *walk, const Shape *shape, int kinds)
{
	int64 length;

	for (const Refinement *entry = refinements; OidIsValid(entry->oid); entry++)
	{
		Tree *value = entry->value != NULL ? Find(shape, entry->key) : NULL;

		if (value != NULL && StringsSame(value->text, entry->value) &&
			KindsNamed(walk, entry->type) == kinds)
			return PrimitiveMake(entry->oid);
	}
	if (kinds == KIND_STRING && TreeInteger(Find(shape, "maxLength"), &length))
		return PrimitiveString(walk, VARCHAROID, length);
	if (kinds == KIND_INTEGER &&
		(ExceedsBigint(shape, "minimum") || ExceedsBigint(shape, "maximum") ||
		 ExceedsBigint(shape, "exclusiveMinimum") || ExceedsBigint(shape, "exclusiveMaximum")))
		return PrimitiveMake(NUMERICOID);
	return NULL;
}

/* Return the type that ReadRefined gives for every alternative, or NULL if they do not agree. */
static DataType *
ReadCommonChoice(Walk *walk, const Shape *shape, int kinds)
{
	DataType *common = NULL;

	foreach_ptr(Shape, choice, shape->choices)
	{
		DataType *type = ReadRefined(walk, choice, kinds);

		if (type == NULL || (common != NULL && strcmp(common->name, type->name) != 0))
			return NULL;
		common = type;
	}
	return common;
}

static DataType *
ReadScalar(Walk *walk, const Shape *shape, int kinds)
{
	DataType *type = ReadRefined(walk, shape, kinds);

	if (type == NULL)
		type = ReadCommonChoice(walk, shape, kinds);
	if (type != NULL)
		return type;
	return PrimitiveMake(kinds == KIND_BOOLEAN	 ? BOOLOID
						 : kinds == KIND_INTEGER ? INT8OID
						 : kinds == KIND_NUMBER	 ? NUMERICOID
												 : TEXTOID);
}

static DataType *
ReadType(Walk *walk, const Shape *shape)
{
	int kinds = shape->kinds & ~KIND_NULL;
	bool any = kinds == (KIND_ANY & ~KIND_NULL);
	DataType *type = NULL;

	NoteValidation(walk, shape);
	if (kinds == 0)
		return PrimitiveNull(walk);
	if (kinds == KIND_BOOLEAN || kinds == KIND_INTEGER || kinds == KIND_NUMBER ||
		kinds == KIND_STRING)
		return ReadScalar(walk, shape, kinds);
	if (shape->opaque != NULL)
	{
		WalkNote(walk, shape->opaque);
		return PrimitiveMake(JSONBOID);
	}
	if (kinds == KIND_ARRAY || kinds == KIND_OBJECT || any)
		type = ReadNested(walk, shape, kinds);
	if (type == NULL &&
		(shape->choices != NIL || !(kinds == KIND_ARRAY || kinds == KIND_OBJECT || any)))
		WalkNote(walk, NOTE_UNION);
	return type != NULL ? type : PrimitiveMake(JSONBOID);
}

static Schema *
Read(Walk *walk, Tree *source)
{
	Shape *shape;
	Schema *schema;

	/* During an import, the walk's state is the index by which references are followed. */
	walk->state = JsonPointerIndex(walk, source);
	shape = GatherAll(walk, list_make1(source));
	if (shape->opaque != NULL)
		WalkError(walk, "the top level refers to another file, or to itself",
				  "Bundle the schema and what it refers to into one file.");
	if (!(shape->kinds & KIND_OBJECT) || Find(shape, "properties") == NULL)
		WalkError(walk, "the top level is not an object with \"properties\"",
				  "Pass the schema of one row. Its properties become the columns.");
	if (walk->keysSorted)
		WalkNote(walk, "jsonb has lost the order of the properties; pass text or json to keep it");
	NoteValidation(walk, shape);
	schema = SchemaMake(ReadProperties(walk, shape));
	schema->description = FindDescription(walk, shape);
	return schema;
}

static void
WriteKind(Tree *schema, const char *name, bool nullable)
{
	if (nullable)
		TreeAddStrings(schema, "type", list_make2(unconstify(char *, name), "null"));
	else
		TreeAddString(schema, "type", name);
}

/* Add the keywords for a limited length, bytea, inet or an enum, if the type is one of those. */
static void
WriteStringRules(Tree *schema, SqlType type, bool nullable)
{
	List *labels = CatalogLabels(type.oid);

	if (SqlTypeCharLength(type) > 0)
		TreeAddInteger(schema, "maxLength", SqlTypeCharLength(type));
	if (type.oid == BYTEAOID)
		TreeAddString(schema, "contentEncoding", "base64");
	if (type.oid == INETOID)
	{
		Tree *families = TreeAdd(schema, "anyOf", TreeMake(TREE_ARRAY, NULL));

		TreeAdd(families, NULL, TreeObject("format", "ipv4"));
		TreeAdd(families, NULL, TreeObject("format", "ipv6"));
	}
	TreeAddStrings(schema, "enum", labels);
	if (labels != NIL && nullable)
		TreeAdd(TreeGet(schema, "enum"), NULL, TreeMake(TREE_NULL, "null"));
}

static void
WritePrimitive(Tree *schema, SqlType type, bool nullable)
{
	const Refinement *entry = refinements;

	if (SqlTypeIsJson(type))
	{
		if (!nullable)
			TreeAddStrings(schema, "type",
						   list_make5("object", "array", "string", "number", "boolean"));
		return;
	}
	while (OidIsValid(entry->oid) && entry->oid != type.oid)
		entry++;
	WriteKind(schema, OidIsValid(entry->oid) ? entry->type : "string", nullable);
	if (type.oid != INETOID)
		TreeAddString(schema, entry->key, entry->value);
	WriteStringRules(schema, type, nullable);
}

/* Return the default only if it is valid under the field's own schema; NaN, for one, is not. */
static Tree *
WriteDefault(const Field *field)
{
	Tree *value = DefaultExport(field);

	return value != NULL && DefaultFits(field, value) ? value : NULL;
}

static void
WriteProperties(Tree *schema, List *fields)
{
	Tree *properties = TreeAdd(schema, "properties", TreeMake(TREE_OBJECT, NULL));
	List *required = NIL;

	foreach_ptr(Field, field, fields)
	{
		Tree *property = ExportAsNull(field)
							 ? TreeObject("type", "null")
							 : WriteType(field->type, field->nullable == NULLABLE_YES);

		CHECK_FOR_INTERRUPTS();
		TreeAddString(property, "description", field->description);
		TreeAdd(property, "default", WriteDefault(field));
		TreeAdd(properties, field->name, property);
		if (field->nullable == NULLABLE_NO)
			required = lappend(required, field->name);
	}
	TreeAddStrings(schema, "required", required);
	TreeAddBool(schema, "additionalProperties", false);
}

static Tree *
WriteType(const DataType *type, bool nullable)
{
	Tree *schema = TreeMake(TREE_OBJECT, NULL);

	if (type->kind == TYPE_PRIMITIVE)
	{
		WritePrimitive(schema, type->sql, nullable);
		return schema;
	}
	WriteKind(schema, type->kind == TYPE_ARRAY ? "array" : "object", nullable);
	if (type->kind == TYPE_STRUCT)
		WriteProperties(schema, type->fields);
	else
		TreeAdd(schema, type->kind == TYPE_ARRAY ? "items" : "additionalProperties",
				WriteType(type->element, true));
	return schema;
}

static Tree *
Write(Walk *walk, const Schema *schema)
{
	Tree *result = TreeObject("$schema", DIALECT);

	TreeAddString(result, "description", schema->description);
	TreeAddString(result, "type", "object");
	WriteProperties(result, schema->fields);
	return result;
}

const Format JsonSchemaFormat = {"json_schema", Recognizes, Read, Write};
