/*
 * rows.h
 *		Copying a table's rows into its shadow, and catching up with its log.
 */
#ifndef RECONCILE_ROWS_H
#define RECONCILE_ROWS_H

#include "online/mapping.h"

extern uint64 RowsCopy(const Mapping *mapping, int64 first, int64 end);
extern uint64 RowsCatchUp(const Mapping *mapping, bool indexed);
extern bool RowsBehindBy(const Mapping *mapping, int entries);

#endif /* RECONCILE_ROWS_H */
