/*
 * watch.h
 *		The watcher: event triggers that find the contracts which a DDL command touches.
 */
#ifndef RECONCILE_WATCH_H
#define RECONCILE_WATCH_H

#include "commands/event_trigger.h"

#include "contract/contract.h"

extern void WatchEvent(EventTriggerData *event);
extern void WatchSwitch(bool enable);
extern void WatchWarnIfOff(const Contract *contract);

#endif /* RECONCILE_WATCH_H */
