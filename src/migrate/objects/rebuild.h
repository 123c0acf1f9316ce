/*
 * rebuild.h
 *		The steps that drop dependents, and create them again exactly.
 */
#ifndef RECONCILE_REBUILD_H
#define RECONCILE_REBUILD_H

#include "migrate/objects/forecast.h"

extern void RebuildTakeDown(const Subject *subject, Section section, List *objects);
extern void RebuildViewParts(Section section, Oid view, List *fields);
extern void RebuildPutBack(const Subject *subject, Section section, List *objects,
						   const FutureColumns *columns);

#endif /* RECONCILE_REBUILD_H */
