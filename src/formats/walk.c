/*
 * walk.c
 *		A pass over a schema: its path, limits, notices and errors.
 *
 * The source of an import is untrusted.  WalkEnter limits the depth of a reader's or writer's
 * recursion, WalkEnterField the number of fields, WalkKeep the size of the document, and
 * WalkSpend the work.  A Walk lives in the current memory context, and copies none of the
 * strings that it is given.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "formats/walk.h"
#include "schema/schema.h"

/*
 * References that fan out can multiply the work without adding a field, so the limits of a
 * document do not bound it.  Each look at the source is therefore counted as effort: one unit
 * for a value, and one more for every BYTES_PER_EFFORT of its text.
 */
#define MAX_EFFORT ((int64) MAX_DOCUMENT_FIELDS * 60)
#define EFFORT_PER_VISIT 4
#define BYTES_PER_EFFORT 32

#define MAX_NOTED_PATHS 20

/* One notice, with the paths that it applies to.  Those past MAX_NOTED_PATHS are only counted. */
typedef struct Note
{
	const char *message;
	List *paths;
	int omitted;
} Note;

/* How errors call each kind of value, in the order of enum TreeKind. */
static const char *const kindNames[] = {"null",		"true or false", "a number",
										"a string", "an array",		 "an object"};

Walk *
WalkMake(const char *format)
{
	Walk *walk = palloc0(sizeof(Walk));

	walk->format = format;
	walk->ids = StringMapCreate(0);
	walk->highestId = NO_ID;
	return walk;
}

/* Let errors give this node's line.  A node that a reader has made has none. */
static void
PointAt(Walk *walk, const Tree *tree)
{
	if (tree != NULL && tree->line > 0)
		walk->line = tree->line;
}

/* Step into a field, an element, a key or a value, until WalkLeave.  Too deep is an error. */
void
WalkEnter(Walk *walk, const char *step)
{
	SchemaCheckDepth(list_length(walk->path) - 1);
	walk->path = lappend(walk->path, unconstify(char *, step));
}

/* Step into a field, and count it against the limit on fields. */
void
WalkEnterField(Walk *walk, const char *name)
{
	SchemaCheckFieldCount(++walk->fieldCount);
	WalkEnter(walk, name);
}

void
WalkLeave(Walk *walk)
{
	Assert(walk->path != NIL);
	walk->path = list_delete_last(walk->path);
}

/* Count the effort of reading this many bytes of the source, and fail past MAX_EFFORT. */
void
WalkSpend(Walk *walk, Size bytes)
{
	CHECK_FOR_INTERRUPTS();
	walk->effort += 1 + bytes / BYTES_PER_EFFORT;
	if (walk->effort > MAX_EFFORT)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("schema is too large once its references are expanded"),
				errhint("Replace the most used references by a plain type."));
}

/*
 * Count the effort of looking at a value, its members, and the elements of those that are
 * arrays.  This also checks the stack, for readers that recurse through references.
 */
void
WalkVisit(Walk *walk, const Tree *tree)
{
	check_stack_depth();
	PointAt(walk, tree);
	walk->effort += EFFORT_PER_VISIT;
	WalkSpend(walk, tree->length);
	foreach_ptr(Tree, member, tree->members)
	{
		WalkSpend(walk, member->length);
		if (member->kind == TREE_ARRAY)
			foreach_ptr(Tree, element, member->members)
				WalkSpend(walk, element->length);
	}
}

/* Count a text that goes into the document against the limit on its size, and return the text. */
char *
WalkKeep(Walk *walk, char *text)
{
	walk->bytes += strlen(text);
	SchemaCheckBytes(walk->bytes);
	return text;
}

/* Record that a field has this id.  Return false if another field had it already. */
bool
WalkTakeId(Walk *walk, int id)
{
	walk->highestId = Max(walk->highestId, id);
	return StringMapAdd(walk->ids, psprintf("%d", id), walk) == NULL;
}

static char *
PathText(const Walk *walk)
{
	char *path = NULL;

	foreach_ptr(char, step, walk->path)
		path = PathAppend(path, step);
	return path;
}

static Note *
FindNote(Walk *walk, const char *message)
{
	Note *added;

	foreach_ptr(Note, note, walk->notes)
		if (strcmp(note->message, message) == 0)
			return note;
	added = palloc0(sizeof(Note));
	added->message = message;
	walk->notes = lappend(walk->notes, added);
	return added;
}

/*
 * Note a message about the current path, for WalkReport to send.  The message must not hold
 * text from the source: FindNote searches a list, which stays short only while the distinct
 * messages are few.
 */
void
WalkNote(Walk *walk, const char *message)
{
	Note *note = walk->quiet ? NULL : FindNote(walk, message);

	if (note == NULL || walk->path == NIL)
		return;
	if (list_length(note->paths) == MAX_NOTED_PATHS)
		note->omitted++;
	else
		note->paths = lappend(note->paths, PathText(walk));
}

/* Note a message about the path one step below the current one. */
void
WalkNoteAt(Walk *walk, const char *step, const char *message)
{
	WalkEnter(walk, step);
	WalkNote(walk, message);
	WalkLeave(walk);
}

/* Note a message about the current line, where the source has no path. */
void
WalkNoteLine(Walk *walk, const char *message)
{
	WalkNoteAt(walk, psprintf("line %d", walk->line), message);
}

/* Send one NOTICE for each distinct message.  The pass must be over. */
void
WalkReport(const Walk *walk)
{
	Assert(walk->path == NIL);
	foreach_ptr(Note, note, walk->notes)
		ereport(NOTICE, errmsg("%s%s%s%s", note->message, note->paths != NIL ? ": " : "",
							   StringsJoin(note->paths, ", "),
							   note->omitted > 0 ? psprintf(" and %d more", note->omitted) : ""));
}

/* Let the next error give the line where this string was read last, if that is known. */
void
WalkBlame(Walk *walk, const char *text)
{
	walk->line = 0;
	foreach_ptr(Tree, string, walk->strings)
		if (strcmp(string->text, text) == 0)
			walk->line = string->line;
}

/* Return the start of an error message, which names the format, the path and the line. */
char *
WalkPlace(const Walk *walk)
{
	return psprintf("invalid %s schema%s%s", walk->format,
					walk->path != NIL ? psprintf(" at \"%s\"", PathText(walk)) : "",
					walk->line > 0 ? psprintf(" in line %d", walk->line) : "");
}

/* Raise an error about the current path.  A NULL hint suggests checking the format. */
void
WalkError(const Walk *walk, const char *problem, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s: %s", WalkPlace(walk), problem),
			hint != NULL ? errhint("%s", hint)
						 : errhint("Correct the source, or name its format if that is not %s.",
								   walk->format));
}

/* Raise the error for a value of the wrong kind.  An element is named by its array's key. */
static void
Expected(Walk *walk, const Tree *tree, const char *what)
{
	const char *key = tree->key != NULL || tree->parent == NULL ? tree->key : tree->parent->key;

	PointAt(walk, tree);
	WalkError(walk,
			  psprintf("expected %s%s, found %s", what,
					   key != NULL ? psprintf(" in \"%s\"", key) : "",
					   tree->kind == TREE_NUMBER ? tree->text : kindNames[tree->kind]),
			  TreeIsSpelledNull(tree) ? NULL_HINT : NULL);
}

/* Like TreeGet, but a value of another kind is an error. */
Tree *
WalkGet(Walk *walk, Tree *object, const char *key, TreeKind kind)
{
	Tree *member = TreeGet(object, key);

	TreeSettle(member, kind);
	if (member != NULL && member->kind != kind)
		Expected(walk, member, kindNames[kind]);
	return member;
}

/* Like TreeGet, but a missing key or a JSON null is an error.  The object must not be NULL. */
Tree *
WalkRequire(Walk *walk, Tree *object, const char *key)
{
	Tree *member = TreeGet(object, key);

	if (object->kind != TREE_OBJECT)
		Expected(walk, object, psprintf("an object with \"%s\"", key));
	PointAt(walk, member != NULL ? member : object);
	if (member == NULL)
		WalkError(walk, psprintf("key \"%s\" is missing", key),
				  TreeSpellsNull(object, key) ? NULL_HINT : NULL);
	return member;
}

/* Return the elements of the array under a key, or NIL if the key is absent. */
List *
WalkArray(Walk *walk, Tree *object, const char *key)
{
	Tree *array = WalkGet(walk, object, key, TREE_ARRAY);

	return array != NULL ? array->members : NIL;
}

/* Return a string's text.  Another kind of value, or a zero byte in the string, is an error. */
char *
WalkText(Walk *walk, Tree *string)
{
	TreeSettle(string, TREE_STRING);
	PointAt(walk, string);
	if (string->kind != TREE_STRING)
		Expected(walk, string, kindNames[TREE_STRING]);
	if (string->line > 0)
		walk->strings = lappend(walk->strings, string);
	if (!TreeIsText(string))
		WalkError(walk, psprintf("the string that starts with \"%s\" holds \\u0000", string->text),
				  "PostgreSQL cannot store that character; remove it.");
	return string->text;
}

/* Return the array under a key as a list of C strings, or NIL if the key is absent. */
List *
WalkTexts(Walk *walk, Tree *object, const char *key)
{
	List *texts = NIL;

	foreach_ptr(Tree, member, WalkArray(walk, object, key))
		texts = lappend(texts, WalkText(walk, member));
	return texts;
}

/* Return the boolean under a key, or "absent" if there is none. */
bool
WalkBool(Walk *walk, Tree *object, const char *key, bool absent)
{
	Tree *member = WalkGet(walk, object, key, TREE_BOOLEAN);

	return member != NULL ? member->text[0] == 't' : absent;
}

/* Read an id or a version.  A NULL node gives NO_ID, and so does -1, which stands for none. */
int
WalkId(Walk *walk, const Tree *number)
{
	int64 id = NO_ID;

	if (number != NULL && (!TreeInteger(number, &id) || id < NO_ID || id > PG_INT32_MAX))
		Expected(walk, number, "an integer from 0 to 2147483647");
	return (int) id;
}
