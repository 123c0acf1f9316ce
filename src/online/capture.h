/*
 * capture.h
 *		The log of the rows that are written, and the trigger that keeps it.
 */
#ifndef RECONCILE_CAPTURE_H
#define RECONCILE_CAPTURE_H

#include "access/htup.h"
#include "utils/snapshot.h"

/* The transaction xid has stored a row at this place of the table, or has updated or deleted the one there. */
typedef struct LogEntry
{
	ItemPointerData place;
	bool stored;
	TransactionId xid;
} LogEntry;

/* The most entries that are in memory at once. */
#define LOG_PORTION 50000

/* Gets some entries, in the order of their places. */
typedef void (*LogReader)(const LogEntry *entries, int count, void *arg);

extern void CaptureStart(Oid relid, char persistence);
extern HeapTuple CaptureTrigger(Oid relid);
extern void CaptureStop(Oid relid);
extern int CaptureCount(Oid relid, Snapshot snapshot, int limit);
extern void CaptureRead(Oid relid, Snapshot snapshot, bool consume, LogReader reader, void *arg);

#endif /* RECONCILE_CAPTURE_H */
