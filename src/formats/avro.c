/*
 * avro.c
 *		Avro's schemas.
 *
 * A document has no references, so a named type is read again wherever it is used.  The source
 * is untrusted: a record that contains itself is cut off by its "expanding" mark, and WalkVisit
 * limits the work and checks the stack.  For what else a reader and a writer may assume, see
 * import.c and export.h.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "compat.h"
#include "formats/avro_values.h"
#include "formats/defaults.h"
#include "formats/export.h"
#include "formats/import.h"
#include "formats/primitive.h"
#include "schema/catalog_objects.h"
#include "types/text_format.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

#define CONNECT_NAME "connect.name"

#define DURATION_SIZE 12
#define UUID_SIZE 16

static const Spelling spellings[] = {
	{"boolean", BOOLOID},  {"int", INT4OID},	{"long", INT8OID},	 {"float", FLOAT4OID},
	{"double", FLOAT8OID}, {"string", TEXTOID}, {"bytes", BYTEAOID}, {NULL}};

/*
 * An attribute, such as "logicalType": "date", that makes a more exact type of the Avro type
 * "base".  Import takes the first entry that fits, so a logical type wins over a Connect name.
 */
typedef struct Refinement
{
	const char *key;
	const char *value;
	const char *base;
	Oid oid;
	char *epoch; /* the "format" that reads the numbers of a date or time */
	int size;	 /* of a fixed */
} Refinement;

static const Refinement refinements[] = {
	{"logicalType", "date", "int", DATEOID, "epoch_days"},
	{"logicalType", "time-micros", "long", TIMEOID, "epoch_micros"},
	{"logicalType", "time-millis", "int", TIMEOID, "epoch_millis"},
	{"logicalType", "timestamp-micros", "long", TIMESTAMPTZOID, "epoch_micros"},
	{"logicalType", "timestamp-millis", "long", TIMESTAMPTZOID, "epoch_millis"},
	{"logicalType", "timestamp-nanos", "long", TIMESTAMPTZOID, "epoch_nanos"},
	{"logicalType", "local-timestamp-micros", "long", TIMESTAMPOID, "epoch_micros"},
	{"logicalType", "local-timestamp-millis", "long", TIMESTAMPOID, "epoch_millis"},
	{"logicalType", "local-timestamp-nanos", "long", TIMESTAMPOID, "epoch_nanos"},
	{"logicalType", "uuid", "string", UUIDOID},
	{"logicalType", "uuid", "fixed", UUIDOID, .size = UUID_SIZE},
	{"logicalType", "duration", "fixed", INTERVALOID, .size = DURATION_SIZE},
	{"logicalType", "big-decimal", "bytes", NUMERICOID},
	/* These are not in the specification: BigQuery's, Kafka Connect's and Debezium's. */
	{"sqlType", "JSON", "string", JSONBOID},
	{"connect.type", "int16", "int", INT2OID},
	{CONNECT_NAME, "org.apache.kafka.connect.data.Date", "int", DATEOID, "epoch_days"},
	{CONNECT_NAME, "org.apache.kafka.connect.data.Time", "int", TIMEOID, "epoch_millis"},
	{CONNECT_NAME, "org.apache.kafka.connect.data.Timestamp", "long", TIMESTAMPTZOID,
	 "epoch_millis"},
	{CONNECT_NAME, "io.debezium.time.Date", "int", DATEOID, "epoch_days"},
	{CONNECT_NAME, "io.debezium.time.Time", "int", TIMEOID, "epoch_millis"},
	{CONNECT_NAME, "io.debezium.time.MicroTime", "long", TIMEOID, "epoch_micros"},
	{CONNECT_NAME, "io.debezium.time.NanoTime", "long", TIMEOID, "epoch_nanos"},
	{CONNECT_NAME, "io.debezium.time.Timestamp", "long", TIMESTAMPOID, "epoch_millis"},
	{CONNECT_NAME, "io.debezium.time.MicroTimestamp", "long", TIMESTAMPOID, "epoch_micros"},
	{CONNECT_NAME, "io.debezium.time.NanoTimestamp", "long", TIMESTAMPOID, "epoch_nanos"},
	{CONNECT_NAME, "io.debezium.time.IsoDate", "string", DATEOID},
	{CONNECT_NAME, "io.debezium.time.IsoTime", "string", TIMEOID},
	{CONNECT_NAME, "io.debezium.time.IsoTimestamp", "string", TIMESTAMPOID},
	{CONNECT_NAME, "io.debezium.time.ZonedTime", "string", TIMETZOID},
	{CONNECT_NAME, "io.debezium.time.ZonedTimestamp", "string", TIMESTAMPTZOID},
	{NULL}};

/* A record, enum or fixed that has been defined, and the namespace that applies inside it. */
typedef struct NamedType
{
	Tree *definition;
	const char *namespace;
} NamedType;

/* The walk's state during an import. */
typedef struct AvroReader
{
	StringMap *named;	   /* from full names to NamedTypes */
	const char *namespace; /* of the record that is being read */

	/* These describe the primitive that was read last, for its field's default and format. */
	const Refinement *refinement;
	bool binary;
} AvroReader;

/* The walk's state during an export. */
typedef struct AvroWriter
{
	int named;			/* how many named types it has written */
	const Field *field; /* the nearest one around the type that is being written */
} AvroWriter;

static DataType *ReadType(Walk *walk, Tree *type, bool *nullable);
static Tree *WriteType(Walk *walk, const DataType *type);

/* Is the type a record?  Avro's "error" is a record too. */
static bool
IsRecord(Tree *source)
{
	return TreeHas(source, "type", "record") || TreeHas(source, "type", "error");
}

static bool
IsNull(Tree *type)
{
	return type->kind == TREE_STRING ? strcmp(type->text, "null") == 0
									 : TreeHas(type, "type", "null");
}

/* The nanoseconds in one unit of a date or time; zero for another type, or for NULL. */
static int64
UnitOf(const Refinement *refinement)
{
	return refinement != NULL && refinement->epoch != NULL ? TextFormatEpochUnit(refinement->epoch)
														   : 0;
}

/*
 * Convert a default from Avro's encoding to the JSON of defaults.h, or return NULL.  This must
 * follow the reading of the field's type, which leaves the encoding in the reader.
 */
static Tree *
DecodeDefault(const AvroReader *reader, const DataType *type, Tree *value)
{
	int64 unit = UnitOf(reader->refinement);
	Oid oid = DefaultTypeOid(type);

	if (type->kind != TYPE_PRIMITIVE)
		return DefaultIsPlain(type, value) ? value : NULL;
	if (oid == JSONBOID)
		return reader->refinement == NULL ? value : NULL;
	if (unit == 0 && !reader->binary)
		return value;
	return AvroValueRead(SqlTypeResolve(type->name), unit, value);
}

/*
 * Give a field the format of the primitive that its type ends in.  An array's elements are read by
 * their field's format, a record's fields have their own, and a map can have none.
 */
static void
SetEpoch(Walk *walk, Field *field, const Refinement *refinement)
{
	const DataType *last = field->type;

	while (last->element != NULL)
		last = last->element;
	if (last->kind != TYPE_PRIMITIVE || UnitOf(refinement) == 0)
		return;
	if (last == TypeInnermost(field->type))
		field->format = list_make1(refinement->epoch);
	else
		WalkNote(walk, "a map takes no format, so its dates and times cannot be read from numbers");
}

static void
ReadField(Walk *walk, Tree *source, Field *field)
{
	AvroReader *reader = walk->state;
	Tree *value = TreeGet(source, "default");

	ImportId(walk, field, TreeGet(source, "field-id"));
	ImportType(walk, source, field, ReadType, false);
	SetEpoch(walk, field, reader->refinement);
	field->description = ImportDescription(walk, source, "doc");
	field->renamedFrom = WalkTexts(walk, source, "aliases");
	if (TreeGet(source, "logicalType") != NULL)
		WalkNote(walk, "a logical type on a field, outside its type, has no effect");
	if (value == NULL)
		return;
	DefaultSpend(walk, value);
	value = DecodeDefault(reader, field->type, value);
	if (value == NULL)
		DefaultLose(walk);
	DefaultImport(walk, field, value);
}

/* Qualify a name that has no dot.  The namespace may be long, so copying it counts as effort. */
static char *
FullName(Walk *walk, const char *namespace, char *name)
{
	WalkSpend(walk, strlen(namespace) * 8);
	return namespace[0] == '\0' || strchr(name, '.') != NULL ? name
															 : psprintf("%s.%s", namespace, name);
}

/* Remember a record, enum or fixed, and return the namespace inside it. */
static const char *
Define(Walk *walk, Tree *definition)
{
	AvroReader *reader = walk->state;
	Tree *given = TreeGet(definition, "namespace");
	char *name = FullName(walk, given != NULL ? WalkText(walk, given) : reader->namespace,
						  WalkText(walk, WalkRequire(walk, definition, "name")));
	char *dot = strrchr(name, '.');
	NamedType *named = palloc(sizeof(NamedType));
	NamedType *earlier = StringMapAdd(reader->named, name, named);

	named->definition = definition;
	named->namespace = pnstrdup(name, dot != NULL ? dot - name : 0);
	if (earlier != NULL && earlier->definition != definition)
		WalkError(walk, psprintf("type \"%s\" is defined twice", name), NULL);
	return named->namespace;
}

static DataType *
ReadRecord(Walk *walk, Tree *record)
{
	AvroReader *reader = walk->state;
	const char *outer = reader->namespace;
	List *fields;

	reader->namespace = Define(walk, record);
	record->expanding = true;
	fields = ImportFields(walk, record, ReadField);
	record->expanding = false;
	reader->namespace = outer;
	return TypeMakeStruct(fields);
}

/* Read the definition that a name refers to.  A record inside itself becomes jsonb. */
static DataType *
ReadReference(Walk *walk, char *name, bool *nullable)
{
	AvroReader *reader = walk->state;
	const char *outer = reader->namespace;
	NamedType *named = StringMapGet(reader->named, FullName(walk, outer, name));
	DataType *type;

	if (named == NULL)
		named = StringMapGet(reader->named, name);
	if (named == NULL)
		WalkError(walk, psprintf("unknown type \"%s\"", name),
				  "A named type must be defined earlier in the same source.");
	else if (named->definition->expanding)
		WalkNote(walk, NOTE_RECURSION);
	else
	{
		reader->namespace = named->namespace;
		type = ReadType(walk, named->definition, nullable);
		reader->namespace = outer;
		return type;
	}
	return PrimitiveMake(JSONBOID);
}

/*
 * Read a type that gives no field, only for its errors and for the named types that it defines.
 * It is read on a copy of the walk, so that its notices, ids and fields do not count; only the
 * effort does.
 */
static void
SkipType(Walk *walk, Tree *type)
{
	Walk aside = *walk;
	bool nullable;

	aside.path = list_copy(walk->path);
	aside.quiet = true;
	aside.ids = StringMapCreate(0);
	ReadType(&aside, type, &nullable);
	walk->effort = aside.effort + list_length(walk->path);
}

/* Read a union.  A null branch makes it nullable, and several other branches make it jsonb. */
static DataType *
ReadUnion(Walk *walk, Tree *branches, bool *nullable)
{
	AvroReader *reader = walk->state;
	List *others = NIL;

	foreach_ptr(Tree, branch, branches->members)
	{
		if (branch->kind == TREE_ARRAY)
			WalkError(walk, "a union holds another union", NULL);
		if (IsNull(branch))
			*nullable = true;
		else
			others = lappend(others, branch);
	}
	if (branches->members == NIL)
		WalkError(walk, "a union has no types", NULL);
	if (list_length(others) <= 1)
		return ReadType(walk, linitial(others != NIL ? others : branches->members), nullable);

	/*
	 * The branches are read only for their errors and definitions, so once is enough: the mark
	 * on a union is never cleared.  A branch that only names a known type has been read
	 * already.
	 */
	if (branches->expanding)
		others = NIL;
	branches->expanding = true;
	foreach_ptr(Tree, branch, others)
		if (branch->kind != TREE_STRING ||
			StringMapGet(reader->named, FullName(walk, reader->namespace, branch->text)) == NULL)
			SkipType(walk, branch);
	reader->refinement = NULL;
	WalkNote(walk, NOTE_UNION);
	return PrimitiveMake(JSONBOID);
}

/* Read a decimal, or return NULL if its precision or scale is invalid. */
static DataType *
ReadDecimal(Walk *walk, Tree *type)
{
	int64 precision;
	int64 scale = 0;

	if (!TreeInteger(TreeGet(type, "precision"), &precision) || precision < 1 ||
		(TreeGet(type, "scale") != NULL && !TreeInteger(TreeGet(type, "scale"), &scale)) ||
		scale < 0 || scale > precision)
		return NULL;
	return PrimitiveDecimal(walk, precision, scale);
}

/* The type that a primitive's or a fixed's attributes make of it, or NULL. */
static DataType *
ReadRefined(Walk *walk, Tree *type, const char *base)
{
	AvroReader *reader = walk->state;
	int64 size = 0;

	if (strcmp(base, "fixed") == 0 && !TreeInteger(TreeGet(type, "size"), &size))
		WalkError(walk, "a fixed has no size", NULL);
	if (reader->binary && TreeHas(type, "logicalType", "decimal"))
		return ReadDecimal(walk, type);
	for (const Refinement *entry = refinements; entry->key != NULL; entry++)
	{
		if (strcmp(entry->base, base) != 0 || entry->size != size ||
			!TreeHas(type, entry->key, entry->value))
			continue;
		reader->refinement = entry;
		if (UnitOf(entry) == 1)
			WalkNote(walk, NOTE_NANOSECONDS);

		/* This is how Iceberg marks a timestamp without a zone. */
		if (entry->oid == TIMESTAMPTZOID && TreeHas(type, "adjust-to-utc", "false"))
			return PrimitiveMake(TIMESTAMPOID);
		return PrimitiveMake(entry->oid);
	}
	return NULL;
}

static DataType *
ReadPrimitive(Walk *walk, Tree *type, const char *base, Oid oid)
{
	DataType *refined;

	((AvroReader *) walk->state)->binary = oid == BYTEAOID;
	refined = ReadRefined(walk, type, base);
	if (refined != NULL)
		return refined;
	if (TreeGet(type, "logicalType") != NULL)
		WalkNote(walk, "an unknown or invalid logical type is ignored");
	if (strcmp(base, "fixed") == 0)
		WalkNote(walk, NOTE_BINARY_LENGTH);
	if (strcmp(base, "enum") == 0)
		WalkNote(walk, "an enum becomes text");
	return PrimitiveMake(oid);
}

/* Read a record, array, map, enum or fixed.  Return NULL if the name is none of these. */
static DataType *
ReadComplex(Walk *walk, Tree *type, const char *name)
{
	if (IsRecord(type))
		return ReadRecord(walk, type);
	if (strcmp(name, "array") == 0)
		return TypeMakeSpelledArray(
			ImportMember(walk, "element", WalkRequire(walk, type, "items"), ReadType, false));
	if (strcmp(name, "map") == 0)
		return TypeMakeMap(
			PrimitiveMake(TEXTOID),
			ImportMember(walk, "value", WalkRequire(walk, type, "values"), ReadType, false));
	if (strcmp(name, "enum") != 0 && strcmp(name, "fixed") != 0)
		return NULL;
	Define(walk, type);
	return ReadPrimitive(walk, type, name, name[0] == 'e' ? TEXTOID : BYTEAOID);
}

static DataType *
ReadType(Walk *walk, Tree *type, bool *nullable)
{
	AvroReader *reader = walk->state;
	DataType *result;
	char *name;

	WalkVisit(walk, type);
	reader->refinement = NULL;
	reader->binary = false;
	if (type->kind == TREE_ARRAY)
		return ReadUnion(walk, type, nullable);
	if (IsNull(type))
	{
		*nullable = true;
		return PrimitiveNull(walk);
	}
	name = WalkText(walk, type->kind == TREE_STRING ? type : WalkRequire(walk, type, "type"));
	for (const Spelling *spelling = spellings; spelling->name != NULL; spelling++)
		if (strcmp(spelling->name, name) == 0)
			return ReadPrimitive(walk, type, name, spelling->oid);
	result = type->kind == TREE_OBJECT ? ReadComplex(walk, type, name) : NULL;
	return result != NULL ? result : ReadReference(walk, name, nullable);
}

/* A file may be an array of definitions, of which the last is the row. */
static bool
EndsInRecord(Tree *source)
{
	return IsRecord(source->kind == TREE_ARRAY && source->members != NIL ? llast(source->members)
																		 : source);
}

/* BigQuery's list of fields may end with a "record" too. */
static bool
Recognizes(Tree *source)
{
	return EndsInRecord(source) &&
		   !(source->kind == TREE_ARRAY && BigQueryFormat.recognizes(source));
}

static Schema *
Read(Walk *walk, Tree *source)
{
	AvroReader reader = {StringMapCreate(0), ""};
	Tree *record = source;
	Schema *schema;

	if (!EndsInRecord(source))
		WalkError(walk, "the top level is not a record",
				  "Only a record has columns; make the type a field of one.");
	walk->state = &reader;
	if (source->kind == TREE_ARRAY)
	{
		record = llast(source->members);
		foreach_ptr(Tree, definition, source->members)
			if (definition != record)
				SkipType(walk, definition);
		if (list_length(source->members) > 1)
			WalkNote(walk, "of the types at the top level, the last gives the columns");
	}
	schema = SchemaMake(ReadRecord(walk, record)->fields);
	schema->description = ImportDescription(walk, record, "doc");

	/* The reader is on this function's stack, so the walk must not keep pointing to it. */
	walk->state = NULL;
	return schema;
}

static bool
IsName(const char *name)
{
	return name[0] != '\0' && !isdigit((unsigned char) name[0]) &&
		   name[strspn(name, NAME_CHARACTERS)] == '\0';
}

/* The name with an underscore for each character that Avro does not allow. */
static char *
MakeName(const char *name)
{
	StringInfo result = makeStringInfo();

	if (isdigit((unsigned char) name[0]))
		appendStringInfoChar(result, '_');
	for (; *name != '\0'; name += pg_mblen(name))
		appendStringInfoChar(result, strchr(NAME_CHARACTERS, *name) != NULL ? *name : '_');
	return result->data;
}

/*
 * Begin a record, enum or fixed.  Avro requires a unique name for each, so it is named after
 * the last step of its path, with a number.  The top level is "Row".
 */
static Tree *
WriteNamed(Walk *walk, const char *kind)
{
	Tree *result = TreeObject("type", kind);
	AvroWriter *writer = walk->state;

	TreeAddString(result, "name",
				  walk->path == NIL
					  ? "Row"
					  : psprintf("%s_%d", MakeName(llast(walk->path)), ++writer->named));
	return result;
}

/* Write the union of a type and null.  Avro requires a default to be of the first branch. */
static Tree *
WriteUnion(Tree *type, bool nullFirst)
{
	Tree *branches = TreeMake(TREE_ARRAY, NULL);

	TreeAdd(branches, NULL, nullFirst ? TreeString("null") : type);
	TreeAdd(branches, NULL, nullFirst ? type : TreeString("null"));
	return branches;
}

/*
 * Return how to write a primitive in this field: in the unit of the field's format if there is
 * such an entry, or else by the type's first.  A Connect name serves only for a unit, since other
 * readers do not know it.  Return NULL if the type has no entry.
 */
static const Refinement *
ChooseRefinement(const Field *field, SqlType type)
{
	int64 unit = field->format != NIL ? TextFormatEpochUnit(linitial(field->format)) : 0;
	const Refinement *first = NULL;

	for (const Refinement *entry = refinements; entry->key != NULL; entry++)
	{
		if (entry->oid != (type.oid == JSONOID ? JSONBOID : type.oid))
			continue;
		if (unit != 0 && UnitOf(entry) == unit)
			return entry;
		if (first == NULL && strcmp(entry->key, CONNECT_NAME) != 0)
			first = entry;
	}
	return first;
}

/* Return a field's default in Avro's encoding, or NULL if it has none that Avro can hold. */
static Tree *
WriteDefault(const Field *field)
{
	Tree *value = DefaultExport(field);

	if (value == NULL)
		return NULL;
	if (DefaultIsPlain(field->type, value))
		return DefaultFits(field, value) ? value : NULL;
	if (field->type->kind != TYPE_PRIMITIVE || value->text == NULL)
		return NULL;
	return AvroValueWrite(field->type->sql, UnitOf(ChooseRefinement(field, field->type->sql)),
						  value);
}

static Tree *
WriteField(Walk *walk, const Field *field)
{
	Tree *result = TreeObject("name", field->name);
	Tree *type;
	Tree *value = WriteDefault(field);
	bool nullable = field->nullable == NULLABLE_YES;
	List *aliases = NIL;

	((AvroWriter *) walk->state)->field = field;
	type = WriteType(walk, field->type);
	if (ExportAsNull(field))
		type = TreeString("null");
	else if (nullable)
		type = WriteUnion(type, value == NULL);
	TreeAdd(result, "type", type);
	TreeAddString(result, "doc", field->description);
	TreeAdd(result, "default", nullable && value == NULL ? TreeMake(TREE_NULL, "null") : value);
	foreach_ptr(char, former, field->renamedFrom)
		if (IsName(former))
			aliases = lappend(aliases, former);
	TreeAddStrings(result, "aliases", aliases);
	if (field->id != NO_ID)
		TreeAddInteger(result, "field-id", field->id);
	return result;
}

static Tree *
WriteRecord(Walk *walk, List *fields, const char *description)
{
	Tree *result = WriteNamed(walk, "record");

	TreeAddString(result, "doc", description);
	ExportFields(walk, result, fields, WriteField);
	ExportRenameFields(result, MakeName, true);
	return result;
}

/* Write an enum, or return NULL unless the type is one whose labels are all valid Avro names. */
static Tree *
WriteEnum(Walk *walk, Oid oid)
{
	List *labels = CatalogLabels(oid);
	Tree *result;

	foreach_ptr(char, label, labels)
		if (!IsName(label))
			return NULL;
	if (labels == NIL)
		return NULL;
	result = WriteNamed(walk, "enum");
	TreeAddStrings(result, "symbols", labels);
	return result;
}

static Tree *
WritePrimitive(Walk *walk, SqlType type)
{
	const Refinement *entry = ChooseRefinement(((AvroWriter *) walk->state)->field, type);
	Tree *result;
	int precision;
	int scale;

	if (PrimitiveDigits(type, &precision, &scale))
	{
		result = TreeObject("type", "bytes");
		TreeAddString(result, "logicalType", "decimal");
		TreeAddInteger(result, "precision", precision);
		TreeAddInteger(result, "scale", scale);
		return result;
	}
	if (type.oid == INTERVALOID)
		WalkNote(walk, "Avro's duration holds no microseconds and nothing negative");
	if (entry != NULL)
	{
		result = entry->size > 0 ? WriteNamed(walk, entry->base) : TreeObject("type", entry->base);
		if (entry->size > 0)
			TreeAddInteger(result, "size", entry->size);
		TreeAddString(result, entry->key, entry->value);
		return result;
	}
	result = WriteEnum(walk, type.oid);
	return result != NULL ? result : TreeString(PrimitiveWrite(spellings, type));
}

static Tree *
WriteType(Walk *walk, const DataType *type)
{
	bool array = type->kind == TYPE_ARRAY;
	Tree *result;

	if (type->kind == TYPE_PRIMITIVE)
		return WritePrimitive(walk, type->sql);
	if (type->kind == TYPE_STRUCT)
		return WriteRecord(walk, type->fields, NULL);
	result = TreeObject("type", array ? "array" : "map");
	TreeAdd(result, array ? "items" : "values",
			WriteUnion(ExportMember(walk, array ? "element" : "value", type->element, WriteType),
					   false));
	return result;
}

static Tree *
Write(Walk *walk, const Schema *schema)
{
	walk->state = palloc0(sizeof(AvroWriter));
	return WriteRecord(walk, schema->fields, schema->description);
}

const Format AvroFormat = {"avro", Recognizes, Read, Write};
