/*
 * json_pointer.c
 *		Following a JSON Schema "$ref" within its own file.
 *
 * A schema with an id is a resource.  Its id is the base URI for the ids and
 * references inside it, and "#" there means that schema.
 *
 * The source is untrusted, and no other file is ever read.  The recursion here follows the
 * nesting of the parsed tree, never a reference, so it ends.  Work that grows with the length
 * of a URI is counted through WalkSpend.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "formats/json_pointer.h"
#include "formats/uri.h"

/* The source has no address, so this one serves as the outermost base. */
#define SOURCE_URI "source:/"

static char *
StringAt(Tree *schema, const char *key)
{
	Tree *member = TreeGet(schema, key);

	return TreeIs(member, TREE_STRING) ? member->text : NULL;
}

/* Return a schema's "$id", or the "id" that drafts 3 and 4 use instead, or NULL. */
static char *
IdOf(Tree *schema)
{
	return StringAt(schema, TreeGet(schema, "$id") != NULL ? "$id" : "id");
}

/* An id that is only a fragment is an anchor, and begins no resource. */
static bool
IsResource(Tree *schema)
{
	char *id = IdOf(schema);

	return id != NULL && id[0] != '#' && id[0] != '\0';
}

/* Resolve a URI and count the effort: both URIs are copied several times, and may be long. */
static char *
Resolve(Walk *walk, const char *base, const char *reference)
{
	WalkSpend(walk, 4 * (strlen(base) + strlen(reference)));
	return UriResolve(base, reference);
}

/* Return the key under which the index holds an anchor. */
static char *
AnchorUri(Walk *walk, const char *base, const char *anchor)
{
	WalkSpend(walk, strlen(base));
	return psprintf("%s#%s", base, anchor);
}

/* Does the keyword hold values, in which an "id" is only data? */
static bool
HoldsValues(const char *key)
{
	return StringsSame(key, "default") || StringsSame(key, "const") || StringsSame(key, "enum") ||
		   StringsSame(key, "examples");
}

/* Does the keyword hold schemas by name?  Such a name may look like a keyword. */
static bool
HoldsNames(const char *key)
{
	return StringsSame(key, "properties") || StringsSame(key, "$defs") ||
		   StringsSame(key, "definitions");
}

/* Add to the index the ids and anchors of a schema and of all the schemas inside it. */
static void
AddNames(Walk *walk, StringMap *index, Tree *schema, const char *base)
{
	char *id = IdOf(schema);
	char *fragment = id != NULL ? strchr(id, '#') : NULL;
	char *anchors[] = {StringAt(schema, "$anchor"), StringAt(schema, "$dynamicAnchor"),
					   fragment != NULL ? fragment + 1 : NULL};

	check_stack_depth();
	if (IsResource(schema))
	{
		base = Resolve(walk, base, id);
		StringMapAdd(index, base, schema);
	}
	for (int i = 0; i < (int) lengthof(anchors); i++)
		if (anchors[i] != NULL)
			StringMapAdd(index, AnchorUri(walk, base, anchors[i]), schema);
	foreach_ptr(Tree, member, schema->members)
	{
		if (HoldsNames(member->key))
			foreach_ptr(Tree, named, member->members)
				AddNames(walk, index, named, base);
		else if (member->members != NIL && !HoldsValues(member->key))
			AddNames(walk, index, member, base);
	}
}

/* Build a map from absolute URIs to the root and the schemas that have an id or an anchor. */
StringMap *
JsonPointerIndex(Walk *walk, Tree *root)
{
	StringMap *index = StringMapCreate(0);

	StringMapAdd(index, SOURCE_URI, root);
	AddNames(walk, index, root, SOURCE_URI);
	return index;
}

/* The schema that "#" means at this place: the nearest resource, or the root. */
static Tree *
Resource(Walk *walk, Tree *tree)
{
	for (; tree->parent != NULL && !IsResource(tree); tree = tree->parent)
		WalkSpend(walk, 0);
	return tree;
}

/* The absolute URI of a resource or of the root. */
static const char *
BaseOf(Walk *walk, Tree *resource)
{
	const char *outer = SOURCE_URI;

	check_stack_depth();
	if (resource->parent != NULL)
		outer = BaseOf(walk, Resource(walk, resource->parent));
	return IsResource(resource) ? Resolve(walk, outer, IdOf(resource)) : outer;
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

/*
 * Follow one step of a JSON Pointer, and move *pointer from the slash before that step to its
 * end.  Return NULL if the tree has no such member.
 */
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

/* The schema that a pointer or an anchor names in a resource, or NULL. */
static Tree *
FindFragment(Walk *walk, StringMap *index, Tree *resource, const char *fragment)
{
	Tree *target = resource;

	if (fragment[0] != '\0' && fragment[0] != '/')
		return StringMapGet(index, AnchorUri(walk, BaseOf(walk, resource), fragment));
	while (target != NULL && fragment[0] == '/')
		target = Step(target, &fragment);
	return target;
}

/*
 * Return the schema that the value of a "$ref" names, or NULL if that is in another file.  A
 * reference into this file that leads nowhere is an error.
 */
Tree *
JsonPointerFollow(Walk *walk, StringMap *index, Tree *reference)
{
	char *text = WalkText(walk, reference);
	size_t hash = strcspn(text, "#");
	const char *fragment = DecodeFragment(text + hash + (text[hash] == '#'));
	Tree *resource = Resource(walk, reference->parent);
	Tree *target;

	if (hash > 0)
		resource = StringMapGet(index, Resolve(walk, BaseOf(walk, resource), text));
	if (resource == NULL)
		return NULL;
	target = FindFragment(walk, index, resource, fragment);

	/* Many files use "id" as a mere label, and still mean the whole file by "#". */
	if (target == NULL && hash == 0 && TreeGet(resource, "$id") == NULL)
		target = FindFragment(walk, index, StringMapGet(index, SOURCE_URI), fragment);
	if (target == NULL)
		WalkError(walk, psprintf("reference \"%s\" leads nowhere", text),
				  "Pass the whole file, with its definitions.");
	return target;
}
