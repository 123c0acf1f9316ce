/*
 * sqltype.h
 *		PostgreSQL types, from and to their names.
 */
#ifndef RECONCILE_SQLTYPE_H
#define RECONCILE_SQLTYPE_H

#include "catalog/pg_type.h"
#include "nodes/nodes.h"

/* A type with its modifier, such as the 10 of varchar(10).  A typmod of -1 means none. */
typedef struct SqlType
{
	Oid oid;
	int32 typmod;
} SqlType;

/* The type without a modifier. */
static inline SqlType
SqlTypeOf(Oid oid)
{
	return (SqlType){oid, -1};
}

static inline bool
SqlTypeSame(SqlType a, SqlType b)
{
	return a.oid == b.oid && a.typmod == b.typmod;
}

extern SqlType SqlTypeResolve(const char *name);
extern Oid SqlTypeOfSerial(const char *name);
extern const char *SqlTypeSerialName(Oid oid);
extern char *SqlTypeName(SqlType type);
extern char *SqlOperatorName(Oid operator);
extern char *SqlTypeEquality(SqlType type, const char *left, const char *right);
extern SqlType SqlTypeOfExpression(const Node *expression);
extern SqlType SqlTypeBase(SqlType type);
extern SqlType SqlTypeElement(SqlType type);
extern SqlType SqlTypeItem(SqlType type);
extern bool SqlTypeIsString(SqlType type);
extern bool SqlTypeIsInteger(SqlType type);
extern bool SqlTypeHasDate(SqlType type);
extern bool SqlTypeIsNumber(SqlType type);
extern bool SqlTypeIsJson(SqlType type);
extern int SqlTypeCharLength(SqlType type);
extern bool SqlTypeNumericDigits(SqlType type, int *precision, int *scale);
extern bool SqlTypeExactDigits(SqlType type, int *whole, int *scale);
extern char *SqlTypePrint(Oid type, Datum value);
extern bool SqlTypeIsPure(SqlType type);

#endif /* RECONCILE_SQLTYPE_H */
