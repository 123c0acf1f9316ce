/*
 * pattern.h
 *		Reading text by a to_number or to_timestamp pattern.
 *
 * Those functions skip whatever does not fit, and guess what is missing.  Here
 * a text fits only if to_char, by the same pattern, says the same of its value.
 */
#ifndef RECONCILE_PATTERN_H
#define RECONCILE_PATTERN_H

#include "datatype/timestamp.h"

#include "compat.h"

/* pattern.c */
extern char *PatternKeywords(const char *format);
NORETURN extern void PatternRefuse(const char *format, const char *hint);

/* pattern_number.c */
typedef struct NumberPattern NumberPattern;
extern NumberPattern *NumberPatternCreate(const char *format);
extern bool NumberPatternRead(const NumberPattern *pattern, const char *string, Datum *number);

/* pattern_time.c */
typedef struct TimePattern TimePattern;

typedef struct Moment
{
	Timestamp local;	 /* as it is written */
	TimestampTz instant; /* the same, if the text names no zone and none is assumed */
} Moment;

extern TimePattern *TimePatternCreate(const char *format);
extern bool TimePatternRead(const TimePattern *pattern, const char *string, bool assumeZone,
							Moment *moment);

#endif /* RECONCILE_PATTERN_H */
