/*
 * rescue.c
 *		Gathering the columns and JSON keys that no field reads.
 *
 * The SQL is a call of reconcile.rescued.  Its first argument is an object with a list for each
 * column: the paths into it that are read.  Its second has the columns' values, in the order of
 * that object's keys.  Views store the call, so that is a released format.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "compat.h"
#include "convert/elements.h"
#include "convert/rescue.h"
#include "schema/catalog_columns.h"
#include "server/json.h"
#include "server/strings.h"

/* What is read of a column, or of a value inside it. */
typedef struct ReadTree
{
	const char *name; /* only a column has one */
	bool whole;
	StringMap *children; /* by their keys; NULL if there are none */
} ReadTree;

/* Add an array of those paths that start at the column, each without the column's name. */
static void
AddPaths(JsonBuilder *json, const Field *column, List *paths)
{
	JsonBeginArray(json, column->name);
	foreach_ptr(List, path, paths)
		if (strcmp(linitial(path), column->name) == 0)
			JsonAddStrings(json, NULL, list_copy_tail(path, 1));
	JsonEndArray(json);
}

/*
 * The value of a field with "rescue": these columns of the scope, without the paths that other
 * Supplies take.
 */
Supply *
RescueSupply(const Scope *scope, const Field *rescue, List *columns, List *taken)
{
	Supply *supply = SupplyOfColumn(CatalogField(rescue->name, SqlTypeOf(JSONBOID), InvalidOid));
	JsonBuilder json = {0};
	List *values = NIL;
	JsonbValue *paths;

	JsonBeginObject(&json, NULL);
	foreach_ptr(Field, column, columns)
		AddPaths(&json, column, taken);
	JsonEndObject(&json);
	paths = JsonRoot(JsonFinish(&json));
	foreach_ptr(JsonMember, member, JsonMembers(paths))
	{
		const Field *column = FieldIndexExact(scope->columns, member->key);

		values = lappend(values, psprintf(column->type->sql.oid == JSONBOID ? "%s" : "to_jsonb(%s)",
										  FieldSql(column)));
	}
	supply->reads = columns;
	supply->sql = psprintf("reconcile.rescued(%s, ARRAY[%s]::jsonb[])",
						   quote_literal_cstr(JsonText(paths)), StringsJoin(values, ", "));
	return supply;
}

static void
AddPath(ReadTree *tree, List *keys)
{
	foreach_ptr(char, key, keys)
	{
		ReadTree *child = palloc0(sizeof(ReadTree));
		ReadTree *existing;

		if (tree->children == NULL)
			tree->children = StringMapCreate(0);
		existing = StringMapAdd(tree->children, key, child);
		tree = existing != NULL ? existing : child;
	}
	tree->whole = true;
}

/* Prepare the first argument of a call, for RescueApply.  Any user can pass any JSON there. */
List *
RescuePrepare(Jsonb *paths)
{
	List *trees = NIL;

	foreach_ptr(JsonMember, column,
				JsonIsObject(JsonRoot(paths)) ? JsonMembers(JsonRoot(paths)) : NIL)
	{
		ReadTree *tree = palloc0(sizeof(ReadTree));

		tree->name = column->key;
		foreach_ptr(JsonMember, path,
					JsonIsArray(&column->value) ? JsonMembers(&column->value) : NIL)
			if (JsonIsArray(&path->value))
				AddPath(tree, JsonStrings(&path->value));
		trees = lappend(trees, tree);
	}
	return trees;
}

/*
 * What is left of the value; NULL if nothing is.  An array stays whole, since its elements would
 * lose their positions.
 */
static JsonbValue *
Unread(const ReadTree *tree, JsonbValue *value)
{
	JsonBuilder json = {0};
	bool any = false;

	check_stack_depth();
	if (tree == NULL || tree->whole || tree->children == NULL || !JsonIsObject(value))
		return tree != NULL && tree->whole ? NULL : value;
	foreach_ptr(JsonMember, member, JsonMembers(value))
	{
		JsonbValue *rest = Unread(StringMapGet(tree->children, member->key), &member->value);

		if (rest == NULL)
			continue;
		if (!any)
			JsonBeginObject(&json, NULL);
		any = true;
		JsonAddValue(&json, member->key, rest);
	}
	if (!any)
		return NULL;
	JsonEndObject(&json);
	return JsonRoot(JsonFinish(&json));
}

/* An object of what is left of the values, by the names of their ReadTrees; NULL if nothing is. */
Jsonb *
RescueApply(List *trees, Datum array)
{
	Elements values = ElementsOfArray(array);
	JsonBuilder json = {0};
	Jsonb *result;

	JsonBeginObject(&json, NULL);
	for (int i = 0; i < Min(values.count, list_length(trees)); i++)
	{
		const ReadTree *tree = list_nth(trees, i);
		JsonbValue *rest =
			values.nulls[i] ? NULL : Unread(tree, JsonRoot(DatumGetJsonbP(values.values[i])));

		if (rest != NULL)
			JsonAddValue(&json, tree->name, rest);
	}
	JsonEndObject(&json);
	result = JsonFinish(&json);
	return JB_ROOT_COUNT(result) > 0 ? result : NULL;
}
