/*
 * alter_table.h
 *		The one ALTER TABLE that changes the columns, so that the table is
 *		rewritten at most once.
 */
#ifndef RECONCILE_ALTER_TABLE_H
#define RECONCILE_ALTER_TABLE_H

#include "migrate/table/alteration.h"

extern void AlterTablePlan(const Alteration *alteration);

#endif /* RECONCILE_ALTER_TABLE_H */
