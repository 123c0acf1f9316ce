/*
 * document.h
 *		The Schema tree from and to a JSON document.
 */
#ifndef RECONCILE_DOCUMENT_H
#define RECONCILE_DOCUMENT_H

#include "schema/schema.h"

/* The keys of "sequence", in the order of enum SequenceOption. */
extern const char *const DocumentSequenceKeys[];

/* document_read.c */
extern Schema *DocumentRead(Jsonb *document);
extern DataType *DocumentReadType(Jsonb *type);

/* type_string.c */
extern DataType *TypeStringParse(const char *text, int depth, int *fieldCount);

/* document_write.c */
extern Jsonb *DocumentWrite(const Schema *schema);
extern Jsonb *DocumentWriteWithinLimits(const Schema *schema);
extern Jsonb *DocumentWriteField(const Field *field);
extern Jsonb *DocumentWriteType(const DataType *type);
extern Jsonb *DocumentWriteObject(const TableObject *object);

#endif /* RECONCILE_DOCUMENT_H */
