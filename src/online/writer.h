/*
 * writer.h
 *		Converting rows of a table, and storing them in its shadow.
 */
#ifndef RECONCILE_WRITER_H
#define RECONCILE_WRITER_H

#include "access/htup.h"

#include "online/backdate.h"
#include "online/evaluator.h"
#include "online/places.h"

typedef struct Writer Writer;

/* A version of a row in the table, and the transactions that have stored and deleted it. */
typedef struct Version
{
	HeapTuple tuple;
	TransactionId xmin;
	TransactionId xmax; /* invalid if it is still there */
} Version;

/* What some work on one table's shadow has in common. */
typedef struct Work
{
	const Mapping *mapping;
	Snapshot snapshot;
	Backdating *backdating; /* NULL if the work is not to be backdated */
	Progress progress;
} Work;

extern Writer *WriterOpen(Work *work, Relation table, Places *places);
extern void WriterAdd(Writer *writer, Version version);
extern void WriterClose(Writer *writer);
extern void WriterDelete(const Work *work, Relation shadow, ItemPointer copy,
						 const ItemPointerData *source, TransactionId deleter);

#endif /* RECONCILE_WRITER_H */
