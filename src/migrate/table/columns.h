/*
 * columns.h
 *		Deciding what happens to each column, and where its new values come from.
 */
#ifndef RECONCILE_COLUMNS_H
#define RECONCILE_COLUMNS_H

#include "migrate/objects/forecast.h"
#include "migrate/table/alteration.h"

extern char *ColumnConvertDefault(const Alteration *alteration, const ColumnWork *work,
								  const char *sql);
extern char *ColumnValueSql(const ColumnWork *work,
							char *(*print)(const Conversion *, const char *) );
extern void ColumnsDecide(Alteration *alteration);
extern bool ColumnBecomesNotNull(const ColumnWork *work);
extern bool ColumnRestatesDefault(const ColumnWork *work);
extern void ColumnsDecideKeptDefaults(const Alteration *alteration);
extern List *ColumnsNewTypes(List *types, const Comparison *comparison);
extern FutureColumns *ColumnsFuture(const Alteration *alteration);

#endif /* RECONCILE_COLUMNS_H */
