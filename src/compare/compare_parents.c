/*
 * compare_parents.c
 *		The columns that a table of a blueprint inherits.
 *
 * A change of a parent's column reaches its children by itself.  So a child need not list such a
 * column, and must not add, retype or drop it again.
 */
#include "postgres.h"

#include "compare/compare_parents.h"
#include "compat.h"
#include "schema/catalog_columns.h"

/* The column with the type that its parent gives it.  Without one, it is the parent's column. */
static Field *
AsInherited(const Field *column, const Field *parents)
{
	Field *field = FieldCopy(column != NULL ? column : parents);

	field->type = CatalogType(parents->type->sql);
	field->collationOid = parents->collationOid;
	field->collation = parents->collation;
	if (column == NULL)
	{
		field->stored = NULL;
		field->identity = '\0';
		field->sequence = NULL;
		field->description = NULL;
	}
	return field;
}

/*
 * Take the inherited columns out of the actual and the requested Fields, where the table has no
 * say in them, and put them into fromParents.  A new parent's columns are requested even if the
 * table does not list them.
 */
void
CompareFollowParents(Comparison *comparison, List **actuals, List **requests)
{
	FieldIndex *inherited = FieldIndexCreate(comparison->requested->inherited, true);
	FieldIndex *listed = FieldIndexCreate(*requests, comparison->requested->caseSensitive);
	FieldIndex *present = FieldIndexCreate(*actuals, true);

	*actuals = NIL;
	*requests = list_copy(*requests);
	foreach_ptr(Field, actual, present->fields)
		if (FieldIndexExact(inherited, actual->name) == NULL &&
			(!actual->stored->inherited || FieldIndexFind(listed, actual->name) != NULL))
			*actuals = lappend(*actuals, actual);
		else if (FieldIndexExact(inherited, actual->name) == NULL)
			comparison->sameColumns = false;
	foreach_ptr(Field, parents, inherited->fields)
	{
		Field *actual = FieldIndexExact(present, parents->name);
		Field *requested = FieldIndexFind(listed, parents->name);

		if (actual != NULL ? !actual->stored->inherited
						   : list_member_ptr(comparison->requested->newlyInherited, parents))
		{
			*actuals = actual != NULL ? lappend(*actuals, actual) : *actuals;
			*requests =
				requested == NULL ? lappend(*requests, AsInherited(NULL, parents)) : *requests;
		}
		else if (requested != NULL && actual != NULL)
			*actuals = lappend(*actuals, AsInherited(actual, parents));
		else if (requested == NULL || comparison->actual != NULL)
		{
			*requests = list_delete_ptr(*requests, requested);
			comparison->fromParents =
				lappend(comparison->fromParents, AsInherited(actual, parents));
		}
		if (actual != NULL && !SqlTypeSame(actual->type->sql, parents->type->sql))
			comparison->sameColumns = false;
	}
}
