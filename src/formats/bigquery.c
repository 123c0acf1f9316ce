/*
 * bigquery.c
 *		BigQuery's schema files, and the table resources that hold a schema.
 *
 * The source is untrusted and has no references, so the reader recurses only through WalkEnter,
 * which limits the depth.  For what else a reader may assume, see import.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "utils/json.h"

#include "compat.h"
#include "formats/defaults.h"
#include "formats/format.h"
#include "formats/import.h"
#include "formats/primitive.h"

static const Spelling spellings[] = {
	{"STRING", TEXTOID},
	{"BYTES", BYTEAOID},
	{"INTEGER", INT8OID},
	{"INT64", INT8OID},
	{"FLOAT", FLOAT8OID},
	{"FLOAT64", FLOAT8OID},
	{"BOOLEAN", BOOLOID},
	{"BOOL", BOOLOID},
	{"TIMESTAMP", TIMESTAMPTZOID},
	{"DATETIME", TIMESTAMPOID},
	{"DATE", DATEOID},
	{"TIME", TIMEOID},
	{"INTERVAL", INTERVALOID},
	{"JSON", JSONBOID},
	{"GEOGRAPHY", TEXTOID, .note = "a geography becomes text, as BigQuery exports it"},
	{NULL}};

static const Spelling rangeElements[] = {
	{"DATE", DATERANGEOID}, {"DATETIME", TSRANGEOID}, {"TIMESTAMP", TSTZRANGEOID}, {NULL}};

/* The functions that a default may call.  Without an argument, BigQuery's clock is in UTC. */
static const struct
{
	const char *name;
	Oid type;
	char *sql;
} functions[] = {{"CURRENT_TIMESTAMP", TIMESTAMPTZOID, "CURRENT_TIMESTAMP"},
				 {"CURRENT_DATETIME", TIMESTAMPOID, "timezone('UTC', now())"},
				 {"CURRENT_DATE", DATEOID, "timezone('UTC', now())::date"},
				 {"CURRENT_TIME", TIMEOID, "timezone('UTC', now())::time"},
				 {"GENERATE_UUID", TEXTOID, "gen_random_uuid()::text"},
				 {"SESSION_USER", TEXTOID, "SESSION_USER::text"},
				 {"RAND", FLOAT8OID, "random()"}};

static void ReadField(Walk *walk, Tree *source, Field *field);

/* Is the key's value this word, in any case? */
static bool
HasWord(Tree *object, const char *key, const char *word)
{
	Tree *member = TreeGet(object, key);

	return TreeIs(member, TREE_STRING) && pg_strcasecmp(member->text, word) == 0;
}

/*
 * Bare fields look like a schema document, in which INTEGER and TIMESTAMP are other types.  So
 * one of them must have a mode, or a type that only BigQuery has.
 */
static bool
Recognizes(Tree *source)
{
	static const char *const ownTypes[] = {"INT64",	 "FLOAT64",	 "BIGNUMERIC",
										   "RECORD", "DATETIME", "BYTES"};
	Tree *inner = TreeGet(source, "schema") != NULL ? TreeGet(source, "schema") : source;
	Tree *fields = inner->kind == TREE_ARRAY ? inner : TreeGet(inner, "fields");

	if (TreeHas(source, "kind", "bigquery#table") || TreeGet(source, "tableReference") != NULL)
		return true;
	foreach_ptr(Tree, field, fields != NULL ? fields->members : NIL)
	{
		if (TreeGet(field, "mode") != NULL)
			return true;
		for (int i = 0; i < (int) lengthof(ownTypes); i++)
			if (TreeHas(field, "type", ownTypes[i]))
				return true;
	}
	return false;
}

/* NUMERIC has 29 digits before the point and 9 after it.  BIGNUMERIC has up to 39, and 38. */
static DataType *
ReadDecimal(Walk *walk, Tree *source, bool big)
{
	int precision = WalkId(walk, TreeGet(source, "precision"));
	int scale = WalkId(walk, TreeGet(source, "scale"));

	if (HasWord(source, "roundingMode", "ROUND_HALF_EVEN"))
		WalkNote(walk, "PostgreSQL rounds a half away from zero, not to the even digit");
	if (precision != NO_ID)
		return PrimitiveDecimal(walk, precision, Max(scale, 0));
	if (scale != NO_ID)
		WalkError(walk, "it has a scale but no precision", "Add \"precision\".");
	return big ? PrimitiveDecimal(walk, 77, 38) : PrimitiveDecimal(walk, 38, 9);
}

/* Read the type of a field's values.  Its parameters are keys of the field. */
static DataType *
ReadType(Walk *walk, Tree *source)
{
	char *name = WalkText(walk, WalkRequire(walk, source, "type"));
	int length = WalkId(walk, TreeGet(source, "maxLength"));

	if (HasWord(source, "type", "RECORD") || HasWord(source, "type", "STRUCT"))
		return TypeMakeStruct(ImportFields(walk, source, ReadField));
	if (WalkArray(walk, source, "fields") != NIL)
		WalkError(walk, "it has fields, but is no RECORD",
				  "Change its type, or remove \"fields\".");
	if (HasWord(source, "type", "NUMERIC") || HasWord(source, "type", "DECIMAL"))
		return ReadDecimal(walk, source, false);
	if (HasWord(source, "type", "BIGNUMERIC") || HasWord(source, "type", "BIGDECIMAL"))
		return ReadDecimal(walk, source, true);
	if (HasWord(source, "type", "RANGE"))
		return PrimitiveRead(
			walk, rangeElements,
			WalkText(walk,
					 WalkRequire(walk, WalkRequire(walk, source, "rangeElementType"), "type")));
	if (length != NO_ID && HasWord(source, "type", "STRING"))
		return PrimitiveString(walk, VARCHAROID, length);
	if (length != NO_ID && HasWord(source, "type", "BYTES"))
		WalkNote(walk, NOTE_BINARY_LENGTH);
	if (WalkId(walk, TreeGet(source, "timestampPrecision")) > MAX_TIMESTAMP_PRECISION)
		WalkNote(walk, "PostgreSQL keeps microseconds, so picoseconds will be rounded");
	return PrimitiveRead(walk, spellings, name);
}

/*
 * Return the value of a number, a boolean, or a string that needs no escape, which may follow
 * the name of its type.  Return NULL for any other expression.
 */
static Tree *
ReadLiteral(const char *sql, const char *type, Oid oid)
{
	size_t length;

	if (IsValidJsonNumber(sql, (int) strlen(sql)) || pg_strcasecmp(sql, "true") == 0 ||
		pg_strcasecmp(sql, "false") == 0)
		return TreeString(sql);
	if (pg_strncasecmp(sql, type, strlen(type)) == 0)
		sql += strlen(type) + strspn(sql + strlen(type), " ");
	if (sql[0] != '\'' && sql[0] != '"')
		return NULL;
	length = strcspn(sql + 1, sql[0] == '"' ? "\"\\" : "'\\");
	if (sql[length + 1] != sql[0] || sql[length + 2] != '\0')
		return NULL;

	/* BigQuery writes intervals, ranges and JSON in its own ways. */
	if (oid == JSONBOID || oid == INTERVALOID || pg_strcasecmp(type, "RANGE") == 0)
		return NULL;
	return TreeString(pnstrdup(sql + 1, length));
}

static void
ReadDefault(Walk *walk, Tree *source, Field *field)
{
	char *sql = ImportDescription(walk, source, "defaultValueExpression");
	Oid oid = DefaultTypeOid(field->type);
	Tree *value;

	if (sql == NULL || pg_strcasecmp(sql, "NULL") == 0)
		return;
	for (int i = 0; i < (int) lengthof(functions); i++)
		if (functions[i].type == (oid == VARCHAROID ? TEXTOID : oid) &&
			(pg_strcasecmp(sql, functions[i].name) == 0 ||
			 pg_strcasecmp(sql, psprintf("%s()", functions[i].name)) == 0))
		{
			field->defaultSql = functions[i].sql;
			return;
		}
	value = ReadLiteral(sql, TreeGet(source, "type")->text, oid);
	if (value != NULL)
		DefaultImport(walk, field, value);
	else
		DefaultLose(walk);
}

/* Does the key hold a list or an object with something in it?  BigQuery also writes empty ones. */
static bool
HasMembers(Tree *object, const char *key)
{
	return TreeGet(object, key) != NULL && TreeGet(object, key)->members != NIL;
}

static void
ReadField(Walk *walk, Tree *source, Field *field)
{
	static const char *const keys[] = {"name",
									   "type",
									   "mode",
									   "fields",
									   "description",
									   "defaultValueExpression",
									   "maxLength",
									   "precision",
									   "scale",
									   "roundingMode",
									   "rangeElementType",
									   "timestampPrecision",
									   "collation",
									   "policyTags",
									   "dataPolicies",
									   NULL};
	char *mode = ImportDescription(walk, source, "mode");
	bool required = HasWord(source, "mode", "REQUIRED");
	bool repeated = HasWord(source, "mode", "REPEATED");

	if (mode != NULL && !required && !repeated && !HasWord(source, "mode", "NULLABLE"))
		WalkError(walk, psprintf("unknown mode \"%s\"", mode),
				  "Use NULLABLE, REQUIRED or REPEATED.");
	ImportNoteOtherKeys(walk, source, keys);
	field->nullable = required ? NULLABLE_NO : NULLABLE_YES;
	field->type = ReadType(walk, source);
	if (repeated)
	{
		field->type = TypeMakeSpelledArray(field->type);
		ImportNoteRequired(walk);
	}
	field->description = ImportDescription(walk, source, "description");
	ReadDefault(walk, source, field);
	if (ImportDescription(walk, source, "collation") != NULL)
		WalkNote(walk, NOTE_COLLATION);
	if (HasMembers(TreeGet(source, "policyTags"), "names") || HasMembers(source, "dataPolicies"))
		WalkNote(walk, "policy tags and data policies are left out");
}

/* Read what a table resource has beside its schema. */
static void
ReadTable(Walk *walk, Tree *table, Schema *schema)
{
	Tree *constraints = WalkGet(walk, table, "tableConstraints", TREE_OBJECT);
	Tree *key = WalkGet(walk, constraints, "primaryKey", TREE_OBJECT);

	schema->description = ImportDescription(walk, table, "description");
	ImportObject(schema, OBJECT_KIND_PRIMARY_KEY, WalkTexts(walk, key, "columns"));
	if (HasMembers(constraints, "foreignKeys"))
		WalkNote(walk, "foreign keys, which BigQuery does not enforce, are left out");
	if (HasMembers(table, "timePartitioning") || HasMembers(table, "rangePartitioning"))
		WalkNote(walk, NOTE_PARTITIONING);
	if (HasMembers(table, "clustering"))
		WalkNote(walk, "clustering is left out");
}

/* Read a table, its schema, or the bare array of fields that a schema file has. */
static Schema *
Read(Walk *walk, Tree *source)
{
	Tree *inner = TreeGet(source, "schema") != NULL ? TreeGet(source, "schema") : source;
	Schema *schema;

	if (inner->kind == TREE_ARRAY)
	{
		Tree *fields = TreeMake(TREE_ARRAY, NULL);

		fields->members = inner->members;
		inner = TreeMake(TREE_OBJECT, NULL);
		TreeAdd(inner, "fields", fields);
	}
	schema = SchemaMake(ImportFields(walk, inner, ReadField));
	ReadTable(walk, source, schema);
	return schema;
}

const Format BigQueryFormat = {"bigquery", Recognizes, Read};
