/*
 * infer.h
 *		The narrowest schema that holds a series of JSON objects.
 */
#ifndef RECONCILE_INFER_H
#define RECONCILE_INFER_H

#include "schema/schema.h"
#include "server/strings.h"

typedef struct Inference Inference;

extern Inference *InferBegin(const char *sourceColumn);
extern void InferAdd(Inference *inference, const char *sourceColumn, Jsonb *value);
extern Schema *InferSchema(const Inference *inference);
extern bool InferMadeDocument(const Schema *schema);
extern char *InferNumberedName(const Field *field, int number);
extern char *InferFreeName(const char *key, StringMap *taken);

#endif /* RECONCILE_INFER_H */
