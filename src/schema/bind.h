/*
 * bind.h
 *		Resolving the types and collations that a document names.
 */
#ifndef RECONCILE_BIND_H
#define RECONCILE_BIND_H

#include "schema/schema.h"

extern Schema *BindDocument(Jsonb *document);
extern Schema *BindRequest(const char *relation, Jsonb *document);
extern void BindSchema(Schema *schema);
extern void BindType(DataType *type, const char *path);
extern void BindNullIf(List *fields, List *nullIf);

#endif /* RECONCILE_BIND_H */
