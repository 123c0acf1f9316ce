/*
 * row_source.h
 *		The relation or query that rows are read from.
 */
#ifndef RECONCILE_ROW_SOURCE_H
#define RECONCILE_ROW_SOURCE_H

#include "nodes/parsenodes.h"

#include "schema/schema.h"
#include "server/relation.h"

/* What rows are read from. */
typedef struct RowSource
{
	const NamedRelation *relation; /* NULL for a query */
	const char *sql;			   /* as after FROM */
	Query *query;				   /* NULL for a relation; "sql" has only a placeholder for it */
	const char *text;			   /* the query as the user wrote it; NULL for a relation */
	char *printed;				   /* set by RowSourceRemember */
	List *fields;
} RowSource;

extern RowSource *RowSourceOfRelation(const char *name);
extern RowSource *RowSourceOfQuery(const char *query);
extern void RowSourceRemember(RowSource *source);
extern RowSource *RowSourceAgain(const RowSource *source);
extern bool RowSourceOrigin(const RowSource *source, const Field *column, Oid *relid,
							const char **name);

#endif /* RECONCILE_ROW_SOURCE_H */
