/*
 * statement.h
 *		The SQL that writes the rows.
 */
#ifndef RECONCILE_STATEMENT_H
#define RECONCILE_STATEMENT_H

#include "write/request.h"

extern List *WriteKey(const Write *write);
extern int64 WriteDelete(const Write *write);
extern WriteResult WriteRun(const Write *write, Tally *tally);

#endif /* RECONCILE_STATEMENT_H */
