/*
 * explode_functions.c
 *		explode, field_names and assert_no_duplicates.
 *
 * These SQL functions read a document without binding it, so the types that it names need not
 * exist.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "schema/explode.h"
#include "schema/schema.h"
#include "server/call.h"

PG_FUNCTION_INFO_V1(reconcile_explode);
PG_FUNCTION_INFO_V1(reconcile_field_names);
PG_FUNCTION_INFO_V1(reconcile_assert_no_duplicates);

typedef void (*RowFiller)(ResultRow *row, const ExplodedField *entry, bool notNull);

/* The names along a path, outermost first, as a text array under construction. */
static ArrayBuildState *
CollectSteps(const PathStep *step)
{
	if (step == NULL)
		return NULL;
	return accumArrayResult(CollectSteps(step->parent), CStringGetTextDatum(step->name), false,
							TEXTOID, CurrentMemoryContext);
}

static void
FillDetails(ResultRow *row, const ExplodedField *entry, bool notNull)
{
	RowAdd(row, makeArrayResult(CollectSteps(&entry->step), CurrentMemoryContext), false);
	RowAddText(row, ExplodeTypeText(entry->field->type));
	RowAdd(row, BoolGetDatum(!notNull), false);
	RowAddJsonb(row, DocumentWriteField(entry->field));
}

static void
FillName(ResultRow *row, const ExplodedField *entry, bool notNull)
{
	RowAddText(row, ExplodePath(&entry->step));
}

/*
 * Return a row for each field at every level.  A row repeats its parents' names and its
 * children's definitions, so all rows together can be far larger than the document.  Each is
 * therefore built in a context that is reset once the tuplestore has copied it.
 */
static Datum
EmitFields(FunctionCallInfo fcinfo, RowFiller fill)
{
	Schema *schema = DocumentRead(CallJsonb(fcinfo, 0, "schema"));
	const bool *nextColumn = ExplodeNotNull(schema);
	MemoryContext rowContext =
		AllocSetContextCreate(CurrentMemoryContext, "exploded field", ALLOCSET_DEFAULT_SIZES);

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach_ptr(ExplodedField, entry, ExplodeFields(schema->fields))
	{
		MemoryContext previous = MemoryContextSwitchTo(rowContext);
		ResultRow row = {0};

		CHECK_FOR_INTERRUPTS();
		fill(&row, entry,
			 entry->step.parent == NULL ? *nextColumn++ : entry->field->nullable == NULLABLE_NO);
		RowEmit(fcinfo, &row);
		MemoryContextSwitchTo(previous);
		MemoryContextReset(rowContext);
	}
	MemoryContextDelete(rowContext);
	return (Datum) 0;
}

Datum
reconcile_explode(PG_FUNCTION_ARGS)
{
	return EmitFields(fcinfo, FillDetails);
}

Datum
reconcile_field_names(PG_FUNCTION_ARGS)
{
	return EmitFields(fcinfo, FillName);
}

Datum
reconcile_assert_no_duplicates(PG_FUNCTION_ARGS)
{
	Schema *schema = DocumentRead(CallJsonb(fcinfo, 0, "schema"));

	ExplodeRefuseDuplicates(ExplodeFields(schema->fields), schema->caseSensitive,
							CallText(fcinfo, 1, "context"));
	PG_RETURN_VOID();
}
