/*
 * select.h
 *		Printing a Projection as SQL.
 */
#ifndef RECONCILE_SELECT_H
#define RECONCILE_SELECT_H

#include "conform/projection.h"

extern char *SelectValue(const OutputColumn *column);
extern char *SelectList(const Projection *projection);
extern char *SelectCondition(const Projection *projection);
extern char *SelectSql(const Projection *projection);
extern List *SelectProblems(const Projection *projection);
extern char *SelectRejectsSql(const Projection *projection);
extern char *SelectColumnList(const Projection *projection);

#endif /* RECONCILE_SELECT_H */
