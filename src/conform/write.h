/*
 * write.h
 *		Conforming a source to a table, and writing it there.
 */
#ifndef RECONCILE_WRITE_H
#define RECONCILE_WRITE_H

#include "conform/call.h"

typedef struct WriteRequest
{
	const char *target;
	const char *source; /* a relation's name, or a query */
	bool isQuery;
	OutputMode mode;
	Jsonb *partition; /* these two may be NULL */
	Jsonb *requested;
	bool evolve;
	RowArguments arguments;
	const char *dateOrder; /* NULL leaves it to the document and the setting */
} WriteRequest;

typedef struct WriteResult
{
	int64 written;
	int64 deleted;
	int64 skipped;
} WriteResult;

/* One column of a partition, such as day = '2026-01-01'. */
typedef struct PartitionValue
{
	Field *column;
	char *sql;	 /* NULL for NULL, as is the next */
	Jsonb *json; /* the same for every spelling of the value */
} PartitionValue;

/* What the parts of one write share. */
typedef struct Write
{
	const WriteRequest *request;
	const NamedRelation *target;
	Schema *table;
	DateOrderPolicy dateOrder;
	List *partition; /* PartitionValues */
	char *rows;		 /* a SELECT of the columns below and, when skipping, ROW_IS_GOOD */
	bool skips;
	bool readsOnlyTable; /* reading it runs nothing that could look at the target */
	bool disjoint;		 /* nor could deleting from the target change it, or break a foreign key */
	List *columns;		 /* names of the target's columns that the rows give */
	List *insertOnly;	 /* those among them that an update leaves alone */
	bool hasTriggers;
	bool fillsColumns; /* the source does not give every column of a new row */
} Write;

#define ROW_IS_GOOD "\"reconcile good\""

/* write.c */
extern WriteResult WriteRows(const WriteRequest *request);

/* write_evolve.c */
extern void WriteGuardEvolved(Conversion *conversion, bool fromJson, bool inferred);
extern void WriteCreateOrEvolve(const WriteRequest *request, Schema *requested,
								const NamedRelation *target, List *needs);

/* write_target.c */
extern NamedRelation *WriteLockTarget(const WriteRequest *request);

/* write_partition.c */
extern List *WritePartition(const Schema *table, Jsonb *partition, DateOrderPolicy dateOrder);
extern Jsonb *WritePartitionJson(List *partition);
extern char *WritePartitionCondition(List *partition, const char *alias);

extern char *WriteTargetRows(const NamedRelation *target, List *partition);
extern bool WriteTargetHasRows(const NamedRelation *target, List *partition);

/* write_statement.c */
extern WriteResult WriteRun(const Write *write);

#endif /* RECONCILE_WRITE_H */
