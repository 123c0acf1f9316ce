/*
 * schema_functions.c
 *		schema_of, schema_of_query, blueprint_of, cast_kind and mark_applied.
 *
 * These SQL functions run with the caller's rights, and resolve names under the caller's
 * search_path.  They only unpack their arguments: locks and privilege checks belong to the
 * functions that they call.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "schema/applied.h"
#include "schema/bind.h"
#include "schema/blueprint_of.h"
#include "schema/blueprint_write.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "schema/document_write.h"
#include "schema/schema.h"
#include "schema/type_string.h"
#include "server/call.h"
#include "server/errors.h"
#include "server/query.h"
#include "server/session.h"
#include "types/lattice.h"
#include "types/sqltype.h"

PG_FUNCTION_INFO_V1(reconcile_schema_of);
PG_FUNCTION_INFO_V1(reconcile_schema_of_query);
PG_FUNCTION_INFO_V1(reconcile_blueprint_of);
PG_FUNCTION_INFO_V1(reconcile_cast_kind);
PG_FUNCTION_INFO_V1(reconcile_mark_applied);

/* The schema as a function's result, printed so that it is the same in every session. */
static Datum
Document(const Schema *schema)
{
	int level = SessionPinPrinting();
	Jsonb *document = DocumentWrite(schema);

	SessionUnpin(level);
	PG_RETURN_JSONB_P(document);
}

Datum
reconcile_schema_of(PG_FUNCTION_ARGS)
{
	CallRequire(fcinfo, 0, "relation");
	return Document(CatalogSchema(PG_GETARG_OID(0)));
}

Datum
reconcile_schema_of_query(PG_FUNCTION_ARGS)
{
	return Document(CatalogQuerySchema(QueryAnalyzeUsers(CallText(fcinfo, 0, "query"))));
}

Datum
reconcile_blueprint_of(PG_FUNCTION_ARGS)
{
	PG_RETURN_JSONB_P(BlueprintWrite(BlueprintOf(CallTexts(fcinfo, 0, "schemas"), PG_ARGISNULL(0),
												 CallBool(fcinfo, 1, "relative"))));
}

static SqlType
TypeArgument(FunctionCallInfo fcinfo, int n, const char *name)
{
	char *text = CallText(fcinfo, n, name);
	int fieldCount = 0;
	DataType *type;

	AT_PLACE(psprintf("invalid type of \"%s\"", name), NULL,
			 type = TypeStringParse(text, 0, &fieldCount));
	BindType(type, name);
	return type->sql;
}

Datum
reconcile_cast_kind(PG_FUNCTION_ARGS)
{
	SqlType source = TypeArgument(fcinfo, 0, "source");
	SqlType target = TypeArgument(fcinfo, 1, "target");

	PG_RETURN_TEXT_P(cstring_to_text(CastKindName(CastClassify(source, target))));
}

Datum
reconcile_mark_applied(PG_FUNCTION_ARGS)
{
	CallRequire(fcinfo, 0, "relation");
	AppliedMark(PG_GETARG_OID(0), CallText(fcinfo, 1, "column_name"), CallOptionalJsonb(fcinfo, 2),
				CallBool(fcinfo, 3, "once"));
	PG_RETURN_VOID();
}
