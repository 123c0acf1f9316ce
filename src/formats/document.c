/*
 * document.c
 *		Our own schema documents and blueprints, written in YAML.
 *
 * The result is the same value as jsonb, with no key added or left out.  The only work is to
 * say what YAML's plain scalars are, which depends on their keys, and to check the form at once,
 * while an error can still give the line.  The parser has limited the depth of the recursion.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/json.h"

#include "compat.h"
#include "formats/format.h"
#include "formats/import.h"
#include "schema/blueprint.h"
#include "schema/document_read.h"
#include "server/errors.h"
#include "server/json.h"

/* The keys that take true or false, and those that take a number or may.  All others take text. */
static const char *const flagKeys[] = {
	"absent",	 "caseSensitive", "complete",	 "cycle",		 "enabled",	 "enforce",
	"grantable", "keepShape",	  "lateBinding", "materialized", "nullable", "onlyNull",
	"rescue",	 "rowSecurity",	  "unique",		 "unlogged",	 "virtual",	 NULL};
static const char *const numberKeys[] = {SEQUENCE_KEYS, "id", "version", "highestFieldId", NULL};
static const char *const scalarKeys[] = {"default", "from", "nullIf", "options", "policies", NULL};

/* A document in JSON needs no import, and its bare fields might be another format's. */
static bool
RecognizesDocument(Tree *source)
{
	if (source->line == 0)
		return false;
	if (source->kind == TREE_ARRAY)
		return source->members != NIL && TreeIs(linitial(source->members), TREE_OBJECT);
	return TreeGet(source, "fields") != NULL || TreeGet(source, "columns") != NULL;
}

static bool
RecognizesBlueprint(Tree *source)
{
	for (EntryKind kind = 0; source->line > 0 && kind < ENTRY_OTHER; kind++)
		if (TreeIs(TreeGet(source, EntryListKey(kind)), TREE_ARRAY))
			return true;
	return false;
}

/* Is the text a number or boolean that jsonb gives back as it is written? */
static bool
SurvivesAsLiteral(const char *text)
{
	if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
		return true;
	return IsValidJsonNumber(text, (int) strlen(text)) && strpbrk(text, "eE") == NULL &&
		   (text[0] != '-' || strpbrk(text, "123456789") != NULL);
}

/*
 * A default is SQL, and YAML takes away single quotes.  So '007' and 2026-01-31 look like text,
 * but give the numbers 7 and 1994.
 */
static bool
LooksLikeLostString(const Tree *value)
{
	if (value->text == NULL || strchr(value->text, '\'') != NULL || SurvivesAsLiteral(value->text))
		return false;
	return value->singleQuoted ||
		   (value->line > 0 && (int) strspn(value->text, "0123456789.eE+-_/") == value->length);
}

/* Tell the user of a value that may not mean what it seems to. */
static void
NoteSurprise(Walk *walk, const Tree *value)
{
	bool isDefault = StringsSame(value->key, "default");
	bool ofField = value->parent != NULL && TreeGet(value->parent, "type") != NULL;

	if (TreeIsSpelledNull(value) &&
		(isDefault || (ofField && StringsSame(value->key, "description"))))
		WalkNoteLine(walk, NOTE_SPELLED_NULL);
	if (isDefault && LooksLikeLostString(value))
		WalkNoteLine(
			walk,
			"a default is read as SQL, so a string needs both kinds of quotes, as in \"'007'\"");
}

/* Settle the plain scalars of a value.  "key" is its own, or that of the list that holds it. */
static void
Settle(Walk *walk, Tree *tree, const char *key)
{
	static const char *const textKeys[] = {"name", "nullIf", "renamedFrom", "from", NULL};
	const char *outer = tree->parent != NULL ? tree->parent->key : NULL;

	CHECK_FOR_INTERRUPTS();
	walk->line = tree->line;
	NoteSurprise(walk, tree);

	/* The keys of these objects are the user's, so the object's own key decides. */
	if (StringsSame(outer, "renamedLabels") || StringsSame(outer, "complete") ||
		ImportIsAmong(outer, scalarKeys))
		key = outer;
	if (TreeIsSpelledNull(tree) && ImportIsAmong(key, textKeys))
		WalkError(walk, psprintf("\"%s\" is null", key), NULL_HINT);
	if (StringsSame(key, "metadata"))
		return;
	if (ImportIsAmong(key, flagKeys))
		TreeSettle(tree, TREE_BOOLEAN);
	else if (tree->plain != NULL && !ImportIsAmong(key, numberKeys) &&
			 !(ImportIsAmong(key, scalarKeys) && SurvivesAsLiteral(tree->plain)))
		TreeSettle(tree, TREE_STRING);
	foreach_ptr(Tree, member, tree->members)
		Settle(walk, member, member->key != NULL ? member->key : key);
}

/* Return the line of the value at a path such as fields[2].type, or of the nearest around it. */
static int
LineAt(Tree *tree, const char *path)
{
	size_t length = strcspn(path + 1, ".[ :");
	Tree *member;

	if (path[0] == '[' && tree->kind == TREE_ARRAY)
	{
		long position = strtol(path + 1, NULL, 10);

		member = position >= 0 && position < list_length(tree->members)
					 ? list_nth(tree->members, (int) position)
					 : NULL;
	}
	else if (path[0] == '.' && tree->kind == TREE_ARRAY && tree->parent == NULL)
		member = tree; /* A bare array is reported as if it stood under "fields". */
	else
		member = path[0] == '.' ? TreeGet(tree, pnstrdup(path + 1, length)) : NULL;
	if (member == NULL)
		return tree->line;
	return path[length + 1] != '\0' ? LineAt(member, path + length + 1) : member->line;
}

/* Throw an error of the document's reader again, with the line of the place that it names. */
NORETURN static void
ThrowWithLine(ErrorData *error, Tree *source)
{
	if (source->line == 0 ||
		strncmp(error->message, INVALID_DOCUMENT_AT, strlen(INVALID_DOCUMENT_AT)) != 0)
		ReThrowError(error);
	ErrorThrowAt(
		error,
		psprintf("line %d",
				 LineAt(source, psprintf(".%s", error->message + strlen(INVALID_DOCUMENT_AT)))),
		NULL);
}

static Jsonb *
Convert(Walk *walk, Tree *source, bool blueprint)
{
	MemoryContext context = CurrentMemoryContext;
	Jsonb *document;

	Settle(walk, source, NULL);
	walk->line = 0;
	if (TreeHoldsZero(source))
		WalkError(walk, "a string holds \\u0000",
				  "PostgreSQL cannot store that character; remove it.");
	AT_PLACE(WalkPlace(walk), NULL, document = JsonOfText(TreePrint(source)));
	SchemaCheckBytes(VARSIZE(document));

	/* The error is always thrown again, so no subtransaction is needed. */
	PG_TRY();
	{
		if (blueprint)
			BlueprintRead(document, false);
		else
			DocumentRead(document);
	}
	PG_CATCH();
	{
		ThrowWithLine(ErrorTake(context), source);
	}
	PG_END_TRY();
	return document;
}

static Jsonb *
ConvertDocument(Walk *walk, Tree *source)
{
	return Convert(walk, source, false);
}

static Jsonb *
ConvertBlueprint(Walk *walk, Tree *source)
{
	return Convert(walk, source, true);
}

const Format DocumentFormat = {"document", RecognizesDocument, .convert = ConvertDocument};
const Format BlueprintFormat = {"blueprint", RecognizesBlueprint, .convert = ConvertBlueprint};
