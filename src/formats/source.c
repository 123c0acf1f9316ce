/*
 * source.c
 *		From a file's text to the JSON value that holds its schema.
 *
 * A Delta commit is a run of JSON objects.  It can be far larger than a schema
 * may be, so the limits apply to each object, and only one is kept in memory.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "compat.h"
#include "formats/format.h"
#include "server/errors.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define JSON_SPACE " \t\r\n"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const char *
SkipSpace(const char *text)
{
	return text + strspn(text, JSON_SPACE);
}

/* Does it start with a comment, a marker, a list item or "key:"? */
static bool
LooksLikeYaml(const char *text)
{
	size_t word = strspn(text, WORD_CHARACTERS);

	return text[0] == '#' || strncmp(text, "---", 3) == 0 || strncmp(text, "- ", 2) == 0 ||
		   strncmp(text, "%YAML", 5) == 0 ||
		   (word > 0 && text[word] == ':' && strchr(JSON_SPACE, text[word + 1]) != NULL);
}

static void
RefuseOtherThanJson(const char *text)
{
	if (text[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("the source is empty"),
				errhint("Pass the contents of the schema file."));
	if (LooksLikeYaml(text))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("the source is YAML, and only JSON can be imported"),
			errhint(
				"Convert it first, as with: yq -o=json file.yml. Of a Flowman project, pass one relation or its schema."));
}

/* Where the object that starts here ends, by its braces; else where the text ends. */
static const char *
ObjectEnd(const char *text)
{
	bool quoted = false;
	int depth = 0;

	if (*text != '{')
		return text + strlen(text);
	for (; *text != '\0'; text++)
	{
		if (*text == '"')
			quoted = !quoted;
		else if (quoted)
			text += text[0] == '\\' && text[1] != '\0';
		else if (*text == '{')
			depth++;
		else if (*text == '}' && --depth == 0)
			return text + 1;
	}
	return text;
}

static char *
PlaceOf(const char *file, const char *start)
{
	int line = 1;

	for (; file < start; file++)
		line += *file == '\n';
	return line > 1 ? psprintf("invalid source from line %d on", line) : "invalid source";
}

static Tree *
ParsePart(const char *file, const char *start, const char *end)
{
	Tree *tree;

	SchemaCheckBytes(end - start);
	AT_PLACE(PlaceOf(file, start), "Pass the whole contents of a JSON file, not its name.",
			 tree = TreeParse(start, (int) (end - start)));
	return tree;
}

/* The last action with metaData or, for Spark's reader to refuse, the first action. */
static Tree *
ParseCommit(const char *file, const char *first)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "Delta action", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(scratch);
	const char *chosen = NULL;

	for (const char *start = first, *end; *start != '\0'; start = SkipSpace(end))
	{
		Tree *action;

		end = ObjectEnd(start);
		action = ParsePart(file, start, end);
		if (TreeGet(action, "metaData") != NULL || (chosen == NULL && SparkIsDeltaAction(action)))
			chosen = start;
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
	if (chosen == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the source holds several JSON values, and is no Delta commit"),
				errhint("Pass one schema. For JSON data, use infer_schema."));
	return ParsePart(file, chosen, ObjectEnd(chosen));
}

Tree *
SourceParse(const char *text)
{
	const char *start;
	const char *end;
	Tree *tree;

	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	start = SkipSpace(text);
	RefuseOtherThanJson(start);
	end = ObjectEnd(start);
	if (*SkipSpace(end) != '\0')
		return ParseCommit(text, start);
	tree = ParsePart(text, text, end);

	/* A schema is often kept as a string inside other JSON. */
	if (tree->kind == TREE_STRING && TreeIsText(tree) && *SkipSpace(tree->text) == '{')
		return SourceParse(tree->text);
	return tree;
}
