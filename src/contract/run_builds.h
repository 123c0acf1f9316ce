/*
 * run_builds.h
 *		A build that commits each target, goes on after a failure, and may use workers.
 */
#ifndef RECONCILE_RUN_BUILDS_H
#define RECONCILE_RUN_BUILDS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

extern void RunBuilds(List *contracts, Jsonb *partition, bool allowDrop);

#endif /* RECONCILE_RUN_BUILDS_H */
