/*
 * pattern_number.h
 *		Reading a number by a to_number pattern.
 */
#ifndef RECONCILE_PATTERN_NUMBER_H
#define RECONCILE_PATTERN_NUMBER_H

#include "fmgr.h"

typedef struct NumberPattern NumberPattern;

extern bool NumberPatternRead(const NumberPattern *pattern, const char *string, Datum *number);
extern NumberPattern *NumberPatternCreate(const char *format);

#endif /* RECONCILE_PATTERN_NUMBER_H */
