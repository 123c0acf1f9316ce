/*
 * reading.h
 *		The request by which a load reads its source.
 */
#ifndef RECONCILE_READING_H
#define RECONCILE_READING_H

#include "conform/row_source.h"
#include "write/request.h"

/* What a Reading needs to know of the table that is loaded.  Zeroed, there is none. */
typedef struct LoadTarget
{
	List *fields;
	List *keys; /* names of the columns that are in a primary or foreign key, or have a sequence */
	bool mayChange; /* the caller owns it */
} LoadTarget;

typedef struct Reading
{
	Jsonb *document;
	int64 rows; /* of the source */
	bool hasFields;
	bool meetsTarget; /* the source gives a column that the target has */
	LoadRules rules;  /* the caller sets the rejects and latestBy */
} Reading;

extern Reading ReadingOf(const RowSource *source, Jsonb *requested, const LoadTarget *target);

#endif /* RECONCILE_READING_H */
