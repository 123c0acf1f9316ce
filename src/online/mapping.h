/*
 * mapping.h
 *		A Mapping: how the rows of one table or partition become those of its shadow.
 */
#ifndef RECONCILE_MAPPING_H
#define RECONCILE_MAPPING_H

#include "access/tupdesc.h"
#include "catalog/pg_sequence.h"
#include "nodes/parsenodes.h"
#include "nodes/pg_list.h"
#include "utils/queryenvironment.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "plan/step.h"

/* A column that a query fills, over the rows in the relation MAPPING_ROWS. */
typedef struct Backfill
{
	AttrNumber attnum;
	bool onlyNull;
	Query *query;
	List
		*checks; /* the RowChecks that are NOT VALID, and so hold only for the rows that it fills */
} Backfill;

#define MAPPING_ROWS "reconcile rows"

/* A condition that the new rows must satisfy. */
typedef struct RowCheck
{
	Expr *condition;
	int sqlstate;
	char *message;
} RowCheck;

/* A sequence that the migration creates.  Until it exists, its values are counted off. */
typedef struct Numbering
{
	Oid sequence;
	FormData_pg_sequence options;
} Numbering;

/* An index of the migrated table. */
typedef struct MappedIndex
{
	char *name;
	char *definition;
	IndexStmt *statement;
} MappedIndex;

typedef struct Mapping
{
	Oid relid;
	Oid root;	 /* the table that is migrated, which is this one or an ancestor */
	char *table; /* the root's SQL name */

	/* How a row is made, in this order.  The last three read a row with the columns "row". */
	List *values; /* each column's Expr over the old row; the n-th Param is the n-th Numbering */
	List *numberings;
	List *generated; /* TargetEntries */
	List *backfills;
	List *checks;
	TupleDesc row; /* it still has the columns that are dropped after the backfills */

	/* What the table is like afterwards. */
	TupleDesc columns;
	char persistence;
	List *options; /* DefElems */
	List *indexes; /* MappedIndexes, by name */

	List *uses;	  /* see uses.h */
	char *recipe; /* a text of what decides the rows and indexes, to compare two Mappings */

	/* The table before the migration. */
	int oldColumns;
	List *proven; /* OIDs of its valid constraints */
} Mapping;

NORETURN extern void MappingRefuse(const char *table, const char *problem);
extern Mapping *MappingFind(List *mappings, Oid relid);
extern Mapping *MappingCreate(Oid relid, Oid root);
extern bool MappingKeeps(const Mapping *mapping, AttrNumber attnum, bool widened);
extern List *MappingBeforeAlter(const Mapping *mapping, const Step *step);
extern void MappingAfterAlter(Mapping *mapping, List *conversions);
extern QueryEnvironment *MappingEnvironment(const Mapping *mapping, Tuplestorestate *rows,
											int count);
extern Backfill *MappingAnalyzeBackfill(Mapping *mapping, const Step *step);
extern List *MappingIndexesOf(Oid relid);
extern void MappingFinish(Mapping *mapping);

#endif /* RECONCILE_MAPPING_H */
