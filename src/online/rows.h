/*
 * rows.h
 *		Copying a table's rows into its shadow, and catching up with its log.
 */
#ifndef RECONCILE_ROWS_H
#define RECONCILE_ROWS_H

#include "online/writer.h"

NORETURN extern void RowsBlame(const Mapping *mapping, ErrorData *error,
							   const ItemPointerData *row);
extern int64 RowsCopy(Work *work, BlockNumber first, BlockNumber end);
extern void RowsCatchUp(Work *work);

#endif /* RECONCILE_ROWS_H */
