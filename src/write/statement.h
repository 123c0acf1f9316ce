/*
 * statement.h
 *		The SQL that writes the rows.
 */
#ifndef RECONCILE_STATEMENT_H
#define RECONCILE_STATEMENT_H

#include "write/request.h"

extern WriteResult WriteRun(const Write *write, Tally *tally);
extern List *WriteKey(const Write *write);
extern int64 WriteDelete(const Write *write);

#endif /* RECONCILE_STATEMENT_H */
