/*
 * export.h
 *		What the writers of all formats share.
 *
 * A writer gets a bound Schema without domains, in which every nullability is stated and the
 * ids are unique.  It writes what its format can hold.  It need not report what it leaves out,
 * because ExportSchema finds that.
 */
#ifndef RECONCILE_EXPORT_H
#define RECONCILE_EXPORT_H

#include "formats/format.h"

typedef Tree *(*TypeWriter)(Walk *walk, const DataType *type);
typedef Tree *(*FieldWriter)(Walk *walk, const Field *field);

/* Returns the nearest name that the format allows. */
typedef char *(*NameFitter)(const char *name);

extern char *ExportSchema(const Format *format, Jsonb *document);

extern void ExportFields(Walk *walk, Tree *owner, List *fields, FieldWriter write);
extern Tree *ExportMember(Walk *walk, const char *step, const DataType *type, TypeWriter write);
extern void ExportRenameFields(Tree *owner, NameFitter fit, bool caseSensitive);
extern bool ExportAsNull(const Field *field);
extern List *ExportMetadata(const Field *field);
extern int ExportId(Walk *walk, int id);
extern List *ExportKey(const Schema *schema);

/* losses.c */
extern void LossesNote(Walk *walk, const Schema *original, const Schema *exported);

#endif /* RECONCILE_EXPORT_H */
