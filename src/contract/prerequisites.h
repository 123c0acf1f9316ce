/*
 * prerequisites.h
 *		The order in which a build migrates the tables of different owners.
 */
#ifndef RECONCILE_PREREQUISITES_H
#define RECONCILE_PREREQUISITES_H

#include "nodes/pg_list.h"

extern List *PrerequisitesFirst(List *items);

#endif /* RECONCILE_PREREQUISITES_H */
