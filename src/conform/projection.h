/*
 * projection.h
 *		The Projection: the policies applied to the Diff, as the columns of a SELECT.
 */
#ifndef RECONCILE_PROJECTION_H
#define RECONCILE_PROJECTION_H

#include "access/tupdesc.h"

#include "conform/policy.h"
#include "diff/diff.h"

typedef enum OnError
{
	ON_ERROR_FAIL,
	ON_ERROR_NULL,
	ON_ERROR_SKIP
} OnError;

/* In a late-binding view's document, the key of "metadata" that has a "using" as it was written. */
#define WRITTEN_USING "writtenUsing"

/* What rows are read from. */
typedef struct RowSource
{
	const NamedRelation *relation; /* NULL for a query */
	const char *sql;			   /* as after FROM */
	char *query;				   /* as the server prints it; NULL for a relation */
	List *fields;
} RowSource;

typedef struct OutputColumn
{
	Field *field;			/* its name, type and collation */
	const Field *requested; /* NULL for an extra column that is kept */
	Supply *supply;			/* NULL for an added column */
	Conversion *conversion; /* NULL for both of those */
	char *filler;			/* SQL of an added column */
} OutputColumn;

typedef struct Projection
{
	const RowSource *source;
	RowPolicies policies;
	OnError onError;
	bool keepsShape;
	List *columns;
	char *condition;  /* what a row must satisfy not to be skipped, or NULL */
	List *removed;	  /* names of the source's columns that nothing reads */
	List *warnings;	  /* each a list of two String nodes: a message and a hint */
	List *mismatches; /* while it is built: what the policies refuse */
} Projection;

/* projection.c */
extern RowSource *RowSourceOfRelation(const char *name);
extern RowSource *RowSourceOfQuery(const char *query);
extern RowSource *RowSourceAgain(const RowSource *source);
extern Projection *ProjectionBuild(const RowSource *source, const Schema *requested,
								   RowPolicies policies, OnError onError);
extern List *ProjectionFields(const Projection *projection);
extern void ProjectionMismatch(Projection *projection, const char *path, const char *problem);
extern OnError OnErrorParse(const char *text);
extern const char *OnErrorName(OnError onError);

/* projection_warn.c */
extern bool ProjectionRunsExpression(Projection *projection, const Scope *scope,
									 const FieldDiff *diff);
extern void ProjectionNoteNearNames(Projection *projection, List *diffs);
extern void ProjectionWarn(List *warnings);

/* projection_nested.c */
extern Verdict ProjectionDecideNested(Projection *projection, const FieldDiff *diff, bool forced);

/* projection_pick.c */
extern void ProjectionPick(Projection *projection, TupleDesc columns);

/* select.c */
extern char *SelectValue(const OutputColumn *column);
extern char *SelectList(const Projection *projection);
extern char *SelectCondition(const Projection *projection);
extern char *SelectSql(const Projection *projection);
extern char *SelectRejectsSql(const Projection *projection);
extern char *SelectColumnList(const Projection *projection);

#endif /* RECONCILE_PROJECTION_H */
