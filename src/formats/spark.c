/*
 * spark.c
 *		Spark's StructType as JSON, on its own or in a Delta commit.
 *
 * The formats spark and delta are read alike.  They differ in what is written,
 * because a Delta table holds less than a StructType can say.
 *
 * The source is untrusted and has no references, so the reader's recursion follows the parsed
 * tree, whose depth is limited.  Of Spark's SQL in a source, only single literals and the
 * lengths of strings are read.  For what else a reader and a writer may assume, see import.c
 * and export.h.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "catalog/pg_type.h"

#include "compat.h"
#include "formats/defaults.h"
#include "formats/export.h"
#include "formats/import.h"
#include "formats/primitive.h"
#include "formats/spark_lengths.h"
#include "server/errors.h"

/* Keys of a field's metadata. */
#define COMMENT_KEY "comment"
#define DEFAULT_KEY "CURRENT_DEFAULT"
#define COLLATIONS_KEY "__COLLATIONS"
#define PARQUET_ID_KEY "parquet.field.id"
#define DELTA_ID_KEY "delta.columnMapping.id"
#define GENERATED_KEY "delta.generationExpression"
#define INVARIANTS_KEY "delta.invariants"
#define START_KEY "delta.identity.start"
#define STEP_KEY "delta.identity.step"
#define EXPLICIT_KEY "delta.identity.allowExplicitInsert"

#define CONSTRAINT_PREFIX "delta.constraints."
#define MAPPING_PREFIX "delta.columnMapping."

/* Spark allows these characters in a Delta table's column names only with column mapping. */
#define MAPPED_CHARACTERS " ,;{}()\n\t="

#define NOTE_EXPRESSION "an expression in Spark's SQL is left out"

static const char *const knownKeys[] = {COMMENT_KEY,	DEFAULT_KEY,  CHAR_TYPE_KEY, COLLATIONS_KEY,
										PARQUET_ID_KEY, DELTA_ID_KEY, GENERATED_KEY, INVARIANTS_KEY,
										START_KEY,		STEP_KEY,	  EXPLICIT_KEY,	 NULL};

static const char *const deltaActions[] = {"metaData", "commitInfo", "protocol", "add",
										   "remove",   "txn",		 "cdc",		 "domainMetadata"};

static const Spelling spellings[] = {
	{"boolean", BOOLOID},
	{"short", INT2OID},
	{"byte", INT2OID},
	{"integer", INT4OID},
	{"long", INT8OID},
	{"float", FLOAT4OID},
	{"double", FLOAT8OID},
	{"decimal", NUMERICOID, MODIFIER_DIGITS, 10},
	{"string", TEXTOID},
	{"char", BPCHAROID, MODIFIER_LENGTH, -1},
	{"varchar", VARCHAROID, MODIFIER_LENGTH, -1},
	{"binary", BYTEAOID},
	{"date", DATEOID},
	{"time", TIMEOID, MODIFIER_PRECISION, 6},
	{"timestamp", TIMESTAMPTZOID},
	{"timestamp_ltz", TIMESTAMPTZOID},
	{"timestamp_ntz", TIMESTAMPOID},
	{"interval", INTERVALOID},
	{"interval year", INTERVALOID},
	{"interval year to month", INTERVALOID},
	{"interval month", INTERVALOID},
	{"interval day", INTERVALOID},
	{"interval day to hour", INTERVALOID},
	{"interval day to minute", INTERVALOID},
	{"interval day to second", INTERVALOID},
	{"interval hour", INTERVALOID},
	{"interval hour to minute", INTERVALOID},
	{"interval hour to second", INTERVALOID},
	{"interval minute", INTERVALOID},
	{"interval minute to second", INTERVALOID},
	{"interval second", INTERVALOID},
	{"variant", JSONBOID},
	{"void", TEXTOID, .alwaysNull = true},
	{"null", TEXTOID, .alwaysNull = true},
	{"geometry", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_SPATIAL},
	{"geography", BYTEAOID, MODIFIER_IGNORED, .note = NOTE_SPATIAL},
	{NULL}};

/* The word before the quotes of a literal in Spark's SQL, as in DATE '2020-01-01', by type. */
static const Spelling literalPrefixes[] = {{"", TEXTOID},
										   {"X", BYTEAOID},
										   {"DATE ", DATEOID},
										   {"TIME ", TIMEOID},
										   {"TIMESTAMP ", TIMESTAMPTZOID},
										   {"TIMESTAMP_LTZ ", TIMESTAMPTZOID},
										   {"TIMESTAMP_NTZ ", TIMESTAMPOID},
										   {NULL}};

static void ReadField(Walk *walk, Tree *source, Field *field);
static Tree *WriteField(Walk *walk, const Field *field);

/* Is the value one of the actions that a Delta commit consists of? */
bool
SparkIsDeltaAction(Tree *source)
{
	for (int i = 0; i < (int) lengthof(deltaActions); i++)
		if (TreeIs(TreeGet(source, deltaActions[i]), TREE_OBJECT))
			return true;
	return false;
}

/*
 * If the source is an array of Delta actions, return the last with metaData, or else the first
 * action.  Return any other source as it is.
 */
static Tree *
ChooseAction(Tree *source)
{
	Tree *chosen = source;

	if (source->kind == TREE_ARRAY)
		foreach_ptr(Tree, action, source->members)
			if (TreeGet(action, "metaData") != NULL ||
				(chosen == source && SparkIsDeltaAction(action)))
				chosen = action;
	return chosen;
}

static bool
Recognizes(Tree *source)
{
	return TreeHas(source, "type", "struct") || TreeGet(source, "schemaString") != NULL ||
		   SparkIsDeltaAction(ChooseAction(source));
}

/* Is this key of Spark's metadata one that we do not interpret, and so keep in "metadata"? */
static bool
IsOwnMetadata(const Tree *member)
{
	return !ImportIsAmong(member->key, knownKeys);
}

static DataType *
ReadPrimitive(Walk *walk, char *name)
{
	char *collate = strstr(name, " collate ");

	if (collate != NULL)
	{
		WalkNote(walk, NOTE_COLLATION);
		name = pnstrdup(name, collate - name);
	}
	return PrimitiveRead(walk, spellings, name);
}

static DataType *
ReadType(Walk *walk, Tree *type, bool *nullable)
{
	char *kind;
	DataType *key;

	if (type->kind == TREE_STRING)
		return ReadPrimitive(walk, WalkText(walk, type));
	kind = WalkText(walk, WalkRequire(walk, type, "type"));
	if (strcmp(kind, "struct") == 0)
		return TypeMakeStruct(ImportFields(walk, type, ReadField));
	if (strcmp(kind, "array") == 0)
		return TypeMakeSpelledArray(ImportMember(walk, "element",
												 WalkRequire(walk, type, "elementType"), ReadType,
												 WalkBool(walk, type, "containsNull", true)));
	if (strcmp(kind, "udt") == 0)
	{
		WalkNote(walk, "a user-defined type becomes the type that stores it");
		return ReadType(walk, WalkRequire(walk, type, "sqlType"), nullable);
	}
	if (strcmp(kind, "map") != 0)
		WalkError(walk, psprintf("unknown type \"%s\"", kind), NULL);
	key = ImportMember(walk, "key", WalkRequire(walk, type, "keyType"), ReadType, false);
	return TypeMakeMap(key,
					   ImportMember(walk, "value", WalkRequire(walk, type, "valueType"), ReadType,
									WalkBool(walk, type, "valueContainsNull", true)));
}

/*
 * Unquote the string literal that starts at text[0]. Return NULL if it is not closed, if
 * anything follows it, or if it has an escape other than the common ones.
 */
static char *
ReadQuoted(const char *text)
{
	static const char escapes[] = "\\'\"nrt";
	static const char characters[] = "\\'\"\n\r\t";
	char *result = palloc0(strlen(text));
	char *out = result;
	const char *next;

	for (next = text + 1; *next != text[0]; next++)
	{
		const char *escape = next[0] == '\\' && next[1] != '\0' ? strchr(escapes, *++next) : "";

		if (*next == '\0' || escape == NULL)
			return NULL;
		*out++ = *escape != '\0' ? characters[escape - escapes] : *next;
	}
	return next[1] == '\0' ? result : NULL;
}

/* Read a boolean, or a number, dropping a suffix such as L or BD.  Anything else gives NULL. */
static Tree *
ReadUnquoted(const char *sql)
{
	int length = (int) strspn(sql, "0123456789+-.eE");
	const char *suffix = sql + length;

	if (pg_strcasecmp(sql, "true") == 0 || pg_strcasecmp(sql, "false") == 0)
		return TreeMake(TREE_BOOLEAN, sql);
	if (!IsValidJsonNumber(sql, length) || strlen(suffix) > 2 ||
		suffix[strspn(suffix, "LSYDFBlsydfb")] != '\0')
		return NULL;
	return TreeMake(TREE_NUMBER, pnstrdup(sql, length));
}

/* Spark's SQL has no literal for a float that is not finite, and writes this cast instead. */
static char *
NonFiniteSql(const char *text, Oid oid)
{
	return psprintf("CAST('%s' AS %s)", text, oid == FLOAT4OID ? "FLOAT" : "DOUBLE");
}

/* Return the value of an expression in Spark's SQL if it is one literal, and otherwise NULL. */
static Tree *
ReadLiteral(const char *sql, Oid oid)
{
	static const char *const nonFinite[] = {"NaN", "Infinity", "-Infinity"};
	int quote = (int) strcspn(sql, "'\"");
	int word = (int) strcspn(sql, " '\"");
	char *text = sql[quote] != '\0' ? ReadQuoted(sql + quote) : NULL;

	if (oid == JSONBOID)
		return NULL;
	if (oid == FLOAT4OID || oid == FLOAT8OID)
		for (int i = 0; i < (int) lengthof(nonFinite); i++)
			if (pg_strcasecmp(sql, NonFiniteSql(nonFinite[i], oid)) == 0)
				return TreeString(nonFinite[i]);
	if (text == NULL)
		return oid != BYTEAOID ? ReadUnquoted(sql) : NULL;
	if (word + (int) strspn(sql + word, " ") != quote)
		return NULL;
	for (const Spelling *prefix = literalPrefixes; prefix->name != NULL; prefix++)
		if ((int) strcspn(prefix->name, " ") == word &&
			pg_strncasecmp(prefix->name, sql, word) == 0 &&
			(prefix->oid == BYTEAOID) == (oid == BYTEAOID))
			return TreeString(oid == BYTEAOID ? psprintf("\\x%s", text) : text);
	return NULL;
}

static void
ReadDefault(Walk *walk, Tree *sql, Field *field)
{
	Tree *value;

	if (sql == NULL || pg_strcasecmp(WalkText(walk, sql), "null") == 0)
		return;
	value = field->identity == '\0' ? ReadLiteral(sql->text, DefaultTypeOid(field->type)) : NULL;
	if (value == NULL)
		DefaultLose(walk);
	DefaultImport(walk, field, value);
}

/*
 * Read a Delta identity column.  By default, PostgreSQL's sequences count up from 1 or down
 * from -1, so a start outside that range must also become the minimum or the maximum.
 */
static void
ReadIdentity(Walk *walk, Tree *metadata, Field *field)
{
	SequenceOptions *options = palloc0(sizeof(SequenceOptions));
	int64 start = 0;
	int64 step = 0;

	if (list_length(walk->path) > 1 || DefaultTypeOid(field->type) != INT8OID ||
		!TreeInteger(TreeGet(metadata, START_KEY), &start) ||
		!TreeInteger(TreeGet(metadata, STEP_KEY), &step) || step == 0)
		WalkError(walk, "an identity needs a column of type long, a start and a step", NULL);
	options->values[SEQUENCE_START] = start;
	options->values[step > 0 ? SEQUENCE_MIN : SEQUENCE_MAX] = start;
	options->values[SEQUENCE_INCREMENT] = step;
	options->given[SEQUENCE_START] = start != (step > 0 ? 1 : -1);
	options->given[SEQUENCE_INCREMENT] = step != 1;
	options->given[SEQUENCE_MIN] = step > 0 && start < 1;
	options->given[SEQUENCE_MAX] = step < 0 && start > -1;
	field->sequence = options;
	field->identity = WalkBool(walk, metadata, EXPLICIT_KEY, false) ? ATTRIBUTE_IDENTITY_BY_DEFAULT
																	: ATTRIBUTE_IDENTITY_ALWAYS;
	field->nullable = NULLABLE_NO;
}

static void
ReadField(Walk *walk, Tree *source, Field *field)
{
	Tree *metadata = WalkGet(walk, source, "metadata", TREE_OBJECT);
	Tree *id = TreeGet(metadata, DELTA_ID_KEY);

	if (TreeGet(source, "required") != NULL)
		WalkError(walk, "the field has \"required\", as Iceberg's do", NULL);
	SparkLengthsRestore(walk, source);
	ImportType(walk, source, field, ReadType, WalkBool(walk, source, "nullable", true));
	if (metadata == NULL)
		return;
	if (TreeGet(metadata, START_KEY) != NULL)
		ReadIdentity(walk, metadata, field);
	if (TreeGet(metadata, COLLATIONS_KEY) != NULL)
		WalkNote(walk, NOTE_COLLATION);
	if (TreeGet(metadata, GENERATED_KEY) != NULL || TreeGet(metadata, INVARIANTS_KEY) != NULL)
		WalkNote(walk, NOTE_EXPRESSION);
	field->description = ImportDescription(walk, metadata, COMMENT_KEY);
	ImportId(walk, field, id != NULL ? id : TreeGet(metadata, PARQUET_ID_KEY));
	ReadDefault(walk, TreeGet(metadata, DEFAULT_KEY), field);
	ImportMetadata(walk, field, metadata, IsOwnMetadata);
}

static Schema *
ReadStruct(Walk *walk, Tree *source)
{
	if (!TreeHas(source, "type", "struct"))
		WalkError(walk, "the top level is not a struct", NULL);
	return SchemaMake(ImportFields(walk, source, ReadField));
}

static Schema *
ReadDeltaTable(Walk *walk, Tree *table)
{
	char *json = WalkText(walk, WalkRequire(walk, table, "schemaString"));
	Tree *configuration = WalkGet(walk, table, "configuration", TREE_OBJECT);
	Tree *source;
	Schema *schema;

	/* AT_PLACE only rewords an error and throws it again, so it needs no subtransaction. */
	AT_PLACE("invalid \"schemaString\"", NULL, source = TreeParse(json, (int) strlen(json)));
	schema = ReadStruct(walk, source);
	schema->description = ImportDescription(walk, table, "description");
	schema->highestFieldId =
		WalkId(walk, TreeGet(configuration, "delta.columnMapping.maxColumnId"));
	ImportNotePartitions(walk, WalkTexts(walk, table, "partitionColumns"));
	if (configuration != NULL)
		foreach_ptr(Tree, setting, configuration->members)
			if (strncmp(setting->key, CONSTRAINT_PREFIX, strlen(CONSTRAINT_PREFIX)) == 0)
				WalkNoteAt(walk, setting->key + strlen(CONSTRAINT_PREFIX),
						   "a constraint in Spark's SQL is left out");
	return schema;
}

static Schema *
Read(Walk *walk, Tree *source)
{
	source = ChooseAction(source);
	if (TreeGet(source, "metaData") != NULL)
		return ReadDeltaTable(walk, TreeGet(source, "metaData"));
	if (TreeGet(source, "schemaString") != NULL)
		return ReadDeltaTable(walk, source);
	if (SparkIsDeltaAction(source))
		WalkError(
			walk, "the Delta commit has no metaData action",
			"Only a commit that creates the table or changes its schema has one. Pass the last such file in _delta_log.");
	return ReadStruct(walk, source);
}

static bool
WritesDelta(const Walk *walk)
{
	return strcmp(walk->format, DeltaFormat.name) == 0;
}

/*
 * Return the type to write.  For Delta that is text in place of time and interval, which it
 * lacks, and of JSON, because its variant needs a table feature that few writers have.
 */
static SqlType
StoredType(const Walk *walk, SqlType type)
{
	if (WritesDelta(walk) &&
		(type.oid == TIMEOID || type.oid == INTERVALOID || SqlTypeIsJson(type)))
		return SqlTypeOf(TEXTOID);
	return type;
}

static Tree *
WriteType(Walk *walk, const DataType *type)
{
	Tree *result;

	if (type->kind == TYPE_PRIMITIVE)
		return TreeString(PrimitiveWrite(spellings, StoredType(walk, type->sql)));
	if (type->kind == TYPE_STRUCT)
	{
		/* Parquet, in which Delta keeps its rows, has no group without fields. */
		if (type->fields == NIL && WritesDelta(walk))
			return TreeString("string");
		result = TreeObject("type", "struct");
		ExportFields(walk, result, type->fields, WriteField);

		/* Delta's names must differ by more than case. */
		if (WritesDelta(walk))
			ExportRenameFields(result, pstrdup, false);
	}
	else if (type->kind == TYPE_ARRAY)
	{
		result = TreeObject("type", "array");
		TreeAdd(result, "elementType", ExportMember(walk, "element", type->element, WriteType));
		TreeAddBool(result, "containsNull", true);
	}
	else
	{
		result = TreeObject("type", "map");
		TreeAdd(result, "keyType", ExportMember(walk, "key", type->key, WriteType));
		TreeAdd(result, "valueType", ExportMember(walk, "value", type->element, WriteType));
		TreeAddBool(result, "valueContainsNull", true);
	}
	return result;
}

/* The default as a literal of Spark's SQL, or NULL. */
static char *
WriteDefault(const Walk *walk, const Field *field)
{
	Oid oid = PrimitiveSpelling(spellings, StoredType(walk, field->type->sql))->oid;
	Tree *value = DefaultExportAs(field, oid);
	StringInfoData sql;

	if (value == NULL || oid == INTERVALOID)
		return NULL;
	if (value->kind != TREE_STRING)
		return value->text;
	if (oid == FLOAT4OID || oid == FLOAT8OID)
		return NonFiniteSql(value->text, oid);
	initStringInfo(&sql);
	appendStringInfo(&sql, "%s'", PrimitiveSpelling(literalPrefixes, SqlTypeOf(oid))->name);
	for (const char *next = value->text + (oid == BYTEAOID ? 2 : 0); *next != '\0'; next++)
	{
		if (*next == '\'' || *next == '\\')
			appendStringInfoChar(&sql, '\\');
		appendStringInfoChar(&sql, *next);
	}
	appendStringInfoChar(&sql, '\'');
	return sql.data;
}

static void
WriteIdentity(Tree *metadata, const Field *field)
{
	const SequenceOptions *options =
		field->sequence != NULL ? field->sequence : palloc0(sizeof(SequenceOptions));
	int64 step = options->values[SEQUENCE_INCREMENT] != 0 ? options->values[SEQUENCE_INCREMENT] : 1;
	SequenceOption first = options->given[SEQUENCE_START] ? SEQUENCE_START
						   : step > 0					  ? SEQUENCE_MIN
														  : SEQUENCE_MAX;

	TreeAddInteger(metadata, START_KEY,
				   options->given[first] ? options->values[first] : (step > 0 ? 1 : -1));
	TreeAddInteger(metadata, STEP_KEY, step);
	TreeAddBool(metadata, EXPLICIT_KEY, field->identity == ATTRIBUTE_IDENTITY_BY_DEFAULT);
}

/*
 * Can Spark's metadata hold the value?  Its arrays have elements of one kind, and no arrays or
 * nulls.  The value comes from TreeParse, which has limited its depth.
 */
static bool
SuitsMetadata(const Tree *value)
{
	foreach_ptr(Tree, member, value->members)
		if (!SuitsMetadata(member) || (value->kind == TREE_ARRAY &&
									   (member->kind == TREE_ARRAY || member->kind == TREE_NULL ||
										member->kind != ((Tree *) linitial(value->members))->kind)))
			return false;
	return true;
}

/*
 * Is this a key of Delta's column mapping, in an export to Delta?  Such keys describe the table
 * that the field came from, and Delta refuses them in a table that maps no columns.
 */
static bool
NeedsMapping(const Walk *walk, const Tree *member)
{
	return WritesDelta(walk) && strncmp(member->key, MAPPING_PREFIX, strlen(MAPPING_PREFIX)) == 0;
}

static Tree *
WriteField(Walk *walk, const Field *field)
{
	Tree *result = TreeObject("name", field->name);
	Tree *metadata = TreeObject(COMMENT_KEY, field->description);

	TreeAdd(result, "type",
			ExportAsNull(field) && !WritesDelta(walk) ? TreeString("void")
													  : WriteType(walk, field->type));
	TreeAddBool(result, "nullable", field->nullable == NULLABLE_YES);
	TreeAdd(result, "metadata", metadata);
	TreeAddString(metadata, DEFAULT_KEY, WriteDefault(walk, field));
	if (field->id != NO_ID)
		TreeAddInteger(metadata, PARQUET_ID_KEY, field->id);
	if (field->identity != '\0' && field->type->sql.oid == INT8OID)
		WriteIdentity(metadata, field);
	foreach_ptr(Tree, member, ExportMetadata(field))
		if (IsOwnMetadata(member) && SuitsMetadata(member) && !NeedsMapping(walk, member))
			TreeAdd(metadata, member->key, member);
	if (WritesDelta(walk) && strpbrk(field->name, MAPPED_CHARACTERS) != NULL)
		WalkNote(walk, "Spark takes this name in a Delta table only with column mapping");
	return result;
}

static Tree *
Write(Walk *walk, const Schema *schema)
{
	Tree *result;

	if (schema->fields == NIL && WritesDelta(walk))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot export a schema without fields to delta"),
				errhint("A Delta table needs at least one column."));
	result = WriteType(walk, TypeMakeStruct(schema->fields));
	foreach_ptr(Tree, column, TreeGet(result, "fields")->members)
		SparkLengthsHide(column);
	return result;
}

const Format SparkFormat = {"spark", Recognizes, Read, Write};
const Format DeltaFormat = {"delta", Recognizes, Read, Write};
