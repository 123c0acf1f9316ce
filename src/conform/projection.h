/*
 * projection.h
 *		The Projection: the policies applied to the Diff, as the columns of a SELECT.
 */
#ifndef RECONCILE_PROJECTION_H
#define RECONCILE_PROJECTION_H

#include "access/tupdesc.h"

#include "conform/row_source.h"
#include "convert/supply.h"

/* In a late-binding view's document, this key of "metadata" holds a "using" as it was written. */
#define WRITTEN_USING "writtenUsing"

typedef struct OutputColumn
{
	Field *field;			/* its name, type and collation */
	const Field *requested; /* NULL for an extra column that is kept */
	Supply *supply;			/* NULL for an added column */
	Conversion *conversion; /* NULL for a kept extra column, and for an added one */
	char *filler;			/* SQL of an added column */
} OutputColumn;

typedef struct Projection
{
	const RowSource *source;
	RowPolicies policies;
	OnError onError;
	bool keepsShape; /* the document says "keepShape", as a late-binding view's does */
	List *columns;
	char *condition;  /* from SelectCondition; set before columns are picked */
	List *removed;	  /* names of the source's columns that nothing reads */
	List *warnings;	  /* each a list of two String nodes: a message and a hint */
	List *mismatches; /* while it is built: what the policies refuse */
} Projection;

extern void ProjectionWarn(List *warnings);
extern Projection *ProjectionBuild(const RowSource *source, const Schema *requested,
								   RowPolicies policies, OnError onError);
extern List *ProjectionFields(const Projection *projection);

#endif /* RECONCILE_PROJECTION_H */
