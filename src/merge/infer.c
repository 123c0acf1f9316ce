/*
 * infer.c
 *		The narrowest schema that holds a series of JSON objects.
 *
 * One Shape sums up all the values seen at one path, so memory depends on the
 * paths and not on the rows.  The result does not depend on the rows' order.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/pg_crc32c.h"

#include "compat.h"
#include "merge/infer.h"
#include "schema/explode.h"
#include "schema/names.h"
#include "server/json.h"
#include "server/strings.h"

/* A nested object with more keys than this has data for keys, and is no struct. */
#define MAX_STRUCT_KEYS 1000

/* A longer key leaves no room in a name for a number. */
#define MAX_NUMBERED_KEY (NAMEDATALEN - (int) sizeof("_999999"))

/* The least that a field adds to a document, beside its name. */
#define MIN_FIELD_BYTES 40

/* Each kind of number holds those before it. */
typedef enum ShapeKind
{
	SHAPE_UNKNOWN, /* nothing but nulls so far */
	SHAPE_INTEGER,
	SHAPE_BIGINT,
	SHAPE_NUMERIC,
	SHAPE_BOOLEAN,
	SHAPE_TEXT,
	SHAPE_OBJECT,
	SHAPE_ARRAY,
	SHAPE_ANY
} ShapeKind;

typedef struct Shape
{
	char *key; /* under which it stands in an object */
	ShapeKind kind;
	int64 count;   /* of the values that were not null */
	List *members; /* of an object: Shapes */
	StringMap *byKey;
	struct Shape *element; /* of an array */
} Shape;

struct Inference
{
	MemoryContext context;
	char *sourceColumn; /* NULL if the fields get no "from" */
	Shape top;
	Size bytes;
};

static void AddValue(Inference *inference, Shape *shape, const JsonbValue *value, int depth);
static List *FieldsOf(const Shape *object, bool *caseSensitive);

/* The inference lives in the current memory context. */
Inference *
InferBegin(const char *sourceColumn)
{
	Inference *inference = palloc0(sizeof(Inference));

	inference->context = CurrentMemoryContext;
	inference->sourceColumn = sourceColumn != NULL ? pstrdup(sourceColumn) : NULL;
	return inference;
}

/* 1.0 is numeric: as an integer it would not print the same. */
static ShapeKind
NumberKind(const JsonbValue *value)
{
	char *text = JsonText(value);
	char *end;
	int64 number;
	bool whole;

	errno = 0;
	number = strtoi64(text, &end, 10);
	whole = errno == 0 && *end == '\0';
	pfree(text);
	if (!whole)
		return SHAPE_NUMERIC;
	return number >= PG_INT32_MIN && number <= PG_INT32_MAX ? SHAPE_INTEGER : SHAPE_BIGINT;
}

static ShapeKind
KindOf(const JsonbValue *value, int depth)
{
	switch (value->type)
	{
		case jbvNumeric:
			return NumberKind(value);
		case jbvBool:
			return SHAPE_BOOLEAN;
		case jbvString:
			return SHAPE_TEXT;
		default:
			if (depth >= MAX_DOCUMENT_DEPTH)
				return SHAPE_ANY;
			return JsonIsObject(value) ? SHAPE_OBJECT : SHAPE_ARRAY;
	}
}

static Shape *
MemberOf(Inference *inference, Shape *object, const char *key)
{
	Shape *member = object->byKey != NULL ? StringMapGet(object->byKey, key) : NULL;
	MemoryContext previous;

	if (member != NULL)
		return member;
	inference->bytes += strlen(key) + MIN_FIELD_BYTES;
	SchemaCheckBytes(inference->bytes);
	SchemaCheckFieldCount(list_length(object->members) + 1);

	previous = MemoryContextSwitchTo(inference->context);
	member = palloc0(sizeof(Shape));
	member->key = pstrdup(key);
	if (object->byKey == NULL)
		object->byKey = StringMapCreate(0);
	StringMapAdd(object->byKey, member->key, member);
	object->members = lappend(object->members, member);
	MemoryContextSwitchTo(previous);
	return member;
}

/* Add the members of an object or the elements of an array, which stand at this depth. */
static void
AddContents(Inference *inference, Shape *shape, const JsonbValue *container, int depth)
{
	if (shape->kind == SHAPE_ARRAY && shape->element == NULL)
		shape->element = MemoryContextAllocZero(inference->context, sizeof(Shape));
	foreach_ptr(JsonMember, member, JsonMembers(container))
	{
		Shape *inner = member->key ? MemberOf(inference, shape, member->key) : shape->element;

		/* No field has an empty name. */
		if (member->key != NULL && depth > 0 &&
			(member->key[0] == '\0' || list_length(shape->members) > MAX_STRUCT_KEYS))
		{
			shape->kind = SHAPE_ANY;
			return;
		}
		AddValue(inference, inner, &member->value, depth);
	}
}

static void
AddValue(Inference *inference, Shape *shape, const JsonbValue *value, int depth)
{
	ShapeKind kind;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	if (value->type == jbvNull)
		return;
	shape->count++;
	kind = KindOf(value, depth);
	if (shape->kind == SHAPE_UNKNOWN || Max(shape->kind, kind) <= SHAPE_NUMERIC)
		shape->kind = Max(shape->kind, kind);
	else if (shape->kind != kind)
		shape->kind = SHAPE_ANY;
	if (shape->kind == SHAPE_OBJECT || shape->kind == SHAPE_ARRAY)
		AddContents(inference, shape, value, depth + 1);
}

/* Add a row, whose value may be NULL. */
void
InferAdd(Inference *inference, const char *sourceColumn, Jsonb *value)
{
	JsonbValue *root = value != NULL ? JsonRoot(value) : NULL;

	if (!StringsSame(sourceColumn, inference->sourceColumn))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"source_column\" must be the same in every row"),
				errhint("Pass the column's name as a string, such as 'payload'."));
	if (root == NULL || root->type == jbvNull)
	{
		/* "from" reads this row too, and finds no values in it. */
		if (sourceColumn != NULL)
			inference->top.count++;
		return;
	}
	if (!JsonIsObject(root))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot infer a schema from a JSON %s", JsonbTypeName(root)),
			errhint(
				"Pass objects: unpack arrays with jsonb_array_elements, or filter on jsonb_typeof."));
	inference->top.kind = SHAPE_OBJECT;
	inference->top.count++;
	AddContents(inference, &inference->top, root, 0);
}

static DataType *
TypeOf(const Shape *shape, bool *caseSensitive)
{
	static const char *const names[] = {
		[SHAPE_UNKNOWN] = "jsonb",	 [SHAPE_INTEGER] = "integer", [SHAPE_BIGINT] = "bigint",
		[SHAPE_NUMERIC] = "numeric", [SHAPE_BOOLEAN] = "boolean", [SHAPE_TEXT] = "text",
		[SHAPE_ANY] = "jsonb"};
	DataType *element;

	check_stack_depth();
	if (shape->kind == SHAPE_OBJECT)
		return TypeMakeStruct(FieldsOf(shape, caseSensitive));
	if (shape->kind != SHAPE_ARRAY)
		return TypeMakePrimitive(names[shape->kind]);

	element = TypeOf(shape->element, caseSensitive);

	/* jsonb[] would say no more than jsonb does. */
	if (StringsSame(element->name, names[SHAPE_ANY]))
		return element;
	return TypeMakeSpelledArray(element);
}

static int
CompareFields(const ListCell *a, const ListCell *b)
{
	return strcmp(((Field *) lfirst(a))->name, ((Field *) lfirst(b))->name);
}

/* jsonb has forgotten the order of its keys, so the fields are sorted by name. */
static List *
FieldsOf(const Shape *object, bool *caseSensitive)
{
	List *fields = NIL;

	foreach_ptr(Shape, member, object->members)
	{
		Field *field = FieldMake(member->key, TypeOf(member, caseSensitive));

		field->nullable = member->count == object->count ? NULLABLE_NO : NULLABLE_YES;
		field->onlyNull = member->count == 0;
		fields = lappend(fields, field);
	}
	list_sort(fields, CompareFields);
	*caseSensitive |= FieldsDuplicates(fields, false) != NIL;
	return fields;
}

static bool
FitsName(const char *key)
{
	return key[0] != '\0' && strlen(key) < NAMEDATALEN;
}

/* Users' tables have this in their column names, so it must be the same on every machine. */
static uint32
Checksum(const char *key)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, key, strlen(key));
	FIN_CRC32C(crc);
	return crc;
}

/*
 * A name for a key that cannot be one.  It must be the same in every batch of a
 * feed, whatever other keys that has, so a key that is cut gets its own hash.
 */
static char *
SubstituteName(const char *key, StringMap *taken)
{
	int length = (int) strlen(key);
	int number = 0;
	char *name;

	if (length > MAX_NUMBERED_KEY)
		return psprintf("%.*s_%08x",
						pg_mbcliplen(key, length, NAMEDATALEN - (int) sizeof("_12345678")), key,
						Checksum(key));
	do
		name = psprintf("%s_%d", key, ++number);
	while (StringMapAdd(taken, NameFold(name), name) != NULL);
	return name;
}

/*
 * Give each column its "from", and another name where the key cannot be one.
 * Under the source column's own name it would count as there already.
 */
static void
ReadFromColumn(List *fields, char *sourceColumn)
{
	StringMap *taken = StringMapCreate(list_length(fields));
	char *source = NameFold(sourceColumn);

	StringMapAdd(taken, source, source);
	foreach_ptr(Field, field, fields)
		StringMapAdd(taken, NameFold(field->name), field);
	foreach_ptr(Field, field, fields)
	{
		CHECK_FOR_INTERRUPTS();
		field->from = list_make2(sourceColumn, field->name);
		if (!FitsName(field->name) || SystemAttributeByName(field->name) != NULL ||
			strcmp(NameFold(field->name), source) == 0)
			field->name = SubstituteName(field->name, taken);
	}
}

/* The schema of the rows so far; NULL if none was an object. */
Schema *
InferSchema(const Inference *inference)
{
	Schema *schema = SchemaMake(NIL);

	if (inference->top.kind != SHAPE_OBJECT)
		return NULL;
	schema->fields = FieldsOf(&inference->top, &schema->caseSensitive);
	SchemaCheckFieldCount(list_length(ExplodeFields(schema->fields)));
	if (inference->sourceColumn != NULL)
		ReadFromColumn(schema->fields, inference->sourceColumn);
	foreach_ptr(Field, field, schema->fields)
		if (!FitsName(field->name))
			ereport(ERROR,
					errcode(field->name[0] != '\0' ? ERRCODE_NAME_TOO_LONG : ERRCODE_INVALID_NAME),
					errmsg("key \"%s\" cannot be a column's name", field->name),
					errdetail("A name has 1 to %d bytes.", NAMEDATALEN - 1),
					errhint("infer_schema(value, source_column) gives such a key another name."));
	return schema;
}

/*
 * Is it a document of infer_schema(value, source_column), with nothing added?
 * Such a document describes one batch of a feed, and is nobody's rule for the next.
 */
bool
InferMadeDocument(const Schema *schema)
{
	JsonbValue *root = JsonRoot(schema->document);

	if (!JsonIsObject(root) || JsonGet(root, "fields") == NULL ||
		JsonContainerSize(root->val.binary.data) != 1 + schema->caseSensitive)
		return false;
	foreach_ptr(JsonMember, member, JsonMembers(JsonGet(root, "fields")))
	{
		const Field *field = list_nth(schema->fields, foreach_current_index(member));

		/* Those two keys, with name and type, are all that inference gives. */
		if (field->nullable == NULLABLE_UNSTATED || list_length(field->from) != 2 ||
			JsonContainerSize(member->value.val.binary.data) != 4 + field->onlyNull)
			return false;
	}
	return true;
}

/*
 * Release 0.1.0 numbered the keys that it had to cut, and users' tables have those
 * names.  Return that name for a field which now has a hash; NULL for any other.
 */
char *
InferNumberedName(const Field *field, int number)
{
	const char *key = list_length(field->from) == 2 ? lsecond(field->from) : "";
	int length = (int) strlen(key);

	if (length <= MAX_NUMBERED_KEY || strcmp(field->name, SubstituteName(key, NULL)) != 0)
		return NULL;
	return psprintf("%.*s_%d", pg_mbcliplen(key, length, MAX_NUMBERED_KEY), key, number);
}
