/*
 * yaml.c
 *		From YAML to a Tree, through libyaml's parser.
 *
 * The text is untrusted.  While it is parsed, an alias shares its anchor's members, but counts
 * against the limits as a full copy.  The copies are made only at the end, so a few lines that
 * stand for a billion values are refused before they take any memory.
 *
 * libyaml allocates with malloc.  No error is raised while its code runs, and YamlParse frees
 * what it holds however the parse ends.
 */
#include "postgres.h"

#include <yaml.h>

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/json.h"

#include "compat.h"
#include "formats/format.h"
#include "server/errors.h"

#define STANDARD_TAG_PREFIX "tag:yaml.org,2002:"
#define MERGE_KEY "<<"

/* How much a value holds once its aliases are expanded. */
typedef struct Extent
{
	int64 values;
	int64 bytes;
	int depth;
} Extent;

/* What an anchor's name stands for.  A later anchor of the same name takes its place. */
typedef struct Anchor
{
	Tree *tree;
	bool finished;
	Extent extent;
} Anchor;

typedef struct YamlParser
{
	yaml_parser_t library;
	yaml_event_t event; /* the current one */
	const char *text;	/* in UTF-8 */
	size_t length;
	size_t offset; /* of what libyaml has yet to read */
	int line;	   /* for errors */
	StringMap *anchors;
	Extent total; /* of all so far; its depth is the greatest since the current value began */
} YamlParser;

static Tree *ParseValue(YamlParser *parser, int depth);

NORETURN static void
Refuse(const char *problem, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION), errmsg("%s", problem),
			errhint("%s", hint));
}

/*
 * Give libyaml the next piece of the text.  It may read much of it for a single event, so fail
 * if the statement is to be canceled.  NextEvent then raises that error.
 */
static int
ReadInput(void *state, unsigned char *buffer, size_t size, size_t *filled)
{
	YamlParser *parser = state;

	if ((QueryCancelPending || ProcDiePending) && INTERRUPTS_CAN_BE_PROCESSED())
		return false;
	*filled = Min(size, parser->length - parser->offset);
	memcpy(buffer, parser->text + parser->offset, *filled);
	parser->offset += *filled;
	return true;
}

NORETURN static void
RaiseLibraryError(YamlParser *parser)
{
	const yaml_parser_t *library = &parser->library;

	if (library->error == YAML_MEMORY_ERROR || library->problem == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));

	/* For a character that YAML does not allow, libyaml has an offset but no line. */
	parser->line = (int) library->problem_mark.line + 1;
	if (library->error == YAML_READER_ERROR)
		for (size_t i = 0; i < Min(library->problem_offset, parser->length); i++)
			parser->line += parser->text[i] == '\n';
	Refuse(library->context == NULL
			   ? library->problem
			   : psprintf("%s %s from line %d", library->problem, library->context,
						  (int) library->context_mark.line + 1),
		   "Indent with spaces, and put quotes around a text with a colon or a leading sign.");
}

static yaml_event_type_t
NextEvent(YamlParser *parser)
{
	bool parsed;

	yaml_event_delete(&parser->event);
	parsed = yaml_parser_parse(&parser->library, &parser->event);
	CHECK_FOR_INTERRUPTS();
	if (!parsed)
		RaiseLibraryError(parser);
	parser->line = (int) parser->event.start_mark.line + 1;
	return parser->event.type;
}

/* Count a value, which stands at this depth, against the limits. */
static void
Spend(YamlParser *parser, Extent extent, int depth)
{
	Extent *total = &parser->total;

	total->values += extent.values;
	total->bytes += extent.bytes;
	total->depth = Max(total->depth, depth + extent.depth);

	/* This is deeper than any document too, so SchemaCheckDepth raises its usual error. */
	if (total->depth > MAX_TREE_DEPTH)
		SchemaCheckDepth(total->depth);
	if (total->values > MAX_TREE_VALUES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("it has more than %d values once its aliases are expanded", MAX_TREE_VALUES),
				errhint("Pass only the part that holds the schema."));
	SchemaCheckBytes(total->bytes);
}

/*
 * Copy a scalar's text into the node, in the database's encoding.  An escape may have put zero
 * bytes into it, which the server's conversion refuses, so it goes piece by piece.
 */
static void
SetText(Tree *scalar, const char *text, size_t length)
{
	StringInfoData result;

	initStringInfo(&result);
	for (const char *piece = text; piece <= text + length; piece += strlen(piece) + 1)
	{
		if (piece > text)
			appendStringInfoChar(&result, '\0');
		appendStringInfoString(&result, pg_any_to_server(piece, (int) strlen(piece), PG_UTF8));
	}
	scalar->length = result.len;
	scalar->text = memcpy(palloc(result.len + 1), result.data, result.len + 1);
	pfree(result.data);
}

/*
 * Give a scalar the kind that its text has in YAML 1.2.  Only what JSON takes for a number is
 * one, since the versions of YAML disagree on 007, 1_000 and 12:30.
 */
static void
Resolve(Tree *scalar)
{
	static const struct
	{
		const char *spellings[5];
		TreeKind kind;
	} words[] = {{{"null", "Null", "NULL", "~", ""}, TREE_NULL},
				 {{"true", "True", "TRUE"}, TREE_BOOLEAN},
				 {{"false", "False", "FALSE"}, TREE_BOOLEAN}};

	if (!TreeIsText(scalar))
		return;
	if (IsValidJsonNumber(scalar->text, scalar->length))
		scalar->kind = TREE_NUMBER;
	for (int i = 0; i < (int) lengthof(words); i++)
		for (int j = 0; j < (int) lengthof(words[i].spellings); j++)
			if (StringsSame(words[i].spellings[j], scalar->text))
			{
				scalar->kind = words[i].kind;
				scalar->text = unconstify(char *, words[i].spellings[0]);
				scalar->length = (int) strlen(scalar->text);
				return;
			}
}

/* Return the kind of value that a tag asks for.  Other tags than YAML's own are an error. */
static TreeKind
KindOfTag(const char *tag)
{
	static const struct
	{
		const char *name;
		TreeKind kind;
	} tags[] = {{"str", TREE_STRING},	{"timestamp", TREE_STRING}, {"int", TREE_NUMBER},
				{"float", TREE_NUMBER}, {"bool", TREE_BOOLEAN},		{"null", TREE_NULL},
				{"seq", TREE_ARRAY},	{"map", TREE_OBJECT}};
	bool standard = strncmp(tag, STANDARD_TAG_PREFIX, strlen(STANDARD_TAG_PREFIX)) == 0;
	const char *name = standard ? tag + strlen(STANDARD_TAG_PREFIX) : tag;

	for (int i = 0; standard && i < (int) lengthof(tags); i++)
		if (strcmp(tags[i].name, name) == 0)
			return tags[i].kind;

	/* An escape in a tag can stand for any byte, which a message must not hold. */
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("the tag %s%s is not supported", standard ? "!!" : "",
				   pg_is_ascii(name) ? name : "there"),
			errhint("Write the value itself. Put quotes around a text that starts with \"!\"."));
}

/* Does a value have a tag?  A lone "!" only says that a scalar is a string. */
static bool
HasTag(const yaml_char_t *tag)
{
	return tag != NULL && strcmp((const char *) tag, "!") != 0;
}

static void
CheckTag(const Tree *tree, const yaml_char_t *tag)
{
	if (HasTag(tag) && KindOfTag((const char *) tag) != tree->kind)
		Refuse("the value does not fit its tag",
			   "Remove the tag, or write the value as JSON does.");
}

static void
ParseScalar(YamlParser *parser, Tree *scalar)
{
	const yaml_event_t *event = &parser->event;
	const yaml_char_t *tag = event->data.scalar.tag;

	Spend(parser, (Extent){.bytes = (int64) event->data.scalar.length}, 0);
	SetText(scalar, (const char *) event->data.scalar.value, event->data.scalar.length);
	scalar->singleQuoted = event->data.scalar.style == YAML_SINGLE_QUOTED_SCALAR_STYLE;
	if (tag == NULL && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
		scalar->plain = scalar->text;
	if (scalar->plain != NULL || (HasTag(tag) && KindOfTag((const char *) tag) != TREE_STRING))
		Resolve(scalar);
	CheckTag(scalar, tag);
}

static void
ParseSequence(YamlParser *parser, Tree *array, int depth)
{
	array->kind = TREE_ARRAY;
	CheckTag(array, parser->event.data.sequence_start.tag);
	while (NextEvent(parser) != YAML_SEQUENCE_END_EVENT)
		TreeAdd(array, NULL, ParseValue(parser, depth + 1));
}

/* Copy a node, but share its members. */
static Tree *
ShallowCopy(const Tree *tree)
{
	return memcpy(palloc(sizeof(Tree)), tree, sizeof(Tree));
}

/*
 * Put the members of the mappings under a merge key into the object, at that key's position.
 * "keys" has the object's own keys, which win, as does an earlier mapping over a later one.
 */
static void
Merge(YamlParser *parser, Tree *object, StringMap *keys, Tree *merged, int position)
{
	List *later = list_copy_tail(object->members, position);

	object->members = list_truncate(object->members, position);
	foreach_ptr(Tree, mapping, merged->kind == TREE_ARRAY ? merged->members : list_make1(merged))
	{
		parser->line = mapping->line;
		if (mapping->kind != TREE_OBJECT)
			Refuse("the merge key \"" MERGE_KEY "\" takes only mappings",
				   "Give it an alias of a mapping, or a list of those.");

		/* Merges inside merges copy the same members again, so each copy counts. */
		Spend(parser, (Extent){.values = list_length(mapping->members)}, 0);
		foreach_ptr(Tree, member, mapping->members)
			if (StringMapAdd(keys, member->key, member) == NULL)
				TreeAdd(object, member->key, ShallowCopy(member));
	}
	object->members = list_concat(object->members, later);
}

static void
ParseMapping(YamlParser *parser, Tree *object, int depth)
{
	StringMap *keys = StringMapCreate(0);
	Tree *merged = NULL;
	int position = 0;

	object->kind = TREE_OBJECT;
	CheckTag(object, parser->event.data.mapping_start.tag);
	while (NextEvent(parser) != YAML_MAPPING_END_EVENT)
	{
		Tree *key = ParseValue(parser, depth + 1);
		char *name = key->plain != NULL ? key->plain : key->text;
		bool merges = StringsSame(key->plain, MERGE_KEY);

		if (!TreeIsText(key))
			Refuse("a key is a list or a mapping, or holds a zero byte",
				   "Put quotes around a text that starts with \"{\" or \"[\", such as a template.");

		/* Between braces, YAML ends a text at a comma, and takes the rest for a key. */
		if (parser->library.state == YAML_PARSE_FLOW_MAPPING_EMPTY_VALUE_STATE)
			Refuse(
				psprintf("\"%s\" stands between braces without a key", name),
				"Put quotes around a template, or a text with a comma such as \"numeric(12,2)\".");
		if (merges ? merged != NULL : StringMapAdd(keys, name, key) != NULL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_JSON_OBJECT_KEY_VALUE),
					errmsg("a mapping has the key \"%s\" twice", name),
					errhint("Remove one of the two."));
		NextEvent(parser);
		if (merges)
		{
			position = list_length(object->members);
			merged = ParseValue(parser, depth + 1);
		}
		else
			TreeAdd(object, name, ParseValue(parser, depth + 1));
	}
	if (merged != NULL)
		Merge(parser, object, keys, merged, position);
}

/* libyaml allows only ASCII in the name of an anchor, so it needs no conversion. */
static Tree *
ParseAlias(YamlParser *parser, int depth)
{
	const char *name = (const char *) parser->event.data.alias.anchor;
	Anchor *anchor = StringMapGet(parser->anchors, name);
	Tree *alias;

	if (anchor == NULL)
		Refuse(psprintf("the alias *%s has no anchor before it", name),
			   "Define the anchor first. Put quotes around a text that starts with \"*\".");
	if (!anchor->finished)
		Refuse(psprintf("the alias *%s stands inside its own anchor", name),
			   "Describe the part that contains itself as jsonb.");
	Spend(parser, anchor->extent, depth);
	alias = ShallowCopy(anchor->tree);
	alias->line = parser->line;
	return alias;
}

/* If the current event has an anchor, let that name stand for the tree, and return its Anchor. */
static Anchor *
OpenAnchor(YamlParser *parser, Tree *tree)
{
	const yaml_event_t *event = &parser->event;
	const yaml_char_t *name = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
							  : event->type == YAML_MAPPING_START_EVENT
								  ? event->data.mapping_start.anchor
								  : event->data.sequence_start.anchor;
	Anchor *anchor;

	if (name == NULL)
		return NULL;
	anchor = StringMapGet(parser->anchors, (const char *) name);
	if (anchor == NULL)
	{
		anchor = palloc(sizeof(Anchor));
		StringMapAdd(parser->anchors, pstrdup((const char *) name), anchor);
	}
	*anchor = (Anchor){tree};
	return anchor;
}

/* Parse the value that starts with the current event.  Spend limits the recursion. */
static Tree *
ParseValue(YamlParser *parser, int depth)
{
	Extent before = parser->total;
	Extent *total = &parser->total;
	Anchor *anchor;
	Tree *tree;

	check_stack_depth();
	if (parser->event.type == YAML_ALIAS_EVENT)
		return ParseAlias(parser, depth);
	tree = TreeMake(TREE_STRING, NULL);
	tree->line = parser->line;
	anchor = OpenAnchor(parser, tree);
	total->depth = 0;
	Spend(parser, (Extent){.values = 1}, depth);
	if (parser->event.type == YAML_SCALAR_EVENT)
		ParseScalar(parser, tree);
	else if (parser->event.type == YAML_MAPPING_START_EVENT)
		ParseMapping(parser, tree, depth);
	else
		ParseSequence(parser, tree, depth);

	/* An anchor inside this value may have taken the name. */
	if (anchor != NULL && anchor->tree == tree)
		*anchor = (Anchor){
			tree,
			true,
			{total->values - before.values, total->bytes - before.bytes, total->depth - depth}};
	total->depth = Max(total->depth, before.depth);
	return tree;
}

/* Return the one document of the stream.  Empty ones, as after a last "---", do not count. */
static Tree *
ParseStream(YamlParser *parser)
{
	Tree *root = NULL;

	NextEvent(parser);
	while (NextEvent(parser) == YAML_DOCUMENT_START_EVENT)
	{
		Tree *document;

		NextEvent(parser);
		document = ParseValue(parser, 0);
		NextEvent(parser);
		if (StringsSame(document->plain, ""))
			continue;
		parser->line = document->line;
		if (root != NULL)
			Refuse("a second document starts here",
				   "Pass one of the parts between the \"---\" lines.");
		root = document;
	}
	if (root == NULL)
		Refuse("it has only comments", "Pass the contents of the schema file.");
	return root;
}

/*
 * Copy the members that nodes share with others, since readers change nodes and follow their
 * parents.  Spend has limited the depth and the number of copies.
 */
static void
ExpandAliases(Tree *tree)
{
	List *members = tree->members;

	CHECK_FOR_INTERRUPTS();
	if (members != NIL && ((Tree *) linitial(members))->parent != tree)
	{
		tree->members = NIL;
		foreach_ptr(Tree, member, members)
			TreeAdd(tree, member->key, ShallowCopy(member));
	}
	foreach_ptr(Tree, member, tree->members)
		ExpandAliases(member);
}

static Tree *
ParseAtLine(YamlParser *parser)
{
	Tree *root;

	AT_PLACE(psprintf("invalid YAML in line %d", parser->line), NULL, root = ParseStream(parser));
	return root;
}

/* Parse one YAML document, in the database's encoding, into the current memory context. */
Tree *
YamlParse(const char *text)
{
	YamlParser *parser = palloc0(sizeof(YamlParser));
	Tree *root;

	SchemaCheckBytes(strlen(text));
	parser->text = pg_server_to_any(text, (int) strlen(text), PG_UTF8);
	parser->length = strlen(parser->text);
	parser->anchors = StringMapCreate(0);
	if (!yaml_parser_initialize(&parser->library))
		RaiseLibraryError(parser);
	yaml_parser_set_encoding(&parser->library, YAML_UTF8_ENCODING);
	yaml_parser_set_input(&parser->library, ReadInput, parser);
	PG_TRY();
	{
		root = ParseAtLine(parser);
	}
	PG_FINALLY();
	{
		yaml_event_delete(&parser->event);
		yaml_parser_delete(&parser->library);
	}
	PG_END_TRY();
	ExpandAliases(root);
	return root;
}
