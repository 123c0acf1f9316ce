/*
 * pattern.h
 *		Reading text by a to_number or to_timestamp pattern.
 *
 * Those functions skip whatever does not fit, and guess what is missing.  So here a text is
 * accepted only if to_char, given the value that was read and the same pattern, prints an
 * equivalent text.
 */
#ifndef RECONCILE_PATTERN_H
#define RECONCILE_PATTERN_H

#include "datatype/timestamp.h"
#include "mb/pg_wchar.h"

#include "compat.h"
#include "types/sqltype.h"

extern bool PatternCanRead(SqlType type);
extern char *PatternKeywords(const char *format);
NORETURN extern void PatternRefuse(const char *format, const char *hint);
extern bool PatternIsBlank(pg_wchar code);
extern bool PatternIsCurrency(pg_wchar code);
extern pg_wchar PatternCodeAt(const char *p);

#endif /* RECONCILE_PATTERN_H */
