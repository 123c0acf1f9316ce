/*
 * neighbors.c
 *		What a table must know of those that are planned together with it.
 *
 * A foreign key may refer to a table, a column or a key that the catalog does not have yet.  The
 * release fills in the Neighbors, and NamedRelation leads to them.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "schema/neighbors.h"

/* The neighbor with this qualified and quoted name; NULL if the plan leaves that table alone. */
const Neighbor *
NeighborNamed(const NamedRelation *table, const char *sql)
{
	return table->neighbors != NULL ? StringMapGet(table->neighbors->tables, sql) : NULL;
}

/* The neighbor that a name will mean under the search_path, or NULL. */
const Neighbor *
NeighborFind(const NamedRelation *table, const RangeVar *name)
{
	if (table->neighbors == NULL)
		return NULL;
	if (name->schemaname != NULL)
		return NeighborNamed(table, quote_qualified_identifier(name->schemaname, name->relname));
	foreach_oid(namespace, fetch_search_path(true))
	{
		const Neighbor *neighbor = NeighborNamed(table, NameQualify(namespace, name->relname));

		if (neighbor != NULL || OidIsValid(get_relname_relid(name->relname, namespace)))
			return neighbor;
	}
	return NULL;
}

/* Does another table give up this name of an index, before any index is built? */
bool
NeighborsFree(const NamedRelation *table, const char *name)
{
	return table->neighbors != NULL &&
		   StringMapGet(table->neighbors->freedNames, NameQualify(table->namespace, name)) != NULL;
}
