/*
 * fittings_document.h
 *		A table's Fittings, from and to the keys of its document.
 */
#ifndef RECONCILE_FITTINGS_DOCUMENT_H
#define RECONCILE_FITTINGS_DOCUMENT_H

#include "schema/place.h"
#include "schema/schema.h"
#include "server/json.h"

/* In the order of enum FittingKey. */
#define FITTING_KEYS                                                                              \
	"triggers", "rowPolicies", "rowSecurity", "grants", "options", "replicaIdentity", "unlogged", \
		"inherits"

extern void FittingsRead(Fittings *fittings, FittingKey key, const Place *at);
extern void FittingsWriteGrants(JsonBuilder *json, const char *name, List *grants);
extern char *FittingsOptionName(const DefElem *option);
extern void FittingsWrite(JsonBuilder *json, const Fittings *fittings);
extern const char *FittingsKeyName(FittingKey key);
extern Jsonb *FittingsValue(const Fittings *fittings, FittingKey key);
extern Jsonb *FittingsAttachmentValue(const Attachment *attachment);

#endif /* RECONCILE_FITTINGS_DOCUMENT_H */
