/*
 * guard.h
 *		The checks that a converted value is still the same value.
 */
#ifndef RECONCILE_GUARD_H
#define RECONCILE_GUARD_H

#include "fmgr.h"

#include "compat.h"
#include "types/sqltype.h"

/* The SQLSTATE of a value that would be cut or rounded, unlike one that does not convert. */
#define ERRCODE_VALUE_CHANGED ERRCODE_ERROR_IN_ASSIGNMENT

NORETURN extern void GuardRefuse(const char *before, const char *after);
extern bool GuardSameValue(Oid type, Datum a, Datum b);
extern bool GuardKeptKeys(const char *json, Datum jsonb);
extern bool GuardKeptTime(const char *string, Oid type, Datum value);
extern void GuardWholeDate(const char *string);
extern bool GuardWithinScale(const char *string, SqlType type);
extern bool GuardKeptDigits(const char *string, const char *printed);

#endif /* RECONCILE_GUARD_H */
