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
	Jsonb *partition; /* these two may be NULL */
	Jsonb *requested;
	bool evolve;
	bool governs; /* the request is the target's contract, not one of several ways to feed it */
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
	Schema *table;
	DateOrderPolicy dateOrder;
	List *partition; /* PartitionValues */
	char *rows;		 /* a SELECT of the columns below and, when skipping, ROW_IS_GOOD */
	Query *query;	 /* the user's, for which those rows have a placeholder; or NULL */
	bool skips;
	bool readsOnlyTable; /* reading it runs nothing that could look at the target */
	bool disjoint;		 /* nor could deleting from the target change it, or break a foreign key */
	List *columns;		 /* names of the target's columns that the rows give */
	List *insertOnly;	 /* those among them that an update leaves alone */
	bool hasTriggers;
	bool fillsColumns; /* the source does not give every column of a new row */
} Write;

#define ROW_IS_GOOD "\"reconcile good\""

#endif /* RECONCILE_REQUEST_H */
