/*
 * tree_parse.c
 *		From JSON text to a tree, by the server's parser.
 *
 * The server's parser refuses \u0000, but that is how Avro writes a zero byte in a default.  So
 * before parsing, \u0000 and \u0001 are both rewritten as \u0001 followed by their last digit,
 * and each parsed string is changed back.
 *
 * The text is untrusted.  Its depth and its number of values are limited here, which is why
 * other code may recurse over a parsed tree without checking the stack.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "compat.h"
#include "formats/tree.h"
#include "schema/schema.h"

/* A schema within the limits of a document stays below both of these, in any format. */
#define MAX_JSON_DEPTH (MAX_DOCUMENT_DEPTH * 8)
#define MAX_JSON_VALUES (MAX_DOCUMENT_FIELDS * 30)

typedef struct TreeParser
{
	Tree *open; /* the innermost unfinished array or object */
	char *key;	/* of its next member */
	int depth;
	int count;
} TreeParser;

/* Rewrite \u0000 as \u00010 and \u0001 as \u00011, which the server's parser accepts. */
static text *
HideZeros(const char *json, int length)
{
	StringInfoData result;
	int copied = 0;

	initStringInfo(&result);
	for (int i = 0; i + 5 < length; i++)
	{
		if (json[i] != '\\')
			continue;
		if (memcmp(json + i, "\\u0000", 6) == 0 || memcmp(json + i, "\\u0001", 6) == 0)
		{
			appendBinaryStringInfo(&result, json + copied, i - copied);
			appendStringInfoString(&result, "\\u0001");
			copied = i + 5;
		}

		/* Skip the escaped character, which may itself be a backslash. */
		i++;
	}
	appendBinaryStringInfo(&result, json + copied, length - copied);
	return cstring_to_text_with_len(result.data, result.len);
}

/*
 * Undo HideZeros on a parsed string, in place, and return its length.  JSON allows no bare
 * control character, so every U+0001 comes from HideZeros and has its digit after it.
 */
static int
RestoreZeros(char *string)
{
	int length = 0;

	for (const char *next = string; *next != '\0'; next++)
		string[length++] = *next == '\1' ? *++next - '0' : *next;
	string[length] = '\0';
	return length;
}

static Tree *
AddValue(TreeParser *parser, TreeKind kind)
{
	char *key = parser->open->kind == TREE_OBJECT ? parser->key : NULL;

	CHECK_FOR_INTERRUPTS();
	if (++parser->count > MAX_JSON_VALUES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("JSON has more than %d values", MAX_JSON_VALUES),
				errhint("Pass only the part that holds the schema."));
	return TreeAdd(parser->open, key, TreeMake(kind, NULL));
}

static void
Open(TreeParser *parser, TreeKind kind)
{
	/* This is deeper than any document too, so SchemaCheckDepth raises its usual error. */
	if (++parser->depth > MAX_JSON_DEPTH)
		SchemaCheckDepth(parser->depth);
	parser->open = AddValue(parser, kind);
}

static JSON_ACTION_RESULT
OnObject(void *state)
{
	Open(state, TREE_OBJECT);
	JSON_ACTION_DONE;
}

static JSON_ACTION_RESULT
OnArray(void *state)
{
	Open(state, TREE_ARRAY);
	JSON_ACTION_DONE;
}

static JSON_ACTION_RESULT
OnEnd(void *state)
{
	TreeParser *parser = state;

	parser->open = parser->open->parent;
	parser->depth--;
	JSON_ACTION_DONE;
}

static JSON_ACTION_RESULT
OnKey(void *state, char *key, bool isnull)
{
	int length = RestoreZeros(key);

	if (length != (int) strlen(key))
		ereport(ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
				errmsg("the key that starts with \"%s\" holds \\u0000", key),
				errhint("PostgreSQL cannot store that character; remove it."));
	((TreeParser *) state)->key = key;
	JSON_ACTION_DONE;
}

static JSON_ACTION_RESULT
OnScalar(void *state, char *token, JsonTokenType type)
{
	Tree *scalar = AddValue(state, type == JSON_TOKEN_STRING   ? TREE_STRING
								   : type == JSON_TOKEN_NUMBER ? TREE_NUMBER
								   : type == JSON_TOKEN_NULL   ? TREE_NULL
															   : TREE_BOOLEAN);

	scalar->text = token;
	scalar->length = RestoreZeros(token);
	JSON_ACTION_DONE;
}

/* Parse one JSON value into the current memory context.  Invalid JSON is an error. */
Tree *
TreeParse(const char *json, int length)
{
	TreeParser parser = {.open = TreeMake(TREE_ARRAY, NULL)};
	JsonSemAction actions = {.semstate = &parser,
							 .object_start = OnObject,
							 .object_end = OnEnd,
							 .array_start = OnArray,
							 .array_end = OnEnd,
							 .object_field_start = OnKey,
							 .scalar = OnScalar};
	Tree *root;

	pg_parse_json_or_ereport(makeJsonLexContext(NULL, HideZeros(json, length), true), &actions);
	root = linitial(parser.open->members);
	root->parent = NULL;
	return root;
}
