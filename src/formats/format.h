/*
 * format.h
 *		The foreign schema formats.
 *
 * To add a format, define its Format in a file of its own, declare it here, and list it in
 * format.c, both in formats[] and in the names for messages.
 */
#ifndef RECONCILE_FORMAT_H
#define RECONCILE_FORMAT_H

#include "formats/walk.h"
#include "schema/schema.h"

/*
 * A foreign format.
 *
 * "recognizes" says whether a source that came without a format's name is in this one.
 *
 * "read" turns any JSON value into an unbound Schema, or raises an error.  It may change the
 * source tree.  See import.h for its helpers.
 *
 * "write" turns a bound Schema into JSON that "read" accepts, with the same number and order of
 * fields.  See export.h for its helpers.  It is NULL if the format is only imported.
 *
 * "convert" stands in for "read" where the source is a document already, and returns it as jsonb.
 *
 * "chooses" says that a source may hold several tables, of which "read" takes the walk's choice.
 */
typedef struct Format
{
	const char *name;
	bool (*recognizes)(Tree *source);
	Schema *(*read)(Walk *walk, Tree *source);
	Tree *(*write)(Walk *walk, const Schema *schema);
	Jsonb *(*convert)(Walk *walk, Tree *source);
	bool chooses;
} Format;

extern const Format AvroFormat;
extern const Format BigQueryFormat;
extern const Format BlueprintFormat;
extern const Format DbtFormat;
extern const Format DeltaFormat;
extern const Format DocumentFormat;
extern const Format FlowmanFormat;
extern const Format IcebergFormat;
extern const Format JsonSchemaFormat;
extern const Format PaimonFormat;
extern const Format SparkFormat;
extern const Format SqlFormat;

/* format.c */
extern const Format *FormatNamed(const char *name);
extern const Format *FormatForExport(const char *name);
extern const Format *FormatDetect(Tree *source);

/* source.c */
extern Tree *SourceParse(const char *text, const Format *format);

/* yaml.c */
extern Tree *YamlParse(const char *text);

/* spark.c */
extern bool SparkIsDeltaAction(Tree *source);

#endif /* RECONCILE_FORMAT_H */
