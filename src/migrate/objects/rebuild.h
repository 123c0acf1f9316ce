/*
 * rebuild.h
 *		The steps that drop dependents, and create them again exactly.
 */
#ifndef RECONCILE_REBUILD_H
#define RECONCILE_REBUILD_H

#include "migrate/objects/forecast.h"

extern void RebuildTakeDownOne(const Subject *subject, Section section,
							   const ObjectAddress *address);
extern void RebuildTakeDown(const Subject *subject, Section section, List *objects);
extern char *RebuildViewClauses(Oid view);
extern void RebuildViewParts(Section section, Oid view, List *fields, List *lostIndexes);
extern void RebuildPutBackOne(const Subject *subject, Section section, Forecast *forecast,
							  const ObjectAddress *address);
extern void RebuildPutBack(const Subject *subject, Section section, List *objects,
						   const FutureColumns *columns);
extern Oid RebuildRelationOf(const ObjectAddress *address);

#endif /* RECONCILE_REBUILD_H */
