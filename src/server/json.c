/*
 * json.c
 *		Shorthand for reading and building jsonb.
 *
 * Results are allocated in the current memory context.  A JsonbValue that is read from a jsonb
 * points into it, so the jsonb must outlive it.  JsonMembers and JsonGet assume that the caller
 * has checked the value with JsonIsObject or JsonIsArray.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "compat.h"
#include "server/json.h"

static JsonbValue
StringValue(const char *string)
{
	JsonbValue value = {.type = jbvString};

	value.val.string.val = unconstify(char *, string);
	value.val.string.len = (int) strlen(string);
	return value;
}

static void
PushKey(JsonBuilder *builder, const char *key)
{
	if (key != NULL)
	{
		JsonbValue value = StringValue(key);

		pushJsonbValue(&builder->state, WJB_KEY, &value);
	}
}

void
JsonBeginObject(JsonBuilder *builder, const char *key)
{
	PushKey(builder, key);
	pushJsonbValue(&builder->state, WJB_BEGIN_OBJECT, NULL);
}

void
JsonEndObject(JsonBuilder *builder)
{
	builder->result = pushJsonbValue(&builder->state, WJB_END_OBJECT, NULL);
}

void
JsonBeginArray(JsonBuilder *builder, const char *key)
{
	PushKey(builder, key);
	pushJsonbValue(&builder->state, WJB_BEGIN_ARRAY, NULL);
}

void
JsonEndArray(JsonBuilder *builder)
{
	builder->result = pushJsonbValue(&builder->state, WJB_END_ARRAY, NULL);
}

/* A NULL value adds JSON null, here and in the functions below. */
void
JsonAddValue(JsonBuilder *builder, const char *key, JsonbValue *value)
{
	JsonbValue null = {.type = jbvNull};

	if (value == NULL)
		value = &null;

	/* No container is open, so this is the top-level value.  pushJsonbValue needs a container. */
	if (builder->state == NULL)
	{
		builder->result = palloc(sizeof(JsonbValue));
		*builder->result = *value;
		return;
	}
	PushKey(builder, key);
	pushJsonbValue(&builder->state, key != NULL ? WJB_VALUE : WJB_ELEM, value);
}

void
JsonAddJsonb(JsonBuilder *builder, const char *key, Jsonb *value)
{
	JsonAddValue(builder, key, value != NULL ? JsonRoot(value) : NULL);
}

void
JsonAddString(JsonBuilder *builder, const char *key, const char *value)
{
	JsonbValue json = {.type = jbvNull};

	if (value != NULL)
		json = StringValue(value);
	JsonAddValue(builder, key, &json);
}

/* Add a list of C strings as an array. */
void
JsonAddStrings(JsonBuilder *builder, const char *key, List *values)
{
	JsonBeginArray(builder, key);
	foreach_ptr(char, value, values)
		JsonAddString(builder, NULL, value);
	JsonEndArray(builder);
}

void
JsonAddBool(JsonBuilder *builder, const char *key, bool value)
{
	JsonbValue json = {.type = jbvBool, .val.boolean = value};

	JsonAddValue(builder, key, &json);
}

void
JsonAddInteger(JsonBuilder *builder, const char *key, int64 value)
{
	JsonbValue json = {.type = jbvNumeric, .val.numeric = int64_to_numeric(value)};

	JsonAddValue(builder, key, &json);
}

/* The finished value.  Every object and array must have been ended. */
Jsonb *
JsonFinish(JsonBuilder *builder)
{
	return JsonbValueToJsonb(builder->result);
}

/* The scalar that a jsonb holds, or else its container. */
JsonbValue *
JsonRoot(Jsonb *jsonb)
{
	JsonbValue *value = palloc(sizeof(JsonbValue));

	if (JB_ROOT_IS_SCALAR(jsonb))
		JsonbExtractScalar(&jsonb->root, value);
	else
		JsonbToJsonbValue(jsonb, value);
	return value;
}

bool
JsonIsObject(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsObject(value->val.binary.data);
}

bool
JsonIsArray(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsArray(value->val.binary.data);
}

/* The members of an object or array, as a list of JsonMember.  Nested ones stay jbvBinary. */
List *
JsonMembers(const JsonbValue *container)
{
	JsonbIterator *iterator = JsonbIteratorInit(container->val.binary.data);
	JsonMember *member =
		palloc0(JsonContainerSize(container->val.binary.data) * sizeof(JsonMember));
	JsonbIteratorToken token;
	JsonbValue value;
	List *members = NIL;

	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		CHECK_FOR_INTERRUPTS();
		if (token == WJB_KEY)
			member->key = JsonText(&value);
		else if (token == WJB_VALUE || token == WJB_ELEM)
		{
			member->value = value;
			members = lappend(members, member++);
		}
	}
	return members;
}

/* The object's value for a key; NULL if it is absent or JSON null. */
JsonbValue *
JsonGet(const JsonbValue *object, const char *key)
{
	JsonbValue *value =
		getKeyJsonValueFromContainer(object->val.binary.data, key, (int) strlen(key), NULL);

	return value != NULL && value->type != jbvNull ? value : NULL;
}

/* A string without its quotes; anything else as JSON. */
char *
JsonText(const JsonbValue *value)
{
	switch (value->type)
	{
		case jbvString:
			return pnstrdup(value->val.string.val, value->val.string.len);
		case jbvNumeric:
			return DatumGetCString(
				DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
		case jbvBool:
			return pstrdup(value->val.boolean ? "true" : "false");
		case jbvBinary:
			return JsonbToCString(NULL, value->val.binary.data, value->val.binary.len);
		default:
			return pstrdup("null");
	}
}

/* Parse JSON text. */
Jsonb *
JsonOfText(const char *text)
{
	return DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text)));
}

/* A string as a JSON value of its own; NULL stays NULL. */
Jsonb *
JsonOfString(const char *string)
{
	JsonBuilder json = {0};

	JsonAddString(&json, NULL, string);
	return string != NULL ? JsonFinish(&json) : NULL;
}

Jsonb *
JsonOfBool(bool value)
{
	return JsonbValueToJsonb(&(JsonbValue){.type = jbvBool, .val.boolean = value});
}

/* An array of these C strings. */
Jsonb *
JsonOfStrings(List *strings)
{
	JsonBuilder json = {0};

	JsonAddStrings(&json, NULL, strings);
	return JsonFinish(&json);
}

/* The elements of an array, as C strings. */
List *
JsonStrings(const JsonbValue *array)
{
	List *strings = NIL;

	foreach_ptr(JsonMember, element, JsonMembers(array))
		strings = lappend(strings, JsonText(&element->value));
	return strings;
}
