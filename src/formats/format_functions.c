/*
 * format_functions.c
 *		import_schema and export_schema.
 *
 * Neither function opens a table, and both allocate in the call's memory context.  Converting a
 * default starts a subtransaction, so both must stay PARALLEL UNSAFE.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "formats/export.h"
#include "formats/import.h"
#include "server/call.h"
#include "server/json.h"
#include "server/session.h"

PG_FUNCTION_INFO_V1(reconcile_import_schema);
PG_FUNCTION_INFO_V1(reconcile_import_schema_jsonb);
PG_FUNCTION_INFO_V1(reconcile_export_schema);

/*
 * Import a source in the named format, or in the detected one if formatName is NULL.  choice
 * names one of its tables, or is NULL.  keysSorted says that the source came as jsonb, which has
 * lost the order of its keys.
 *
 * The settings are pinned so that the document is the same in every session.  After an error,
 * the abort of the (sub)transaction restores them.
 */
static Jsonb *
Import(const char *text, const char *formatName, const char *choice, bool keysSorted)
{
	const Format *named = formatName != NULL ? FormatNamed(formatName) : NULL;
	Tree *source = SourceParse(text, named);
	const Format *format = named != NULL ? named : FormatDetect(source);
	Walk *walk = WalkMake(format->name);
	int level = SessionPinPrinting();
	Jsonb *document;

	if (choice != NULL && !format->chooses)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("format \"%s\" has no tables to choose from", format->name),
				errhint("Leave the name out."));
	walk->choice = choice;
	walk->keysSorted = keysSorted;
	if (format->convert != NULL)
		document = format->convert(walk, source);
	else
		document = ImportFinish(walk, format->read(walk, source));
	SessionUnpin(level);
	WalkReport(walk);
	return document;
}

/* This serves the overloads for text, with and without a name, and for json, which is text too. */
Datum
reconcile_import_schema(PG_FUNCTION_ARGS)
{
	char *choice = PG_NARGS() > 2 ? CallOptionalText(fcinfo, 2) : NULL;

	PG_RETURN_JSONB_P(
		Import(CallText(fcinfo, 0, "source"), CallOptionalText(fcinfo, 1), choice, false));
}

Datum
reconcile_import_schema_jsonb(PG_FUNCTION_ARGS)
{
	JsonbValue *source = JsonRoot(CallJsonb(fcinfo, 0, "source"));

	PG_RETURN_JSONB_P(
		Import(JsonText(source), CallOptionalText(fcinfo, 1), NULL, JsonIsObject(source)));
}

Datum
reconcile_export_schema(PG_FUNCTION_ARGS)
{
	Jsonb *document = CallJsonb(fcinfo, 0, "schema");
	const Format *format = FormatForExport(CallText(fcinfo, 1, "format"));

	PG_RETURN_TEXT_P(cstring_to_text(ExportSchema(format, document)));
}
