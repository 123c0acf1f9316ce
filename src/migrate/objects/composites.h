/*
 * composites.h
 *		The steps that create and alter the composite types of a table's columns.
 */
#ifndef RECONCILE_COMPOSITES_H
#define RECONCILE_COMPOSITES_H

#include "compare/comparison.h"
#include "migrate/subject.h"

extern List *CompositesStoredIn(const Subject *subject, Oid type);
extern void CompositesPlan(const Subject *subject, const Comparison *comparison, Section early,
						   Section late);

#endif /* RECONCILE_COMPOSITES_H */
