/*
 * tree.c
 *		Building a JSON tree, and looking into it.
 */
#include "postgres.h"

#include "compat.h"
#include "formats/tree.h"

/* A larger object is searched through an index. */
#define MAX_SCANNED_MEMBERS 12

/* The text is not copied. */
Tree *
TreeMake(TreeKind kind, const char *text)
{
	Tree *tree = palloc0(sizeof(Tree));

	tree->kind = kind;
	tree->text = unconstify(char *, text);
	tree->length = text != NULL ? (int) strlen(text) : 0;
	return tree;
}

/* Add a member and return it.  A NULL member adds nothing, nor does a NULL value or NIL below. */
Tree *
TreeAdd(Tree *parent, const char *key, Tree *member)
{
	if (member == NULL)
		return NULL;
	member->key = unconstify(char *, key);
	member->parent = parent;
	parent->members = lappend(parent->members, member);
	parent->index = NULL;
	return member;
}

void
TreeAddString(Tree *parent, const char *key, const char *value)
{
	if (value != NULL)
		TreeAdd(parent, key, TreeString(value));
}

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

/* An object that starts with this string, if it is not NULL. */
Tree *
TreeObject(const char *key, const char *value)
{
	Tree *object = TreeMake(TREE_OBJECT, NULL);

	TreeAddString(object, key, value);
	return object;
}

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

/* The value of a key; NULL if it is absent or JSON null, or if this is no object. */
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

/* Is the key's value a scalar that reads like this? */
bool
TreeHas(Tree *object, const char *key, const char *text)
{
	Tree *member = TreeGet(object, key);

	return member != NULL && StringsSame(member->text, text);
}

/* Is it a scalar that PostgreSQL's text can hold? */
bool
TreeIsText(const Tree *tree)
{
	return tree->text != NULL && (int) strlen(tree->text) == tree->length;
}

/* Is it a 64-bit integer, with or without quotes? */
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
