/*
 * create.h
 *		The steps that create a table.
 */
#ifndef RECONCILE_CREATE_H
#define RECONCILE_CREATE_H

#include "migrate/table/alteration.h"

/* What CREATE TABLE says beside the columns.  A replaced table keeps these. */
typedef struct TableClauses
{
	bool unlogged;
	const char *partitionBy;
	TextSource partitionSource;
	const char *storage; /* SQL for USING, WITH and TABLESPACE, with a leading blank; or "" */
} TableClauses;

extern Alteration *CreateDecide(const Subject *subject, Schema *requested,
								const MigrationOptions *options);
extern bool CreateInherits(const Comparison *comparison);
extern void CreatePlan(Alteration *creation, const TableClauses *clauses);

#endif /* RECONCILE_CREATE_H */
