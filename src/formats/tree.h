/*
 * tree.h
 *		JSON as a tree that keeps the order of keys, which jsonb does not.
 */
#ifndef RECONCILE_TREE_H
#define RECONCILE_TREE_H

#include "nodes/pg_list.h"

#include "schema/schema.h"
#include "server/strings.h"

/* A schema within the limits of a document stays below both of these, in any format. */
#define MAX_TREE_DEPTH (MAX_DOCUMENT_DEPTH * 8)
#define MAX_TREE_VALUES (MAX_DOCUMENT_FIELDS * 30)

typedef enum TreeKind
{
	TREE_NULL,
	TREE_BOOLEAN,
	TREE_NUMBER,
	TREE_STRING,
	TREE_ARRAY,
	TREE_OBJECT,
	TREE_VERBATIM /* unparsed text: a writer's ready-made JSON, or a source in SQL */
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

	/* These are set only in a tree that comes from YAML. */
	bool singleQuoted;
	int line;
	char *plain; /* a scalar without quotes or a tag, as written; see TreeSettle */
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
extern void TreeSettle(Tree *tree, TreeKind kind);
extern bool TreeIsSpelledNull(const Tree *tree);
extern bool TreeSpellsNull(Tree *object, const char *key);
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
