/*
 * document_read.h
 *		From a JSON document to an unbound Schema.
 */
#ifndef RECONCILE_DOCUMENT_READ_H
#define RECONCILE_DOCUMENT_READ_H

#include "utils/jsonb.h"

#include "schema/schema.h"

/* The keys of "sequence", in the order of enum SequenceOption. */
extern const char *const DocumentSequenceKeys[];

extern Schema *DocumentRead(Jsonb *document);
extern DataType *DocumentReadType(Jsonb *type);

#endif /* RECONCILE_DOCUMENT_READ_H */
