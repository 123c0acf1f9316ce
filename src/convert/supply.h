/*
 * supply.h
 *		Where a requested field's value comes from, and the conversion that it needs.
 */
#ifndef RECONCILE_SUPPLY_H
#define RECONCILE_SUPPLY_H

#include "convert/conversion.h"
#include "convert/policy.h"
#include "schema/expression.h"

/* The value that a field gets from the source, before any conversion. */
typedef struct Supply
{
	const char *sql; /* binds tighter than "::" */
	Field *value;	 /* its type and collation */
	List *reads;	 /* the source's columns that it reads */
	List *jsonPath;	 /* steps inside the json column that are left to the conversion */
	List *paths; /* what it is known to take of JSON columns: each is a column's name and keys */
	bool isVolatile;
} Supply;

extern bool FieldIsComputed(const Field *requested);
extern Supply *SupplyOfColumn(Field *column);
extern Supply *SupplyComputed(const Scope *source, const Field *requested, const DataType *type);
extern Supply *SupplyIfPossible(const Scope *source, const Field *requested);
extern Conversion *SupplyConversion(const Supply *supply, const Field *requested,
									const DataType *type, char *path);
extern void SupplyDescend(Conversion *conversion, const Supply *supply, const Field *requested,
						  const RowPolicies *policies);

#endif /* RECONCILE_SUPPLY_H */
