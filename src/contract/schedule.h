/*
 * schedule.h
 *		The dependencies among a build's targets, and the order that follows.
 */
#ifndef RECONCILE_SCHEDULE_H
#define RECONCILE_SCHEDULE_H

#include "nodes/pg_list.h"

extern List *Schedule(List *items, bool tolerant);
extern void ScheduleApart(List *items);

#endif /* RECONCILE_SCHEDULE_H */
