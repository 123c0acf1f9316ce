/*
 * call.c
 *		Unpacking the arguments of an SQL-callable function, and emitting its rows.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

#include "server/call.h"
#include "server/relation.h"

void
CallRequire(FunctionCallInfo fcinfo, int n, const char *name)
{
	if (PG_ARGISNULL(n))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be NULL", name),
				errhint("If a subquery gives it, check that the subquery finds a row."));
}

char *
CallText(FunctionCallInfo fcinfo, int n, const char *name)
{
	CallRequire(fcinfo, n, name);
	return CallOptionalText(fcinfo, n);
}

char *
CallOptionalText(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(n));
}

bool
CallBool(FunctionCallInfo fcinfo, int n, const char *name)
{
	CallRequire(fcinfo, n, name);
	return PG_GETARG_BOOL(n);
}

Jsonb *
CallJsonb(FunctionCallInfo fcinfo, int n, const char *name)
{
	CallRequire(fcinfo, n, name);
	return PG_GETARG_JSONB_P(n);
}

Jsonb *
CallOptionalJsonb(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? NULL : PG_GETARG_JSONB_P(n);
}

/* A relation's name as SQL, from the text or the regclass overload. */
char *
CallRelation(FunctionCallInfo fcinfo, int n, const char *name)
{
	Oid *types;
	int count;

	CallRequire(fcinfo, n, name);
	get_func_signature(fcinfo->flinfo->fn_oid, &types, &count);
	if (types[n] == REGCLASSOID)
		return RelationSql(PG_GETARG_OID(n));
	return CallOptionalText(fcinfo, n);
}

void
RowAdd(ResultRow *row, Datum value, bool isnull)
{
	Assert(row->count < MAX_ROW_COLUMNS);
	row->values[row->count] = value;
	row->nulls[row->count++] = isnull;
}

void
RowAddText(ResultRow *row, const char *value)
{
	RowAdd(row, value != NULL ? CStringGetTextDatum(value) : (Datum) 0, value == NULL);
}

void
RowAddJsonb(ResultRow *row, Jsonb *value)
{
	RowAdd(row, PointerGetDatum(value), value == NULL);
}

/* Add the row to the result that InitMaterializedSRF began. */
void
RowEmit(FunctionCallInfo fcinfo, ResultRow *row)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	Assert(row->count == result->setDesc->natts);
	tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
}
