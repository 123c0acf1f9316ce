/*
 * capture.h
 *		The log of the rows that are written, and the trigger that keeps it.
 */
#ifndef RECONCILE_CAPTURE_H
#define RECONCILE_CAPTURE_H

#include "access/htup.h"
#include "utils/snapshot.h"

/*
 * The transaction xid has stored a row at this place of the table, or has updated or deleted the
 * one there.
 */
typedef struct LogEntry
{
	ItemPointerData place;
	bool stored;
	TransactionId xid;
} LogEntry;

/* The entries that have been taken out of a log. */
typedef struct LogEntries LogEntries;

extern void CaptureStart(Oid relid, char persistence);
extern HeapTuple CaptureTrigger(Oid relid);
extern void CaptureStop(Oid relid);
extern int CaptureCount(Oid relid, Snapshot snapshot, int limit);
extern LogEntries *CaptureTake(Oid relid, Snapshot snapshot);
extern void CaptureRewind(LogEntries *entries);
extern bool CaptureNext(LogEntries *entries, LogEntry *merged);
extern void CaptureRelease(LogEntries *entries);

#endif /* RECONCILE_CAPTURE_H */
