/*
 * tree_print.c
 *		From a tree to JSON text, with a line for each field of a schema.
 *
 * The tree must be complete: a node without text is printed as an array or an object.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/json.h"

#include "compat.h"
#include "formats/tree.h"

/* Does each member get a line of its own?  It does at the top and in a list of fields. */
static bool
IsBlock(const Tree *tree)
{
	return tree->members != NIL && (tree->parent == NULL || StringsSame(tree->key, "fields") ||
									StringsSame(tree->key, "properties"));
}

static void
NewLine(StringInfo out, int level)
{
	appendStringInfoChar(out, '\n');
	appendStringInfoSpaces(out, level * 2);
}

static void
Print(StringInfo out, const Tree *tree, int level)
{
	bool block = IsBlock(tree);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (tree->text != NULL)
	{
		if (tree->kind == TREE_STRING)
			escape_json(out, tree->text);
		else
			appendStringInfoString(out, tree->text);
		return;
	}
	appendStringInfoChar(out, tree->kind == TREE_OBJECT ? '{' : '[');
	foreach_ptr(Tree, member, tree->members)
	{
		if (foreach_current_index(member) > 0)
			appendStringInfoString(out, block ? "," : ", ");
		if (block)
			NewLine(out, level + 1);
		if (tree->kind == TREE_OBJECT)
		{
			escape_json(out, member->key);
			appendStringInfoString(out, ": ");
		}
		Print(out, member, level + block);
	}
	if (block)
		NewLine(out, level);
	appendStringInfoChar(out, tree->kind == TREE_OBJECT ? '}' : ']');
}

/* Print a tree.  A string is cut at its first zero byte; TreeHoldsZero tells if one would be. */
char *
TreePrint(const Tree *tree)
{
	StringInfoData out;

	initStringInfo(&out);
	Print(&out, tree, 0);
	return out.data;
}

/*
 * Does any string in the tree hold a zero byte, which neither text nor jsonb can store?
 * Callers pass parsed values, so TreeParse has limited the depth of the recursion.
 */
bool
TreeHoldsZero(const Tree *tree)
{
	foreach_ptr(Tree, member, tree->members)
		if (TreeHoldsZero(member))
			return true;
	return tree->text != NULL && !TreeIsText(tree);
}
