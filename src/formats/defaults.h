/*
 * defaults.h
 *		Defaults, from and to JSON values.
 *
 * Only constants are imported and exported.  In their JSON form, dates, times and intervals are
 * ISO 8601 strings, and bytea is a string in its hex form.  Each format converts between that
 * form and its own.
 */
#ifndef RECONCILE_DEFAULTS_H
#define RECONCILE_DEFAULTS_H

#include "formats/walk.h"
#include "schema/schema.h"

extern void DefaultImport(Walk *walk, Field *field, Tree *value);
extern void DefaultLose(Walk *walk);
extern void DefaultSpend(Walk *walk, const Tree *value);
extern Tree *DefaultExport(const Field *field);
extern Tree *DefaultExportAs(const Field *field, Oid written);
extern bool DefaultIsNull(const Field *field);
extern bool DefaultFits(const Field *field, Tree *value);
extern bool DefaultIsPlain(const DataType *type, const Tree *value);
extern Oid DefaultTypeOid(const DataType *type);
extern char *DefaultPrintTemporal(Oid oid, Datum value);

#endif /* RECONCILE_DEFAULTS_H */
