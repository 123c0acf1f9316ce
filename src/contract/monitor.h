/*
 * monitor.h
 *		Checking contracts, and recording and announcing what has changed.
 */
#ifndef RECONCILE_MONITOR_H
#define RECONCILE_MONITOR_H

#include "nodes/pg_list.h"

extern char *MonitorContracts(List *schemas, bool mayCommit);

#endif /* RECONCILE_MONITOR_H */
