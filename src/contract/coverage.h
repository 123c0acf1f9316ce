/*
 * coverage.h
 *		Which objects a registered blueprint has a say in.
 */
#ifndef RECONCILE_COVERAGE_H
#define RECONCILE_COVERAGE_H

#include "release/item.h"

extern Jsonb *CoverageOf(const Release *release);
extern bool CoverageHas(Jsonb *coverage, const char *schema, const char *name);

#endif /* RECONCILE_COVERAGE_H */
