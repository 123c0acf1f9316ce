/*
 * infer.c
 *		The narrowest schema that holds a series of JSON objects.
 *
 * One Shape sums up all the values seen at one path, so memory depends on the
 * paths and not on the rows.  The result does not depend on the rows' order.
 *
 * The Shapes live in the memory context that InferBegin ran in, and copy the keys that they
 * keep, so a row need not outlive InferAdd.  The rows are untrusted: whatever is nested deeper
 * than a document may be becomes jsonb, and the keys count against a document's limits as they
 * arrive.  The resulting Schema is unbound.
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

/* A nested object with more distinct keys than this uses its keys as data, and stays jsonb. */
#define MAX_STRUCT_KEYS 1000

/* The longest key that still fits in a name with a number after it. */
#define MAX_NUMBERED_KEY (NAMEDATALEN - (int) sizeof("_999999"))

/* The least that a field adds to a document, beside its name. */
#define MIN_FIELD_BYTES 40

/* The order matters to AddValue: each kind of number holds those before it. */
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
	SHAPE_ANY /* mixed kinds, or anything else that only jsonb holds */
} ShapeKind;

/* A summary of all the values seen at one path. */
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
	Size bytes; /* an estimate of the document's size, from below */
};

static void AddValue(Inference *inference, Shape *shape, const JsonbValue *value, int depth);
static List *FieldsOf(const Shape *object, bool *caseSensitive);

/* Begin an inference in the current memory context. sourceColumn may be NULL. */
Inference *
InferBegin(const char *sourceColumn)
{
	Inference *inference = palloc0(sizeof(Inference));

	inference->context = CurrentMemoryContext;
	inference->sourceColumn = sourceColumn != NULL ? pstrdup(sourceColumn) : NULL;
	return inference;
}

/* Return the narrowest kind for a number. 1.0 is numeric, since an integer would print as 1. */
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

/*
 * Find or add the Shape of an object's key.  A new one is made in the inference's context, with
 * a copy of the key, because the row's memory is reset before the next row.
 */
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

		/*
		 * A nested object with an empty key, which no field can be named, or with too many keys
		 * is no struct.  At the top, InferSchema deals with an empty key.
		 */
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

/* Add a row, whose value may be NULL. sourceColumn must be what InferBegin was given. */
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
		/*
		 * With a source column, this row will be read too and give NULL in every column.
		 * Counting it makes all the fields nullable.
		 */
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

/*
 * Return an object's fields, sorted by name because jsonb has lost the order of its keys.  Set
 * *caseSensitive if two names at any level differ only in case.
 */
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

/* Hash a key.  The result ends up in users' column names, so the algorithm must never change. */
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
 * Make a column name for a key that cannot be one.  A short key gets the first number that is
 * not taken.  A long key is cut, and gets a checksum of the whole key instead: two keys may be
 * cut to the same text, and each must get the same name in every batch of a feed, whatever
 * other keys the batch has.  "taken" is not used for a long key.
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
	Assert(taken != NULL);
	do
		name = psprintf("%s_%d", key, ++number);
	while (StringMapAdd(taken, NameFold(name), name) != NULL);
	return name;
}

/*
 * Return a column's name for a key: the key itself, unless it cannot be a name or is taken.
 * "taken" holds folded names, and the result is added to it, unless it is a long key's.
 */
char *
InferFreeName(const char *key, StringMap *taken)
{
	char *name = pstrdup(key);

	if (!FitsName(key) || SystemAttributeByName(key) != NULL ||
		StringMapAdd(taken, NameFold(key), name) != NULL)
		return SubstituteName(key, taken);
	return name;
}

/*
 * Give each column its "from", and another name if its key cannot be a column's name.  A key
 * that is named like the source column is renamed too, or the source column itself would be
 * taken for that field.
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

/*
 * Return the schema of the rows so far, or NULL if none was an object.  The inference is not
 * changed, so more rows can be added afterwards, as in a window.
 */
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
 * Does the schema's document have just the keys that infer_schema(value, source_column) writes?
 * Such a document only describes one batch of a feed, so a write does not take it as a rule for
 * later batches.  The schema must have been read from a document.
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

		/* Inference writes name, type, nullable and from, and sometimes onlyNull. */
		if (field->nullable == NULLABLE_UNSTATED || list_length(field->from) != 2 ||
			JsonContainerSize(member->value.val.binary.data) != 4 + field->onlyNull)
			return false;
	}
	return true;
}

/*
 * Return the name that release 0.1.0 gave a long key: cut, with this number after it.  Tables
 * that it created have such columns.  Return NULL unless the field has the name with a checksum
 * that SubstituteName makes.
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
