/*
 * tree.h
 *		JSON as a tree that keeps the order of keys, which jsonb does not.
 */
#ifndef RECONCILE_TREE_H
#define RECONCILE_TREE_H

#include "nodes/pg_list.h"

#include "server/strings.h"

typedef enum TreeKind
{
	TREE_NULL,
	TREE_BOOLEAN,
	TREE_NUMBER,
	TREE_STRING,
	TREE_ARRAY,
	TREE_OBJECT,
	TREE_VERBATIM /* ready-made JSON text, which only a writer makes */
} TreeKind;

typedef struct Tree
{
	TreeKind kind;
	int length; /* of the text, which may hold zero bytes */
	char *text; /* of a scalar; a string has no quotes */
	char *key;	/* in its parent, if that is an object */
	struct Tree *parent;
	List *members;	  /* of an array or object: Trees, in order */
	StringMap *index; /* of a large object; built when first needed */
	bool repeated;	  /* has a lookup found this key twice in the parent? */
	bool expanding;	  /* set by a reader, to notice when a reference leads back here */
} Tree;

extern Tree *TreeMake(TreeKind kind, const char *text);
extern Tree *TreeAdd(Tree *parent, const char *key, Tree *member);
extern void TreeAddString(Tree *parent, const char *key, const char *value);
extern void TreeAddStrings(Tree *parent, const char *key, List *values);
extern void TreeAddBool(Tree *parent, const char *key, bool value);
extern void TreeAddInteger(Tree *parent, const char *key, int64 value);
extern Tree *TreeObject(const char *key, const char *value);

extern Tree *TreeGet(Tree *object, const char *key);
extern bool TreeIs(const Tree *tree, TreeKind kind);
extern bool TreeHas(Tree *object, const char *key, const char *text);
extern bool TreeIsText(const Tree *tree);
extern bool TreeInteger(const Tree *tree, int64 *value);

extern Tree *TreeParse(const char *json, int length);

extern char *TreePrint(const Tree *tree);
extern bool TreeHoldsZero(const Tree *tree);

static inline Tree *
TreeString(const char *text)
{
	return TreeMake(TREE_STRING, text);
}

#endif /* RECONCILE_TREE_H */
