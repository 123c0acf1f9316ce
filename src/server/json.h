/*
 * json.h
 *		Shorthand for reading and building jsonb.
 */
#ifndef RECONCILE_JSON_H
#define RECONCILE_JSON_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

/*
 * A jsonb under construction; start from a zeroed one.  A NULL key adds an
 * array element or the top-level value.  Strings are not copied.
 */
typedef struct JsonBuilder
{
	JsonbParseState *state;
	JsonbValue *result;
} JsonBuilder;

typedef struct JsonMember
{
	char *key; /* NULL in an array */
	JsonbValue value;
} JsonMember;

extern void JsonBeginObject(JsonBuilder *builder, const char *key);
extern void JsonEndObject(JsonBuilder *builder);
extern void JsonBeginArray(JsonBuilder *builder, const char *key);
extern void JsonEndArray(JsonBuilder *builder);
extern void JsonAddValue(JsonBuilder *builder, const char *key, JsonbValue *value);
extern void JsonAddJsonb(JsonBuilder *builder, const char *key, Jsonb *value);
extern void JsonAddString(JsonBuilder *builder, const char *key, const char *value);
extern void JsonAddStrings(JsonBuilder *builder, const char *key, List *values);
extern void JsonAddBool(JsonBuilder *builder, const char *key, bool value);
extern void JsonAddInteger(JsonBuilder *builder, const char *key, int64 value);
extern Jsonb *JsonFinish(JsonBuilder *builder);
extern JsonbValue *JsonRoot(Jsonb *jsonb);
extern bool JsonIsObject(const JsonbValue *value);
extern bool JsonIsArray(const JsonbValue *value);
extern List *JsonMembers(const JsonbValue *container);
extern JsonbValue *JsonGet(const JsonbValue *object, const char *key);
extern char *JsonText(const JsonbValue *value);
extern List *JsonStrings(const JsonbValue *array);
extern Jsonb *JsonOfString(const char *string);
extern Jsonb *JsonOfBool(bool value);
extern Jsonb *JsonOfStrings(List *strings);
extern Jsonb *JsonOfText(const char *text);

#endif /* RECONCILE_JSON_H */
