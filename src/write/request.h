/*
 * request.h
 *		What a write is asked to do, and what its parts share while they do it.
 */
#ifndef RECONCILE_REQUEST_H
#define RECONCILE_REQUEST_H

#include "conform/conform_call.h"

typedef struct WriteRequest
{
	const char *target;
	const char *source; /* a relation's name, or a query */
	bool isQuery;
	OutputMode mode;
	Jsonb *partition; /* partition and requested may be NULL */
	Jsonb *requested;
	bool evolve;
	bool governs; /* set by build: the document is the target's contract */
	RowArguments arguments;
	const char *dateOrder; /* NULL leaves it to the document and the setting */
} WriteRequest;

typedef struct WriteResult
{
	int64 written;
	int64 deleted;
	int64 skipped;
} WriteResult;

/* What the parts of one write share. */
typedef struct Write
{
	const WriteRequest *request;
	const NamedRelation *target;
	Schema *table; /* the target's schema; NULL until the target is locked */
	DateOrderPolicy dateOrder;
	List *partition;	 /* PartitionValues */
	char *rows;			 /* a SELECT of the columns below and, when skipping, ROW_IS_GOOD */
	Query *query;		 /* the user's, for which those rows have a placeholder; or NULL */
	bool skips;			 /* "rows" has the column ROW_IS_GOOD */
	bool readsOnlyTable; /* the source is a plain table, read through no expression */
	bool disjoint;		 /* an overwrite may delete first, in a statement of its own */
	List *columns;		 /* names of the target's columns that the rows give */
	List *insertOnly;	 /* those among them that an update leaves alone */
	bool hasTriggers;	 /* the target or a child has some; set only for the mode UPDATE */
	bool fillsColumns;	 /* the source does not give every column of a new row */
} Write;

/* The name of a boolean column that is false for the rows that on_error => 'skip' leaves out. */
#define ROW_IS_GOOD "\"reconcile good\""

#endif /* RECONCILE_REQUEST_H */
