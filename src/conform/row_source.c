/*
 * row_source.c
 *		The relation or query that rows are read from.
 *
 * A user's query never becomes part of our SQL.  Its names are meant by the session's
 * search_path and ours by pg_catalog, and the server's print of it would not always
 * mean the same.  Our SQL has a placeholder with the same columns instead, which
 * QueryRunOver replaces by the analyzed query.
 *
 * A source's relations are locked when it is made, and stay locked.  The right to read them
 * is checked only when the SQL runs.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/row_source.h"
#include "convert/conversion.h"
#include "schema/catalog_columns.h"
#include "server/query.h"
#include "server/strings.h"
#include "types/collation.h"

/* Find the relation by the session's search_path, and lock it for reading. */
RowSource *
RowSourceOfRelation(const char *name)
{
	RowSource *source = palloc0(sizeof(RowSource));

	source->relation = RelationFind(name, AccessShareLock, false);
	source->sql = source->relation->sql;
	source->fields = CatalogColumns(source->relation->relid)->fields;
	if (get_rel_relkind(source->relation->relid) == RELKIND_COMPOSITE_TYPE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is a composite type, which has no rows", source->sql),
				errhint("Name a table, view or foreign table."));
	return source;
}

static RowSource *
RowSourceOfAnalyzed(Query *query, const char *text)
{
	RowSource *source = palloc0(sizeof(RowSource));
	List *columns = NIL;

	source->query = query;
	source->text = text;
	source->fields = CatalogQuerySchema(query)->fields;
	foreach_ptr(Field, field, source->fields)
		columns = lappend(
			columns,
			psprintf("%s%s AS %s", ConversionNullSql(field->type->sql, TypeSql(field->type)),
					 CollationClause(field->collationOid, field->type->sql), FieldSql(field)));
	source->sql =
		psprintf("(SELECT %s) %s", StringsJoin(columns, ", "), quote_identifier(QUERY_PLACEHOLDER));
	return source;
}

/* Analyze a user's query, which must be one SELECT that changes no data. */
RowSource *
RowSourceOfQuery(const char *query)
{
	return RowSourceOfAnalyzed(QueryAnalyzeUsers(query), query);
}

/*
 * Save the server's print of the query, for RowSourceAgain.  Call this before the
 * migration, while the analyzed query still agrees with the catalogs.
 */
void
RowSourceRemember(RowSource *source)
{
	if (source->query != NULL)
		source->printed = QueryPrint(copyObject(source->query));
}

/*
 * Make the source again, after a migration of a table that it may read.  If a * in the
 * query has come to stand for more columns, use the print that RowSourceRemember saved,
 * which spells out the original ones.
 */
RowSource *
RowSourceAgain(const RowSource *source)
{
	Query *query;

	if (source->query == NULL)
		return RowSourceOfRelation(source->sql);
	query = QueryAnalyzeUsers(source->text);
	if (ExecCleanTargetListLength(query->targetList) != list_length(source->fields))
		query = QueryAnalyze(source->printed);
	return RowSourceOfAnalyzed(query, source->text);
}

/*
 * Find the relation and column that a column of the source comes from.  Return false if the
 * source is a query that computes the column.
 */
bool
RowSourceOrigin(const RowSource *source, const Field *column, Oid *relid, const char **name)
{
	*relid = source->relation != NULL ? source->relation->relid : InvalidOid;
	*name = column->name;
	foreach_node(TargetEntry, entry, source->query != NULL ? source->query->targetList : NIL)
	{
		if (entry->resjunk || strcmp(entry->resname, column->name) != 0 || entry->resorigcol <= 0)
			continue;
		*relid = entry->resorigtbl;
		*name = get_attname(entry->resorigtbl, entry->resorigcol, false);
	}
	return OidIsValid(*relid);
}
