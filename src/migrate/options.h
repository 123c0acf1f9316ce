/*
 * options.h
 *		How a migration is asked to go about its work.
 */
#ifndef RECONCILE_OPTIONS_H
#define RECONCILE_OPTIONS_H

#include "convert/policy.h"

typedef struct MigrationOptions
{
	MigrationPolicy policy;
	MigrationStrategy strategy;
	DateOrderPolicy dateOrder;
	NumberStyle numbers;
	int lockTimeout; /* in milliseconds; zero is forever */
	bool allowLossy; /* a conversion may cut or round values */
	bool allowDrop;
	bool allowRewrite;
	bool online;
	bool copies;	 /* a table that must be rewritten is copied instead; see online/rewrite.c */
	bool fedByWrite; /* a write follows, which runs each "compute" for the rows that it brings */

	bool preview; /* the steps may be run by another role, so ownership is not checked */
} MigrationOptions;

extern MigrationOptions MigrationOptionsResolve(const Schema *requested, const char *policy,
												const char *strategy);
extern void MigrationOptionsOverride(MigrationOptions *options, const Policies *own,
									 const char *policy, const char *strategy);

#endif /* RECONCILE_OPTIONS_H */
