/*
 * capture.h
 *		The trigger that logs the key of every row that is written.
 */
#ifndef RECONCILE_CAPTURE_H
#define RECONCILE_CAPTURE_H

#include "online/mapping.h"

extern void CaptureStart(const Mapping *mapping, Oid log);
extern HeapTuple CaptureTrigger(Oid relid);
extern void CaptureStop(Oid relid);

#endif /* RECONCILE_CAPTURE_H */
