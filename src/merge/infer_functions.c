/*
 * infer_functions.c
 *		The two forms of the aggregate infer_schema.
 *
 * The state is an Inference in the aggregate's memory context.  The final function is declared
 * STRICT, so it is not called without a state.
 */
#include "postgres.h"

#include "merge/infer.h"
#include "schema/document_write.h"
#include "schema/schema.h"
#include "server/call.h"

PG_FUNCTION_INFO_V1(reconcile_infer_schema_step);
PG_FUNCTION_INFO_V1(reconcile_infer_schema_final);

/* The transition function of both forms.  Only the form with source_column has a third argument. */
Datum
reconcile_infer_schema_step(PG_FUNCTION_ARGS)
{
	char *sourceColumn = PG_NARGS() > 2 ? CallText(fcinfo, 2, "source_column") : NULL;
	Inference *inference = PG_ARGISNULL(0) ? NULL : (Inference *) PG_GETARG_POINTER(0);
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "infer_schema_step called outside an aggregate");
	if (inference == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(context);

		inference = InferBegin(sourceColumn);
		MemoryContextSwitchTo(previous);
	}
	InferAdd(inference, sourceColumn, CallOptionalJsonb(fcinfo, 1));
	PG_RETURN_POINTER(inference);
}

Datum
reconcile_infer_schema_final(PG_FUNCTION_ARGS)
{
	Schema *schema = InferSchema((Inference *) PG_GETARG_POINTER(0));

	if (schema == NULL)
		PG_RETURN_NULL();
	PG_RETURN_JSONB_P(DocumentWriteWithinLimits(schema));
}
