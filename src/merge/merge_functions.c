/*
 * merge_functions.c
 *		merge_schemas, merge_types, and the aggregates merge_schemas_agg and infer_schema.
 *
 * The documents are read but not bound, and no table is needed.  AT_PLACE adds to an error
 * which document it is about, and throws it again, so no subtransaction is needed.
 *
 * An aggregate's state is a MergeTally or an Inference in its memory context.  The final functions
 * are declared STRICT, so they are not called without a state.
 */
#include "postgres.h"

#include "merge/infer.h"
#include "merge/merge.h"
#include "merge/merge_all.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "schema/schema.h"
#include "server/call.h"
#include "server/errors.h"

PG_FUNCTION_INFO_V1(reconcile_merge_schemas);
PG_FUNCTION_INFO_V1(reconcile_merge_types);
PG_FUNCTION_INFO_V1(reconcile_merge_schemas_step);
PG_FUNCTION_INFO_V1(reconcile_merge_schemas_final);
PG_FUNCTION_INFO_V1(reconcile_infer_schema_step);
PG_FUNCTION_INFO_V1(reconcile_infer_schema_final);

static MergeOptions
OptionArguments(FunctionCallInfo fcinfo)
{
	return (MergeOptions){CallBool(fcinfo, 2, "allow_explicit_cast"),
						  CallBool(fcinfo, 3, "keep_wider")};
}

static Schema *
ReadSchema(Jsonb *document, const char *place)
{
	Schema *schema = NULL;

	AT_PLACE(place, NULL, schema = DocumentRead(document));
	return schema;
}

static DataType *
ReadType(Jsonb *document, const char *place)
{
	DataType *type = NULL;

	AT_PLACE(place, NULL, type = DocumentReadType(document));
	return type;
}

static Jsonb *
WriteMerged(const Schema *schema)
{
	Jsonb *document = NULL;

	AT_PLACE("the result", NULL, document = DocumentWriteWithinLimits(schema));
	return document;
}

Datum
reconcile_merge_schemas(PG_FUNCTION_ARGS)
{
	Jsonb *document = CallJsonb(fcinfo, 0, "base");
	Schema *base = ReadSchema(document, "base");
	Schema *incoming = ReadSchema(CallJsonb(fcinfo, 1, "incoming"), "incoming");
	Schema *merged = MergeSchemas(base, incoming, OptionArguments(fcinfo));

	PG_RETURN_JSONB_P(merged == base ? document : WriteMerged(merged));
}

Datum
reconcile_merge_types(PG_FUNCTION_ARGS)
{
	Jsonb *document = CallJsonb(fcinfo, 0, "base");
	DataType *base = ReadType(document, "base");
	DataType *incoming = ReadType(CallJsonb(fcinfo, 1, "incoming"), "incoming");
	DataType *merged = MergeTypes(base, incoming, OptionArguments(fcinfo));

	if (merged != base)
	{
		document = DocumentWriteType(merged);

		/* Read the result back only to check that it is within the limits of a document. */
		ReadType(document, "the result");
	}
	PG_RETURN_JSONB_P(document);
}

Datum
reconcile_merge_schemas_step(PG_FUNCTION_ARGS)
{
	MergeTally *tally = PG_ARGISNULL(0) ? NULL : (MergeTally *) PG_GETARG_POINTER(0);
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "merge_schemas_step called outside an aggregate");
	if (!PG_ARGISNULL(1))
	{
		if (tally == NULL)
			tally = MergeAllBegin(context);
		MergeAllAdd(tally, DocumentRead(PG_GETARG_JSONB_P(1)));
	}
	fcinfo->isnull = tally == NULL;
	return PointerGetDatum(tally);
}

Datum
reconcile_merge_schemas_final(PG_FUNCTION_ARGS)
{
	PG_RETURN_JSONB_P(WriteMerged(MergeAllSchema((MergeTally *) PG_GETARG_POINTER(0))));
}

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
