/*
 * tree.c
 *		Building a JSON tree, and looking into it.
 *
 * Nodes are allocated in the current memory context and are never freed one by one.  Keys and
 * texts are not copied, so they must live as long as the tree.
 */
#include "postgres.h"

#include "compat.h"
#include "formats/tree.h"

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

/* Is the key's value a scalar with this text?  Quotes do not count: "true" matches true. */
bool
TreeHas(Tree *object, const char *key, const char *text)
{
	Tree *member = TreeGet(object, key);

	return member != NULL && StringsSame(member->text, text);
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
