/*
 * call.c
 *		Unpacking the arguments of an SQL-callable function, and emitting its rows.
 *
 * Functions that use these helpers need not be STRICT: a NULL argument either gives an error
 * that names it, or stands for "not given".  Results are allocated in the current memory
 * context, and a jsonb may point into the argument itself.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

#include "server/call.h"
#include "server/relation.h"

/* Raise an error if argument n is NULL.  name is the argument's name in SQL. */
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

/* The elements of a text array, as C strings; NIL if it is NULL. */
List *
CallTexts(FunctionCallInfo fcinfo, int n, const char *name)
{
	List *texts = NIL;
	Datum *values;
	bool *nulls;
	int count = 0;

	if (!PG_ARGISNULL(n))
		deconstruct_array(PG_GETARG_ARRAYTYPE_P(n), TEXTOID, -1, false, TYPALIGN_INT, &values,
						  &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("argument \"%s\" must not contain NULL", name),
					errhint("Take the NULL out of the array."));
		texts = lappend(texts, TextDatumGetCString(values[i]));
	}
	return texts;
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

/*
 * A relation's name as SQL, for a C function that serves both a text and a regclass overload.
 * Text is returned as the user wrote it, so it must go through RelationFind before it reaches a
 * statement.
 */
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

/* Add a text column.  Here and in RowAddJsonb, a NULL pointer adds SQL NULL. */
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

/* May this procedure commit?  It may not inside a transaction block or a function. */
bool
CallMayCommit(FunctionCallInfo fcinfo)
{
	return fcinfo->context != NULL && IsA(fcinfo->context, CallContext) &&
		   !castNode(CallContext, fcinfo->context)->atomic;
}
