/*
 * dbt_types.c
 *		The types that dbt's "data_type" names.
 *
 * dbt hands that text to its warehouse, and a file does not say which warehouse that is.  So a
 * name means what it does in PostgreSQL, and names that only other warehouses have are listed here.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/string.h"

#include "compat.h"
#include "formats/dbt_types.h"
#include "formats/primitive.h"
#include "server/errors.h"

#define ARRAY_OPENING "array<"

/* A few of PostgreSQL's own names are here too, since other warehouses allow larger modifiers. */
static const Spelling spellings[] = {
	{"string", TEXTOID},
	{"string", VARCHAROID, MODIFIER_LENGTH, -1},
	{"varchar", VARCHAROID, MODIFIER_LENGTH, -1},
	{"character varying", VARCHAROID, MODIFIER_LENGTH, -1},
	{"nvarchar", TEXTOID},
	{"nvarchar", VARCHAROID, MODIFIER_LENGTH, -1},
	{"tinyint", INT2OID},
	{"byte", INT2OID},
	{"short", INT2OID},
	{"long", INT8OID},
	{"int64", INT8OID},
	{"double", FLOAT8OID},
	{"float64", FLOAT8OID},
	{"number", NUMERICOID},
	{"number", NUMERICOID, MODIFIER_DIGITS, -1},
	{"bignumeric", NUMERICOID},
	{"bignumeric", NUMERICOID, MODIFIER_DIGITS, -1},
	{"bytes", BYTEAOID},
	{"binary", BYTEAOID},
	{"varbinary", BYTEAOID},
	{"bytes", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_BINARY_LENGTH},
	{"binary", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_BINARY_LENGTH},
	{"varbinary", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_BINARY_LENGTH},
	{"time", TIMEOID, MODIFIER_PRECISION, 6},
	{"timestamp", TIMESTAMPOID, MODIFIER_PRECISION, 6},
	{"datetime", TIMESTAMPOID, MODIFIER_PRECISION, 6},
	{"timestamp_ntz", TIMESTAMPOID, MODIFIER_PRECISION, 6},
	{"timestamp_ltz", TIMESTAMPTZOID, MODIFIER_PRECISION, 6},
	{"timestamp_tz", TIMESTAMPTZOID, MODIFIER_PRECISION, 6,
	 "PostgreSQL keeps an instant, but not its offset"},
	{"variant", JSONBOID},
	{"super", JSONBOID},
	{"object", JSONBOID},
	{"array", JSONBOID},
	{"struct", JSONBOID},
	{"record", JSONBOID},
	{NULL}};

static bool
StartsWith(const char *text, const char *prefix)
{
	return pg_strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* Let the server's parser read the name, which takes nothing but one type. */
static DataType *
ReadSqlType(Walk *walk, const char *text)
{
	DataType *type = PrimitiveBuiltin(typeStringToTypeName(text, NULL));

	if (type != NULL)
		return type;
	WalkNote(walk, "a type that is not built in keeps its name, and must exist");
	return TypeMakePrimitive(text);
}

static DataType *
ReadPrimitive(Walk *walk, const char *text)
{
	DataType *type = NULL;

	if (pg_strcasecmp(text, "varchar(max)") == 0 || pg_strcasecmp(text, "nvarchar(max)") == 0)
		return PrimitiveMake(TEXTOID);

	/* PrimitiveFind would take the brackets of an array for a modifier. */
	if (strchr(text, '[') == NULL)
		type = PrimitiveFind(walk, spellings, text);
	if (type == NULL)
		AT_PLACE(WalkPlace(walk), "Write a type such as integer, text or numeric(12,2).",
				 type = ReadSqlType(walk, text));
	return type;
}

/* Read a "data_type".  Of the types with angle brackets, only a flat array is taken apart. */
DataType *
DbtReadType(Walk *walk, const char *text)
{
	bool array = StartsWith(text, ARRAY_OPENING);
	const char *element = array ? text + strlen(ARRAY_OPENING) : NULL;

	if (!(array || StartsWith(text, "struct<") || StartsWith(text, "map<")) ||
		!pg_str_endswith(text, ">"))
		return ReadPrimitive(walk, text);
	if (array && strchr(element, '<') == NULL)
		return TypeMakeSpelledArray(ReadPrimitive(walk, pnstrdup(element, strlen(element) - 1)));
	WalkNote(walk, "a nested type that is written as one text becomes jsonb");
	return PrimitiveMake(JSONBOID);
}
