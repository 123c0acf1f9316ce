/*
 * comparison.h
 *		A migration policy applied to the Diff: the table as it should become.
 */
#ifndef RECONCILE_COMPARISON_H
#define RECONCILE_COMPARISON_H

#include "diff/field_diff.h"
#include "schema/expression.h"
#include "server/call.h"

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

/* What becomes of one column.  There is one for each that exists before or after. */
typedef struct ColumnChange
{
	Field *actual;	  /* NULL if it is added */
	Field *requested; /* NULL if it is extra or unmanaged */
	Field *final;	  /* NULL if it is dropped; its expressions are the server's prints */
	char *path;
	CastKind cast;				  /* from the actual type to the final one */
	bool retyped;				  /* its type or collation changes */
	bool unresolved;			  /* RELAXED finds no type that holds both */
	bool computed;				  /* its "using" or "from" runs */
	bool fillsNulls;			  /* that expression runs only where the column is NULL */
	bool applied;				  /* an earlier migration has run that expression */
	bool perhapsApplied;		  /* one ran that differs only in the names of columns */
	bool passedOver;			  /* the expression would run, had it not been applied */
	bool needsCompute;			  /* only its "compute" could give its values */
	bool expressionChanged;		  /* its value source, default or generation changes */
	bool sequenceChanged;		  /* the options of its sequence change */
	bool dropsUnvalidatedNotNull; /* it loses a NOT NULL that is NOT VALID */
} ColumnChange;

/* A change inside a composite type. */
typedef struct AttributeChange
{
	const DataType *composite;
	const FieldDiff *diff;
	const char *change; /* as in Difference */
} AttributeChange;

/* What becomes of a trigger or row policy that must change. */
typedef struct AttachmentChange
{
	const Attachment *actual; /* NULL if it is added */
	Attachment *final; /* NULL if it is dropped; its definition is printed, and its firing set */
	bool redefined;	   /* the actual one is dropped, or the final one is created, or both */
} AttachmentChange;

/* What it takes to get the requested grants. */
typedef struct GrantChanges
{
	List
		*revoked; /* Holdings with the rights to take away, and the options to take of the others */
	List *granted; /* Holdings */
} GrantChanges;

/* What it takes to give an object its requested description and grants. */
typedef struct AccessChanges
{
	bool redescribed;
	const char *description;
	GrantChanges grants;
} AccessChanges;

/* What becomes of a serial's or an identity's sequence, beside its options. */
typedef struct SequenceChange
{
	const ColumnChange *column;
	const char *name; /* its new name, or NULL */
	bool retyped;
	AccessChanges access;
} SequenceChange;

/* What it takes to get the requested Fittings. */
typedef struct FittingChanges
{
	Fittings actual;
	bool changes[NUM_FITTING_KEYS]; /* for rowSecurity, replicaIdentity and unlogged */
	List *attachments;				/* AttachmentChanges */
	GrantChanges grants;
	List *setOptions; /* DefElems, as are the next */
	List *resetOptions;
	List *lostParents; /* OIDs, as are the next */
	List *newParents;
} FittingChanges;

/* A partition that the document lists. */
typedef struct PartitionChange
{
	struct Comparison *own; /* of what it has of its own; it has no ColumnChanges */
	char *bound;			/* as printed */
	bool detaches;			/* it is attached with another bound */
	bool attaches;			/* it exists, but not with that bound */
} PartitionChange;

typedef struct Comparison
{
	const NamedRelation *table;
	Schema *actual; /* NULL if the table is missing */
	Schema *requested;
	bool strict;
	StringMap *unmanaged; /* the "unmanaged" names, folded unless case matters; or NULL */

	List *differences;
	bool required; /* is any of the differences required? */
	List *unmet;   /* a phrase for each stated type or NOT NULL that RELAXED leaves as it is */

	/* What it takes to remove the required ones. */
	List *columns;	   /* ColumnChanges */
	Scope *before;	   /* the actual columns */
	Scope *after;	   /* the final ones */
	List *fromParents; /* those of the final ones that have no ColumnChange, since a parent has */
	bool sameColumns;  /* none is dropped, renamed or retyped */
	List *newTypes;	   /* DataTypes, each after those that it holds */
	List *attributes;  /* AttributeChanges */
	List *objects;	   /* ObjectDiffs */
	List *redescribedObjects; /* ObjectDiffs */
	List *sequences;		  /* SequenceChanges */
	List *keptObjects;		  /* the actual TableObjects that need no change */
	List *leftovers;		  /* TableObjects from an interrupted online migration */
	bool repartitioned;		  /* the partition key must change */
	bool redescribed;		  /* the table's comment must change */
	FittingChanges fittings;
	List *partitions;	   /* PartitionChanges */
	List *extraPartitions; /* OIDs of those to drop */
} Comparison;

/* The prefix of the names that an online migration gives to unfinished objects. */
#define TEMPORARY_PREFIX "reconcile_tmp_"

extern void CompareReport(Comparison *comparison, Difference difference);
extern bool CompareIsUnmanaged(const Comparison *comparison, const char *name);
extern bool CompareIsUnmanagedPartition(const Comparison *comparison, Oid namespace,
										const char *name);
extern Comparison *ComparisonCreate(const NamedRelation *table, Schema *requested);
extern char *CompareSummary(const Comparison *comparison);
extern void CompareReportField(Comparison *comparison, const FieldDiff *diff, const char *change,
							   bool required);
extern bool DescriptionsSame(const char *actual, const char *requested);
extern ValueSource FieldValueSource(const Field *field);
extern void DifferenceAddColumns(ResultRow *row, const Difference *difference);

#endif /* RECONCILE_COMPARISON_H */
