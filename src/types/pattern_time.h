/*
 * pattern_time.h
 *		Reading a date or time by a to_timestamp pattern.
 */
#ifndef RECONCILE_PATTERN_TIME_H
#define RECONCILE_PATTERN_TIME_H

#include "datatype/timestamp.h"

typedef struct TimePattern TimePattern;

typedef struct Moment
{
	Timestamp local;	 /* as it is written */
	TimestampTz instant; /* the same, if the text names no zone and none is assumed */
} Moment;

extern TimePattern *TimePatternCreate(const char *format);
extern bool TimePatternRead(const TimePattern *pattern, const char *string, bool assumeZone,
							Moment *moment);

#endif /* RECONCILE_PATTERN_TIME_H */
