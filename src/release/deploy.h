/*
 * deploy.h
 *		Applying a blueprint: in the caller's transaction, or in several.
 */
#ifndef RECONCILE_DEPLOY_H
#define RECONCILE_DEPLOY_H

#include "release/item.h"

/* The arguments of a call. */
typedef struct ReleaseRequest
{
	Blueprint *blueprint;
	const char *policy;
	const char *strategy;
	MigrationOptions options;
	const char *expectedScript; /* or NULL */
} ReleaseRequest;

extern Release *DeployCreateRelease(const ReleaseRequest *request);
extern Release *DeployAtOnce(const ReleaseRequest *request);
extern void DeployWithCommits(const ReleaseRequest *request);

#endif /* RECONCILE_DEPLOY_H */
