/*
 * terms.h
 *		The keys of a document that only a contract acts on: "checks", "onError" and "enforce".
 */
#ifndef RECONCILE_TERMS_H
#define RECONCILE_TERMS_H

#include "schema/place.h"
#include "schema/schema.h"
#include "server/json.h"

#define TERM_KEYS "checks", "onError", "enforce"

extern void TermsRead(Terms *terms, const Place *at);
extern void TermsWrite(JsonBuilder *json, const Terms *terms);

#endif /* RECONCILE_TERMS_H */
