/*
 * document_write.h
 *		From a Schema to a JSON document.
 */
#ifndef RECONCILE_DOCUMENT_WRITE_H
#define RECONCILE_DOCUMENT_WRITE_H

#include "schema/schema.h"

extern Jsonb *DocumentWrite(const Schema *schema);
extern Jsonb *DocumentWriteWithinLimits(const Schema *schema);
extern Jsonb *DocumentWriteField(const Field *field);
extern Jsonb *DocumentWriteType(const DataType *type);
extern Jsonb *DocumentWriteObject(const TableObject *object);

#endif /* RECONCILE_DOCUMENT_WRITE_H */
