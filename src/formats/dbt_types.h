/*
 * dbt_types.h
 *		The types that dbt's "data_type" names.
 */
#ifndef RECONCILE_DBT_TYPES_H
#define RECONCILE_DBT_TYPES_H

#include "formats/walk.h"

extern DataType *DbtReadType(Walk *walk, const char *text);

#endif /* RECONCILE_DBT_TYPES_H */
