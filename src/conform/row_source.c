/*
 * row_source.c
 *		The relation or query that rows are read from.
 *
 * A user's query never becomes part of our SQL.  Its names are meant by the session's
 * search_path and ours by pg_catalog, and the server's print of it would not always
 * mean the same.  Our SQL has a placeholder with the same columns instead, which
 * QueryRunOver replaces by the analyzed query.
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

/* The relation stays locked for reading. */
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

RowSource *
RowSourceOfQuery(const char *query)
{
	return RowSourceOfAnalyzed(QueryAnalyzeUsers(query), query);
}

/* Call this before a migration that RowSourceAgain is to follow, while the query is still true. */
void
RowSourceRemember(RowSource *source)
{
	if (source->query != NULL)
		source->printed = QueryPrint(copyObject(source->query));
}

/*
 * The source after a migration of a table that it may read.  If a * in the query now
 * stands for more columns, the server's print of the old one is taken, which spells
 * them out.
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

/* The relation and column whose values a column of the source passes on; false if it computes them. */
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
