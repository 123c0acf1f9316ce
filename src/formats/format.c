/*
 * format.c
 *		Finding a format by its name, or by the look of a source.
 *
 * Detection looks only at a few telling keys of the parsed source.  The format's reader checks
 * the rest.
 */
#include "postgres.h"

#include "formats/format.h"

#define EXPORTED_NAMES "spark, delta, paimon, iceberg, flowman, avro or json_schema"
#define FORMAT_NAMES                                                                  \
	"spark, delta, paimon, iceberg, flowman, avro, json_schema, bigquery, dbt, sql, " \
	"document or blueprint"

/*
 * The formats, in the order in which detection tries them.  The order matters: an Iceberg
 * schema would also pass for Spark's, and a Flowman relation with "properties" for a JSON
 * Schema.  Our own documents come last, since other formats have "fields" and "columns" too.
 * Delta is absent because Spark's reader recognizes and reads it too.
 */
static const Format *const formats[] = {&IcebergFormat,	  &PaimonFormat,  &AvroFormat,
										&SparkFormat,	  &FlowmanFormat, &JsonSchemaFormat,
										&BigQueryFormat,  &DbtFormat,	  &SqlFormat,
										&BlueprintFormat, &DocumentFormat};

/* Find a format by its name, in any case.  An unknown name is an error, whose hint has "names". */
static const Format *
Find(const char *name, const char *names)
{
	if (pg_strcasecmp(name, DeltaFormat.name) == 0)
		return &DeltaFormat;
	for (int i = 0; i < (int) lengthof(formats); i++)
		if (pg_strcasecmp(formats[i]->name, name) == 0)
			return formats[i];
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown schema format \"%s\"", name), errhint("Use %s.", names));
}

const Format *
FormatNamed(const char *name)
{
	return Find(name, FORMAT_NAMES);
}

const Format *
FormatForExport(const char *name)
{
	const Format *format = Find(name, EXPORTED_NAMES);

	if (format->write == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("schema format \"%s\" can only be imported", format->name),
				errhint("Use " EXPORTED_NAMES "."));
	return format;
}

/* Could the source be one of our own schema documents?  This only chooses the error message. */
static bool
LooksLikeDocument(Tree *source)
{
	if (source->kind == TREE_ARRAY)
		return source->members != NIL && TreeGet(linitial(source->members), "name") != NULL;
	return TreeGet(source, "fields") != NULL || TreeGet(source, "columns") != NULL;
}

/*
 * Bare fields in YAML are taken for a document.  But STRING in capitals is how BigQuery and Flowman
 * are written, and there INTEGER, FLOAT or TIMESTAMP are other types.
 */
static void
RefuseForeignFields(Tree *source)
{
	Tree *fields = source->kind == TREE_ARRAY ? source : TreeGet(source, "fields");

	foreach_ptr(Tree, field, fields != NULL ? fields->members : NIL)
		if (TreeHas(field, "type", "STRING"))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("the fields of the source could be those of several formats"),
					errhint("Pass format => 'bigquery', 'flowman' or 'document'."));
}

/* Return the first format that recognizes the source, or raise an error. */
const Format *
FormatDetect(Tree *source)
{
	for (int i = 0; i < (int) lengthof(formats); i++)
	{
		if (!formats[i]->recognizes(source))
			continue;
		if (formats[i] == &DocumentFormat)
			RefuseForeignFields(source);
		return formats[i];
	}
	if (LooksLikeDocument(source))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the source looks like a schema document, which needs no import"),
				errhint("Use it as it is. If these are Flowman's or BigQuery's fields, pass "
						"format => 'flowman' or 'bigquery'."));
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("could not detect the format of the source"),
			errhint("Name the format: " FORMAT_NAMES ". For JSON data, use infer_schema."));
}
