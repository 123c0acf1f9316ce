/*
 * request.h
 *		What a write is asked to do, and what its parts share while they do it.
 */
#ifndef RECONCILE_REQUEST_H
#define RECONCILE_REQUEST_H

#include "conform/conform_call.h"
#include "write/tally.h"

/* What a load asks of its write, beyond the arguments of write(). */
typedef struct LoadRules
{
	Rejects *rejects;	  /* the rows that cannot be written go here */
	const char *latestBy; /* the column whose greatest value wins among rows of one key; or NULL */
	List *inferred;		  /* names of the requested fields whose type the user has not stated */
	List *profiled;		  /* names of the fields whose values have settled the decimal mark */
	bool markIsStated;	  /* the user has chosen the decimal mark */

	/*
	 * SQL over the source: what a row must also satisfy, and the ProblemParts if it does not; or
	 * NULL.
	 */
	const char *condition;
	const char *problem;
} LoadRules;

typedef struct WriteRequest
{
	const char *target;
	const char *source; /* a relation's name, or a query */
	bool isQuery;
	OutputMode mode;
	Jsonb *partition; /* partition and requested may be NULL */
	Jsonb *requested;
	Jsonb *filter; /* keys of the partition that filter the rows rather than refuse them; or NULL */
	bool evolve;
	bool governs; /* set by build: the document is the target's contract */
	RowArguments arguments;
	const Policies *policies; /* in place of the document's; or NULL */
	const LoadRules *load;	  /* NULL unless it is a load, which has a request and skips rows */
} WriteRequest;

typedef struct WriteResult
{
	int64 written;
	int64 deleted;
	int64 skipped;

	/* The rest is for a load. */
	bool ignored;  /* the target had rows, and the mode is IGNORE_IF_EXISTS */
	int64 seen;	   /* how many rows the source gave */
	List *changes; /* what was done to the target, as C strings */
	List *columns; /* the names of those that were written */
} WriteResult;

/* What the parts of one write share. */
typedef struct Write
{
	const WriteRequest *request;
	const NamedRelation *target;
	Schema *table; /* the target's schema; NULL until the target is locked */
	DateOrderPolicy dateOrder;
	List *partition;	/* PartitionValues */
	char *rows;			/* a SELECT of the columns below and, in a load, ROW_SOURCE */
	QueryInputs inputs; /* of that SELECT */
	List *columns;		/* names of the target's columns that the rows give */
	List *insertOnly;	/* those among them that an update leaves alone */
	const char *latest; /* the one among them that latestBy names */
	bool counts;		/* that SELECT counts its rows in the Tally, so it must run just once */
	bool hasTriggers;	/* the target or a child has some; set only for the mode UPDATE */
	bool fillsColumns;	/* the source does not give every column of a new row */
} Write;

/* The name of a column with the source's whole row. */
#define ROW_SOURCE "\"reconcile source\""

#endif /* RECONCILE_REQUEST_H */
