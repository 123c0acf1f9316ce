/*
 * text_format.h
 *		One entry of a field's "format": a pattern, or the unit of an epoch.
 */
#ifndef RECONCILE_TEXT_FORMAT_H
#define RECONCILE_TEXT_FORMAT_H

#include "types/pattern_number.h"
#include "types/pattern_time.h"
#include "types/sqltype.h"

#define NANOS_PER_MICRO 1000

typedef struct TextFormat
{
	const char *text;
	Oid type;

	/* Exactly one of these is set. */
	int64 unit; /* of an epoch, in nanoseconds */
	NumberPattern *number;
	TimePattern *time;
} TextFormat;

typedef struct FormattedValue
{
	Datum number; /* a numeric; for a date or time, the other two are set instead */
	Moment moment;
	bool rounded; /* to the microsecond */
} FormattedValue;

extern int64 TextFormatEpochUnit(const char *text);
extern TextFormat *TextFormatCreate(const char *text, SqlType type);
extern bool TextFormatIsSpelled(const char *string);
extern bool TextFormatRead(const TextFormat *format, const char *string, FormattedValue *value);
extern bool TextFormatTry(const TextFormat *format, const char *string, FormattedValue *value);

#endif /* RECONCILE_TEXT_FORMAT_H */
