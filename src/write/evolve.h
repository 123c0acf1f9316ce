/*
 * evolve.h
 *		Creating a write's target, or evolving it to hold the source.
 */
#ifndef RECONCILE_EVOLVE_H
#define RECONCILE_EVOLVE_H

#include "write/request.h"

extern List *WriteCreateOrEvolve(const WriteRequest *request, Schema *requested,
								 const NamedRelation *target, List *needs);
extern void WriteGuardEvolved(Conversion *conversion, bool fromJson, bool inferred);

#endif /* RECONCILE_EVOLVE_H */
