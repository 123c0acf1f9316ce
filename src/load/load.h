/*
 * load.h
 *		Loading a feed: a write that infers its request, and keeps the rows that it rejects.
 */
#ifndef RECONCILE_LOAD_H
#define RECONCILE_LOAD_H

#include "write/request.h"

typedef struct LoadRequest
{
	const char *target;
	const char *source;
	OutputMode mode;
	Jsonb *requested; /* requested, partition and latestBy may be NULL */
	Jsonb *partition;
	const char *latestBy;
	double maxRejected;
} LoadRequest;

extern WriteResult LoadRows(const LoadRequest *load);

#endif /* RECONCILE_LOAD_H */
