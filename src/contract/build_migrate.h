/*
 * build_migrate.h
 *		The first half of a build: migrating every relation to its contract.
 */
#ifndef RECONCILE_BUILD_MIGRATE_H
#define RECONCILE_BUILD_MIGRATE_H

#include "contract/contract.h"

extern void BuildMigrate(List *items);
extern bool BuildCanPlan(Contract *draft);

#endif /* RECONCILE_BUILD_MIGRATE_H */
