/*
 * source.c
 *		From a file's text to the Tree that holds its schema.
 *
 * The text is untrusted.  It is YAML, SQL, one JSON value, or a Delta commit: a run of JSON
 * objects, called actions.  A commit can be far larger than a schema may be, so the limits apply
 * to each action, and only one is parsed into memory at a time.
 */
#include "postgres.h"

#include "utils/memutils.h"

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

/* Is the character one of these?  Unlike for strchr, the end of a text is not. */
static bool
IsOneOf(char character, const char *set)
{
	return character != '\0' && strchr(set, character) != NULL;
}

/* After any line comments, does the text start as a script that has a CREATE TABLE might? */
static bool
LooksLikeSql(const char *text)
{
	static const char *const words[] = {"alter",  "begin", "call",	"comment", "create",
										"do",	  "drop",  "grant", "insert",  "revoke",
										"select", "set",   "start"};
	size_t length;

	while (strncmp(text, "--", 2) == 0)
		text = SkipSpace(text + strcspn(text, "\r\n"));
	length = strspn(text, WORD_CHARACTERS);
	for (int i = 0; i < (int) lengthof(words); i++)
		if (strlen(words[i]) == length && pg_strncasecmp(text, words[i], length) == 0)
			return IsOneOf(text[length], JSON_SPACE ";/") && *SkipSpace(text + length) != ':';
	return text[0] == '\\' || strncmp(text, "/*", 2) == 0;
}

/*
 * Does the text start with a YAML comment, directive, marker, list item or "key:"?  One that
 * starts with a bracket is JSON, so that a mistake in JSON is not read as some other YAML.
 */
static bool
LooksLikeYaml(const char *text)
{
	const char *end = text + strcspn(text, ":{[\r\n");

	if (IsOneOf(text[0], "#%&!") || strncmp(text, "---", 3) == 0 ||
		(text[0] == '-' && IsOneOf(text[1], JSON_SPACE)))
		return true;
	if (IsOneOf(text[0], "\"'"))
	{
		end = text + 1 + strspn(text + 1, WORD_CHARACTERS "$-. ");
		if (*end++ != text[0])
			return false;
	}
	end += strspn(end, " ");
	return end > text && end[0] == ':' && (end[1] == '\0' || IsOneOf(end[1], JSON_SPACE));
}

/*
 * Find the end of the object that starts here by counting braces, without validating it.  If no
 * object starts here, or it is not closed, return the end of the text.
 */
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

/* Return the start of an error message about the part of the file that begins at "start". */
static char *
PlaceOf(const char *file, const char *start)
{
	int line = 1;

	for (; file < start; file++)
		line += *file == '\n';
	return line > 1 ? psprintf("invalid source from line %d on", line) : "invalid source";
}

/*
 * Parse a part of the file.  AT_PLACE only rewords an error and throws it again, so it needs no
 * subtransaction.
 */
static Tree *
ParsePart(const char *file, const char *start, const char *end)
{
	Tree *tree;

	SchemaCheckBytes(end - start);
	AT_PLACE(
		PlaceOf(file, start),
		"Pass the whole contents of the file, not its name. Put --- before YAML that starts with a bracket.",
		tree = TreeParse(start, (int) (end - start)));
	return tree;
}

/*
 * Return the last action of a Delta commit that has metaData.  If none has, return the first
 * action, for which Spark's reader raises a helpful error.
 *
 * Each action is parsed in a scratch context and thrown away.  Only a pointer into the text is
 * kept, and the chosen action is parsed again in the caller's context.  After an error, the
 * scratch context goes away with its parent.
 */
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

/*
 * Parse the text of a source, and return the value that holds its schema.  The format is NULL if
 * it is yet to be detected.  SQL is left to its reader, as one TREE_VERBATIM node.
 */
Tree *
SourceParse(const char *text, const Format *format)
{
	const char *start;
	const char *end;
	Tree *tree;

	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	start = SkipSpace(text);
	if (start[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("the source is empty"),
				errhint("Pass the contents of the schema file."));
	if (format == &SqlFormat || (format == NULL && LooksLikeSql(start)))
		return TreeMake(TREE_VERBATIM, text);
	if (LooksLikeYaml(start))
		return YamlParse(text);
	end = ObjectEnd(start);
	if (*SkipSpace(end) != '\0')
		return ParseCommit(text, start);
	tree = ParsePart(text, text, end);

	/*
	 * A schema is often kept as a string inside other JSON, so parse such a string too.  Its
	 * text starts with a brace and cannot give a string again, so this recurses only once.
	 */
	if (tree->kind == TREE_STRING && TreeIsText(tree) && *SkipSpace(tree->text) == '{')
		return SourceParse(tree->text, format);
	return tree;
}
