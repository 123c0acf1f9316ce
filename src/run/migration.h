/*
 * migration.h
 *		The migration of one table: comparing, planning and running it.
 */
#ifndef RECONCILE_MIGRATION_H
#define RECONCILE_MIGRATION_H

#include "migrate/table/strategy.h"

/* One table to migrate, and what the last attempt made of it. */
typedef struct MigrationRequest
{
	const char *relation;
	Schema *requested;
	MigrationOptions options;
	bool standalone; /* the user has called for it, so it is not a part of a write */

	Migration *migration;
	List *batches; /* the plan's Batches, measured before it ran */
} MigrationRequest;

extern Comparison *MigrationCompare(const char *relation, Schema *requested,
									const MigrationOptions *options);
extern void MigrationPreview(MigrationRequest *request);
extern void MigrationCheckConsent(const MigrationPlan *plan, const char *task,
								  const MigrationOptions *options);
extern void MigrationNoticeUnmet(MigrationPlan *plan, const char *subject,
								 const Comparison *comparison);
extern MigrationPlan *MigrationPlanner(void *arg);
extern void MigrationApply(MigrationRequest *request);

#endif /* RECONCILE_MIGRATION_H */
