/*
 * relative.h
 *		Taking one schema's name out of a blueprint, so that it fits any tenant.
 */
#ifndef RECONCILE_RELATIVE_H
#define RECONCILE_RELATIVE_H

#include "schema/blueprint.h"

extern bool RelativeEntry(Entry *entry, const char *schema);

#endif /* RECONCILE_RELATIVE_H */
