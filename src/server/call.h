/*
 * call.h
 *		Unpacking the arguments of an SQL-callable function, and emitting its rows.
 *
 * An accessor that takes the argument's name refuses NULL.
 */
#ifndef RECONCILE_CALL_H
#define RECONCILE_CALL_H

#include "fmgr.h"
#include "utils/jsonb.h"

#define MAX_ROW_COLUMNS 12

/* A row of a set-returning function; start from a zeroed one. */
typedef struct ResultRow
{
	int count;
	Datum values[MAX_ROW_COLUMNS];
	bool nulls[MAX_ROW_COLUMNS];
} ResultRow;

extern void CallRequire(FunctionCallInfo fcinfo, int n, const char *name);
extern char *CallText(FunctionCallInfo fcinfo, int n, const char *name);
extern char *CallOptionalText(FunctionCallInfo fcinfo, int n);
extern List *CallTexts(FunctionCallInfo fcinfo, int n, const char *name);
extern bool CallBool(FunctionCallInfo fcinfo, int n, const char *name);
extern Jsonb *CallJsonb(FunctionCallInfo fcinfo, int n, const char *name);
extern Jsonb *CallOptionalJsonb(FunctionCallInfo fcinfo, int n);
extern char *CallRelation(FunctionCallInfo fcinfo, int n, const char *name);
extern void RowAdd(ResultRow *row, Datum value, bool isnull);
extern void RowAddText(ResultRow *row, const char *value);
extern void RowAddJsonb(ResultRow *row, Jsonb *value);
extern void RowEmit(FunctionCallInfo fcinfo, ResultRow *row);
extern bool CallMayCommit(FunctionCallInfo fcinfo);

#endif /* RECONCILE_CALL_H */
