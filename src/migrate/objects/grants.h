/*
 * grants.h
 *		The steps that change grants, or give them to a relation that is created again.
 */
#ifndef RECONCILE_GRANTS_H
#define RECONCILE_GRANTS_H

#include "compare/comparison.h"
#include "plan/plan.h"

extern void GrantsKeepOwner(Section section, Oid relid);
extern void GrantsKeep(Section section, Oid relid);
extern void GrantsKeepOnColumn(Section section, Oid relid, const StoredColumn *column);
extern void GrantsPlan(Section section, Target target, const GrantChanges *changes);
extern void AccessPlan(Section section, Target target, const AccessChanges *changes);

#endif /* RECONCILE_GRANTS_H */
