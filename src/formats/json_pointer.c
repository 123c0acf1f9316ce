/*
 * json_pointer.c
 *		Following a JSON Schema "$ref" within its own file.
 *
 * An "$id" is matched as it is written, not resolved as a URI.
 */
#include "postgres.h"

#include "compat.h"
#include "formats/json_pointer.h"

static char *
StringAt(Tree *schema, const char *key)
{
	Tree *member = TreeGet(schema, key);

	return TreeIs(member, TREE_STRING) ? member->text : NULL;
}

static void
AddNames(StringMap *index, Tree *schema)
{
	/* Draft 4 has "id". */
	char *id = StringAt(schema, TreeGet(schema, "$id") != NULL ? "$id" : "id");
	char *anchor = StringAt(schema, "$anchor");

	if (id != NULL)
		StringMapAdd(index, id[0] == '#' ? id : pnstrdup(id, strcspn(id, "#")), schema);
	if (anchor != NULL)
		StringMapAdd(index, psprintf("#%s", anchor), schema);
	foreach_ptr(Tree, member, schema->members)
		if (member->members != NIL)
			AddNames(index, member);
}

/* The schemas of a file that have an id or an anchor. */
StringMap *
JsonPointerIndex(Tree *root)
{
	StringMap *index = StringMapCreate(0);

	AddNames(index, root);
	return index;
}

/* The schema that "#" means at this place: the nearest with an "$id", or the root. */
static Tree *
Resource(Walk *walk, Tree *tree)
{
	for (; tree->parent != NULL; tree = tree->parent)
	{
		char *id = StringAt(tree, "$id");

		WalkSpend(walk, 0);
		if (id != NULL && id[0] != '#')
			break;
	}
	return tree;
}

/* Undo percent escapes. */
static char *
DecodeFragment(const char *text)
{
	char *result = palloc0(strlen(text) + 1);

	for (char *out = result; *text != '\0'; text++)
	{
		if (text[0] == '%' && isxdigit((unsigned char) text[1]) &&
			isxdigit((unsigned char) text[2]))
		{
			*out++ = (char) strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
			text += 2;
		}
		else
			*out++ = *text;
	}
	return result;
}

/* Take the step after the slash at *pointer, and move past it. */
static Tree *
Step(Tree *tree, const char **pointer)
{
	const char *next = *pointer + 1;
	char *key = palloc0(strcspn(next, "/") + 1);
	int64 position;

	for (char *out = key; *next != '\0' && *next != '/'; next++)
	{
		if (next[0] == '~' && (next[1] == '0' || next[1] == '1'))
			*out++ = *++next == '0' ? '~' : '/';
		else
			*out++ = *next;
	}
	*pointer = next;
	if (tree->kind != TREE_ARRAY)
		return TreeGet(tree, key);
	if (!TreeInteger(TreeString(key), &position) || position < 0 ||
		position >= list_length(tree->members))
		return NULL;
	return list_nth(tree->members, (int) position);
}

/* The schema that the value of a "$ref" names; NULL if that is in another file. */
Tree *
JsonPointerFollow(Walk *walk, StringMap *index, Tree *reference)
{
	char *text = WalkText(walk, reference);
	size_t hash = strcspn(text, "#");
	const char *pointer = DecodeFragment(text + hash + (text[hash] == '#'));
	Tree *target =
		hash > 0 ? StringMapGet(index, pnstrdup(text, hash)) : Resource(walk, reference->parent);

	if (target == NULL)
		return NULL;
	if (pointer[0] != '\0' && pointer[0] != '/')
		target = StringMapGet(index, text + hash);
	while (target != NULL && pointer[0] == '/')
		target = Step(target, &pointer);
	if (target == NULL)
		WalkError(walk, psprintf("reference \"%s\" leads nowhere", text),
				  "Pass the whole file, with its definitions.");
	return target;
}
