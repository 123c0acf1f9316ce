/*
 * profile.h
 *		Reading every row of a feed, to sum up its columns or JSON keys.
 */
#ifndef RECONCILE_PROFILE_H
#define RECONCILE_PROFILE_H

#include "conform/row_source.h"
#include "load/cells.h"

/* A column of the source, or a key of its JSON. */
typedef struct FeedColumn
{
	Field *field; /* its name and type */
	List *keys;	  /* the key's spellings, of which no object has two; NIL for a column */
	Cells *cells; /* NULL for a column that has a type already */
} FeedColumn;

typedef struct Profile
{
	int64 rows;
	List *columns;
	Field *json; /* the column whose keys those are, or NULL */
} Profile;

extern Profile *ProfileSource(const RowSource *source, bool unfolds, bool loose, List *requested);

#endif /* RECONCILE_PROFILE_H */
