/*
 * tree.c
 *		A JSON tree that keeps the order of its keys: building, parsing and printing it.
 *
 * Nodes are allocated in the current memory context and are never freed one by one.  Keys and
 * texts are not copied, so they must live as long as the tree.
 *
 * A parsed text is untrusted.  Its depth and its number of values are limited here, which is why
 * other code may recurse over a parsed tree without checking the stack.
 *
 * The server's parser refuses \u0000, but that is how Avro writes a zero byte in a default.  So
 * before parsing, \u0000 and \u0001 are both rewritten as \u0001 followed by their last digit,
 * and each parsed string is changed back.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "compat.h"
#include "formats/tree.h"
#include "schema/schema.h"

/* An object with more members than this is searched through a hash index. */
#define MAX_SCANNED_MEMBERS 12

/* Make a node.  The text, which is not copied, is NULL for an array or an object. */
Tree *
TreeMake(TreeKind kind, const char *text)
{
	Tree *tree = palloc0(sizeof(Tree));

	tree->kind = kind;
	tree->text = unconstify(char *, text);
	tree->length = text != NULL ? (int) strlen(text) : 0;
	return tree;
}

/*
 * Append a member to an object or, with a NULL key, to an array, and return the member.  The
 * member's key and parent are overwritten.  A NULL member adds nothing, so that a writer can
 * add an optional key without a test.
 */
Tree *
TreeAdd(Tree *parent, const char *key, Tree *member)
{
	if (member == NULL)
		return NULL;
	Assert(parent->kind == (key != NULL ? TREE_OBJECT : TREE_ARRAY));
	member->key = unconstify(char *, key);
	member->parent = parent;
	parent->members = lappend(parent->members, member);
	parent->index = NULL;
	return member;
}

/* Add a string, or nothing if the value is NULL. */
void
TreeAddString(Tree *parent, const char *key, const char *value)
{
	if (value != NULL)
		TreeAdd(parent, key, TreeString(value));
}

/* Add an array of strings, or nothing if the list is empty. */
void
TreeAddStrings(Tree *parent, const char *key, List *values)
{
	Tree *array = values != NIL ? TreeAdd(parent, key, TreeMake(TREE_ARRAY, NULL)) : NULL;

	foreach_ptr(char, value, values)
		TreeAddString(array, NULL, value);
}

void
TreeAddBool(Tree *parent, const char *key, bool value)
{
	TreeAdd(parent, key, TreeMake(TREE_BOOLEAN, value ? "true" : "false"));
}

void
TreeAddInteger(Tree *parent, const char *key, int64 value)
{
	TreeAdd(parent, key, TreeMake(TREE_NUMBER, psprintf(INT64_FORMAT, value)));
}

/* Make an object with one string member, or an empty one if the value is NULL. */
Tree *
TreeObject(const char *key, const char *value)
{
	Tree *object = TreeMake(TREE_OBJECT, NULL);

	TreeAddString(object, key, value);
	return object;
}

/* Find the member with this key, and mark it as repeated if the object has the key twice. */
static Tree *
FindMember(Tree *object, const char *key)
{
	Tree *found = NULL;

	if (list_length(object->members) <= MAX_SCANNED_MEMBERS)
	{
		foreach_ptr(Tree, member, object->members)
		{
			if (strcmp(member->key, key) != 0)
				continue;
			member->repeated = found != NULL;
			found = member;
		}
		return found;
	}
	if (object->index == NULL)
	{
		object->index = StringMapCreate(list_length(object->members));
		foreach_ptr(Tree, member, object->members)
		{
			found = StringMapAdd(object->index, member->key, member);
			if (found != NULL)
				found->repeated = true;
		}
	}
	return StringMapGet(object->index, key);
}

/*
 * Return the value of a key, or NULL if the key is absent or its value is JSON null.  The
 * object may be NULL or of another kind, which also gives NULL, so calls can be nested.  A key
 * that the object has twice is an error only once it is looked up.
 */
Tree *
TreeGet(Tree *object, const char *key)
{
	Tree *member = TreeIs(object, TREE_OBJECT) ? FindMember(object, key) : NULL;

	if (member != NULL && member->repeated)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_JSON_OBJECT_KEY_VALUE),
				errmsg("an object in the source has the key \"%s\" twice", key),
				errhint("Remove one of the two."));
	return TreeIs(member, TREE_NULL) ? NULL : member;
}

bool
TreeIs(const Tree *tree, TreeKind kind)
{
	return tree != NULL && tree->kind == kind;
}

/* Return "true" or "false" if a plain YAML scalar spells one in YAML 1.1 or 1.2, or else NULL. */
static char *
PlainBoolean(const Tree *tree)
{
	static const char *const words[] = {"true", "false", "yes", "no", "on", "off"};

	for (int i = 0; tree->plain != NULL && i < (int) lengthof(words); i++)
		if (pg_strcasecmp(tree->plain, words[i]) == 0)
			return i % 2 == 0 ? "true" : "false";
	return NULL;
}

/*
 * Make a plain YAML scalar a string or a boolean, if it can be one.  Only its reader knows what
 * such a scalar is: "no" is false as a flag but a word as a name, and 1.10 is a number as a
 * bound but four characters as a description.  Any other node, and NULL, stay as they are.
 */
void
TreeSettle(Tree *tree, TreeKind kind)
{
	char *text;

	if (tree == NULL || tree->kind == TREE_NULL)
		return;
	text = kind == TREE_STRING ? tree->plain : kind == TREE_BOOLEAN ? PlainBoolean(tree) : NULL;
	if (text == NULL)
		return;
	tree->kind = kind;
	tree->text = text;
	tree->length = (int) strlen(text);
}

/* Is the key's value a scalar with this text?  Quotes do not count: "true" matches true. */
bool
TreeHas(Tree *object, const char *key, const char *text)
{
	Tree *member = TreeGet(object, key);

	return member != NULL &&
		   (StringsSame(member->text, text) || StringsSame(PlainBoolean(member), text));
}

/* Is it YAML's null or ~, which its writer may have meant as text?  The node may be NULL. */
bool
TreeIsSpelledNull(const Tree *tree)
{
	return TreeIs(tree, TREE_NULL) && tree->plain != NULL && tree->plain[0] != '\0';
}

/* Like TreeIsSpelledNull, for the value of a key. */
bool
TreeSpellsNull(Tree *object, const char *key)
{
	return TreeIs(object, TREE_OBJECT) && TreeIsSpelledNull(FindMember(object, key));
}

/* Is the node a scalar without a zero byte, which PostgreSQL's text cannot hold? */
bool
TreeIsText(const Tree *tree)
{
	return tree->text != NULL && (int) strlen(tree->text) == tree->length;
}

/* Read a 64-bit integer, quoted or not.  Return false for any other node, and for NULL. */
bool
TreeInteger(const Tree *tree, int64 *value)
{
	char *end;

	if (tree == NULL || tree->length == 0)
		return false;
	errno = 0;
	*value = strtoll(tree->text, &end, 10);
	return errno == 0 && end == tree->text + tree->length;
}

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
	if (++parser->count > MAX_TREE_VALUES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("JSON has more than %d values", MAX_TREE_VALUES),
				errhint("Pass only the part that holds the schema."));
	return TreeAdd(parser->open, key, TreeMake(kind, NULL));
}

static void
Open(TreeParser *parser, TreeKind kind)
{
	/* This is deeper than any document too, so SchemaCheckDepth raises its usual error. */
	if (++parser->depth > MAX_TREE_DEPTH)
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

/* Does each member get a line of its own?  It does at the top and in a list of fields. */
static bool
IsBlock(const Tree *tree)
{
	return tree->members != NIL && (tree->parent == NULL || StringsSame(tree->key, "fields") ||
									StringsSame(tree->key, "properties"));
}

static void
NewLine(StringInfo out, int level)
{
	appendStringInfoChar(out, '\n');
	appendStringInfoSpaces(out, level * 2);
}

static void
Print(StringInfo out, const Tree *tree, int level)
{
	bool block = IsBlock(tree);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (tree->text != NULL)
	{
		if (tree->kind == TREE_STRING)
			escape_json(out, tree->text);
		else
			appendStringInfoString(out, tree->text);
		return;
	}
	appendStringInfoChar(out, tree->kind == TREE_OBJECT ? '{' : '[');
	foreach_ptr(Tree, member, tree->members)
	{
		if (foreach_current_index(member) > 0)
			appendStringInfoString(out, block ? "," : ", ");
		if (block)
			NewLine(out, level + 1);
		if (tree->kind == TREE_OBJECT)
		{
			escape_json(out, member->key);
			appendStringInfoString(out, ": ");
		}
		Print(out, member, level + block);
	}
	if (block)
		NewLine(out, level);
	appendStringInfoChar(out, tree->kind == TREE_OBJECT ? '}' : ']');
}

/* Print a tree.  A string is cut at its first zero byte; TreeHoldsZero tells if one would be. */
char *
TreePrint(const Tree *tree)
{
	StringInfoData out;

	initStringInfo(&out);
	Print(&out, tree, 0);
	return out.data;
}

/*
 * Does any string in the tree hold a zero byte, which neither text nor jsonb can store?
 * Callers pass parsed values, so the parser has limited the depth of the recursion.
 */
bool
TreeHoldsZero(const Tree *tree)
{
	foreach_ptr(Tree, member, tree->members)
		if (TreeHoldsZero(member))
			return true;
	return tree->text != NULL && !TreeIsText(tree);
}
