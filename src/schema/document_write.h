/*
 * document_write.h
 *		From a Schema to a JSON document.
 */
#ifndef RECONCILE_DOCUMENT_WRITE_H
#define RECONCILE_DOCUMENT_WRITE_H

#include "schema/schema.h"
#include "server/json.h"

extern void DocumentWriteFields(JsonBuilder *json, List *fields);
extern void DocumentWriteSequenceOptions(JsonBuilder *json, const SequenceOptions *options);
extern void DocumentWritePolicy(JsonBuilder *json, Setting setting, int value);
extern void DocumentWriteParts(JsonBuilder *json, const Schema *schema);
extern Jsonb *DocumentWrite(const Schema *schema);
extern Jsonb *DocumentWriteWithinLimits(const Schema *schema);
extern Jsonb *DocumentWriteField(const Field *field);
extern Jsonb *DocumentWriteType(const DataType *type);
extern Jsonb *DocumentWriteObject(const TableObject *object);

#endif /* RECONCILE_DOCUMENT_WRITE_H */
