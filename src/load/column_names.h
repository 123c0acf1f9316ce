/*
 * column_names.h
 *		Naming the new columns of a feed.
 */
#ifndef RECONCILE_COLUMN_NAMES_H
#define RECONCILE_COLUMN_NAMES_H

#include "schema/names.h"

extern char *ColumnNameOf(const Field *column, FieldIndex *feed, StringMap *taken);

#endif /* RECONCILE_COLUMN_NAMES_H */
