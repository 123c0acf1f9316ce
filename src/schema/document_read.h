/*
 * document_read.h
 *		From a JSON document to an unbound Schema.
 */
#ifndef RECONCILE_DOCUMENT_READ_H
#define RECONCILE_DOCUMENT_READ_H

#include "utils/jsonb.h"

#include "schema/place.h"
#include "schema/schema.h"

/* The keys of "sequence", in the order of enum SequenceOption. */
#define SEQUENCE_KEYS "start", "increment", "min", "max", "cache", "cycle"
extern const char *const DocumentSequenceKeys[];

extern void DocumentReadSequenceOption(SequenceOptions *options, const Place *at);
extern void DocumentReadKey(Schema *schema, const Place *at);
extern Schema *DocumentReadAt(const Place *place, bool inBlueprint, bool withFields);
extern Schema *DocumentRead(Jsonb *document);
extern DataType *DocumentReadType(Jsonb *type);

#endif /* RECONCILE_DOCUMENT_READ_H */
