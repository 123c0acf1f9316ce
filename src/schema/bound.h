/*
 * bound.h
 *		Parsing and printing a partition's bound.
 */
#ifndef RECONCILE_BOUND_H
#define RECONCILE_BOUND_H

#include "schema/definition.h"

extern char *BoundSql(const Scope *scope, const Definition *key, const char *name,
					  const char *bound, TextSource source, char **comparable);
extern char *BoundConditionSql(Oid table, const char *bound);

#endif /* RECONCILE_BOUND_H */
