/*
 * comparison.h
 *		A migration policy applied to the Diff: the table as it should become.
 */
#ifndef RECONCILE_COMPARISON_H
#define RECONCILE_COMPARISON_H

#include "diff/field_diff.h"
#include "schema/expression.h"

/* A row of reconcile.diff. */
typedef struct Difference
{
	const char *object;
	const char *path;
	const char *change;
	Jsonb *actual;
	Jsonb *requested;
	bool required;
} Difference;

/* What gives a column its value when an INSERT does not. */
typedef enum ValueSource
{
	SOURCE_NONE,
	SOURCE_DEFAULT,
	SOURCE_SERIAL,
	SOURCE_IDENTITY,
	SOURCE_GENERATED
} ValueSource;

/* One for each column that is there before or after. */
typedef struct ColumnChange
{
	Field *actual;	  /* NULL if it is added */
	Field *requested; /* NULL if it is extra or unmanaged */
	Field *final;	  /* NULL if it is dropped; its expressions are printed ones */
	char *path;
	CastKind cast;			/* from the actual type to the final one */
	bool retyped;			/* its type or collation changes */
	bool unresolved;		/* RELAXED finds no type that holds both */
	bool computed;			/* its "using" or "from" runs */
	bool fillsNulls;		/* it runs only where the column is NULL */
	bool applied;			/* the column has been through it already */
	bool perhapsApplied;	/* or through the same under other names of columns */
	bool passedOver;		/* it would run, had it not been applied */
	bool needsCompute;		/* only its "compute" could give its values */
	bool expressionChanged; /* its default or generation expression */
	bool sequenceChanged;
	bool dropsUnvalidatedNotNull; /* it loses a NOT NULL that is NOT VALID */
} ColumnChange;

/* A change inside a composite type. */
typedef struct AttributeChange
{
	const DataType *composite;
	const FieldDiff *diff;
	const char *change; /* as in Difference */
} AttributeChange;

typedef struct Comparison
{
	const NamedRelation *table;
	Schema *actual; /* NULL if the table is missing */
	Schema *requested;
	bool strict;
	StringMap *unmanaged; /* the request's, folded unless it is case-sensitive */

	List *differences;
	bool required; /* is any of them? */

	/* What it takes to remove the required ones. */
	List *columns;	   /* ColumnChanges */
	Scope *before;	   /* the actual columns */
	Scope *after;	   /* the final ones */
	bool sameColumns;  /* none is dropped, renamed or retyped */
	List *newTypes;	   /* DataTypes, each after those that it holds */
	List *attributes;  /* AttributeChanges */
	List *objects;	   /* ObjectDiffs */
	List *keptObjects; /* the actual TableObjects that are in none of those */
	List *leftovers;   /* TableObjects from an interrupted online migration */
	bool repartitioned;
	bool redescribed;
} Comparison;

/* What an online migration calls the indexes and checks that it works with. */
#define TEMPORARY_PREFIX "reconcile_tmp_"

extern void CompareReport(Comparison *comparison, Difference difference);
extern bool CompareIsUnmanaged(const Comparison *comparison, const char *name);
extern Comparison *ComparisonCreate(const NamedRelation *table, Schema *requested);
extern char *CompareSummary(const Comparison *comparison);
extern void CompareReportField(Comparison *comparison, const FieldDiff *diff, const char *change,
							   bool required);
extern bool CompareDescription(const char *actual, const char *requested);
extern ValueSource FieldValueSource(const Field *field);

#endif /* RECONCILE_COMPARISON_H */
