/*
 * format.h
 *		The foreign schema formats.
 */
#ifndef RECONCILE_FORMAT_H
#define RECONCILE_FORMAT_H

#include "formats/walk.h"
#include "schema/schema.h"

typedef struct Format
{
	const char *name;
	bool (*recognizes)(Tree *source);
	Schema *(*read)(Walk *walk, Tree *source); /* gives an unbound tree */
	Tree *(*write)(Walk *walk, const Schema *schema);
} Format;

extern const Format AvroFormat;
extern const Format DeltaFormat;
extern const Format FlowmanFormat;
extern const Format IcebergFormat;
extern const Format JsonSchemaFormat;
extern const Format PaimonFormat;
extern const Format SparkFormat;

/* format.c */
extern const Format *FormatNamed(const char *name);
extern const Format *FormatDetect(Tree *source);

/* source.c */
extern Tree *SourceParse(const char *text);

/* spark.c */
extern bool SparkIsDeltaAction(Tree *source);

#endif /* RECONCILE_FORMAT_H */
