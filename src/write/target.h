/*
 * target.h
 *		Checking and locking a write's target.
 */
#ifndef RECONCILE_TARGET_H
#define RECONCILE_TARGET_H

#include "write/request.h"

extern NamedRelation *WriteLockTarget(const WriteRequest *request);

#endif /* RECONCILE_TARGET_H */
