/*
 * cells.h
 *		Summing up the values of one column of a feed: how many could be of which type.
 */
#ifndef RECONCILE_CELLS_H
#define RECONCILE_CELLS_H

#include "mb/pg_wchar.h"
#include "utils/jsonb.h"

#include "settings.h"

/* How many values are of some kind, and the first of them. */
typedef struct Sightings
{
	int64 count;
	const char *example;
} Sightings;

typedef struct Numbers
{
	Sightings seen;
	uint64 largest; /* the greatest whole part, without its sign */
	int whole;		/* the most digits before the mark, and after it */
	int scale;
	int writtenScale; /* the same, with trailing zeros */
	bool exponent;
} Numbers;

typedef struct Dates
{
	int64 count;
	int64 zoned; /* how many have a zone */
	bool clock;	 /* some have a time of day */
	int scale;	 /* the most digits in a fraction of a second */

	/* Of those that begin with day and month in some order. */
	Sightings onlyDayFirst;
	Sightings onlyMonthFirst;
	Sightings twoWays;
	Sightings shortYear;

	bool needsFormat; /* the server would read some by the session's DateStyle */
	List *dayFirst;	  /* the patterns of all, under either order */
	List *monthFirst;
	uint64 isoLengths[2][2]; /* a bit for each length that ISO texts had: by zone, and by T */
} Dates;

/* The bits of Cells.words. */
#define WORDS_TRUE_FALSE 0x03
#define WORDS_YES 0x04
#define WORDS_NO 0x08
#define WORDS_T_F 0x30
#define WORDS_Y_N 0xC0

typedef struct Cells
{
	int64 count;			/* of the values that are not NULL */
	int64 missing;			/* those that are blank, or a marker such as N/A */
	List *markers;			/* as they are spelled */
	Sightings plainMarkers; /* those that mean nothing else, even among strings */
	Sightings padded;
	int longest; /* in characters */

	/* A number is in one of these three.  The last two go by DecimalMark. */
	Numbers anyMark;
	Numbers oneMark[2];
	Numbers twoWays[2];		/* it has both readings, as 1.234 has */
	Sightings commaOrGroup; /* those with two readings that have a comma */
	Sightings codes;		/* those with only groups, as in an IP address or a phone number */
	bool negative;
	bool plus;
	bool bareExponent; /* as in 12E3, which may well be a code */
	pg_wchar currency;
	Sightings firstCurrency;
	Sightings otherCurrency;

	Dates dates;
	int64 times;
	int64 uuids;
	int64 booleans;
	int words; /* a bit for each word for true or false that occurs */

	int64 jsonScalars; /* numbers and booleans that were no strings */
	int64 jsonContainers;
} Cells;

extern Cells *CellsCreate(void);
extern void CellsSumNumbers(Numbers *sum, const Numbers *numbers);
extern void CellsAddText(Cells *cells, const char *string, int length);
extern void CellsAddJson(Cells *cells, const JsonbValue *value);

#endif /* RECONCILE_CELLS_H */
