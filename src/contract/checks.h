/*
 * checks.h
 *		Running the "checks" of a table's document, all in one scan.
 */
#ifndef RECONCILE_CHECKS_H
#define RECONCILE_CHECKS_H

#include "compare/comparison.h"

extern void ChecksValidate(const NamedRelation *table, List *checks);
extern List *ChecksRun(const NamedRelation *table, List *checks, List **lines);

#endif /* RECONCILE_CHECKS_H */
