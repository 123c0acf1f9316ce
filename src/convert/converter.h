/*
 * converter.h
 *		A conversion, compiled and ready for its values.
 */
#ifndef RECONCILE_CONVERTER_H
#define RECONCILE_CONVERTER_H

#include "nodes/primnodes.h"

#include "compat.h"
#include "convert/json_path.h"
#include "convert/quick.h"
#include "convert/reshape.h"
#include "convert/row_cache.h"
#include "convert/server_cast.h"

typedef struct Converter
{
	MemoryContext context; /* its own, which holds all of it */
	Jsonb *options;
	Conversion conversion;
	ServerCast *pick; /* takes the value out of a json column; or NULL */
	JsonSteps *steps; /* the same for jsonb, where it may be empty */
	ValueCast *cast;  /* exactly one of cast and reshaper is set */
	Reshaper *reshaper;

	/* The shortcut for common values, which needs no error handler. */
	Quick quick;
	bool quickText;	   /* the source is text that it may read */
	bool quickJson;	   /* the source is jsonb, whose scalars it may convert */
	bool quickNumbers; /* no "nullIf" could match a JSON number */
	int textBytes;	   /* a JSON string of up to so many bytes is the result; -1 if none is */

	/* For the cache of converted values. */
	RowCacheKey key;
	RowCacheEntry **slot;
	int16 resultLength;
	bool resultByValue;

	bool usersCast;	  /* it calls a cast function that is not built in */
	bool pure;		  /* all that it runs is built in, and holds no resource */
	bool domain;	  /* the target is a domain, so even NULL must be checked */
	bool looksUp;	  /* the target is a type such as regclass, or an array of one */
	bool spoiled;	  /* an error has left it unfit for another value */
	bool kept;		  /* it lasts as long as the connection */
	uint64 castsSeen; /* if kept: the castsVersion at which it was last known to be valid */

	/* The value at hand, which is replaced by its result. */
	Datum value;
	bool isnull;
	Trace trace;
	bool insideFunction; /* its error was raised inside a function that it called */
} Converter;

static inline bool
ConverterMeansNull(const Converter *converter, const char *string, int length)
{
	foreach_ptr(char, sentinel, converter->conversion.options.nullIf)
		if (strncmp(sentinel, string, length) == 0 && sentinel[length] == '\0')
			return true;
	return false;
}

/* Try the shortcut for text, which is not NULL.  If this returns false, call ConverterApply. */
static inline bool
ConverterReadQuickly(const Converter *converter, Datum value, Datum *result)
{
	const char *string = DatumGetPointer(value);
	int length;

	if (!converter->quickText || VARATT_IS_EXTERNAL(string) || VARATT_IS_COMPRESSED(string))
		return false;
	length = (int) VARSIZE_ANY_EXHDR(string);
	return converter->quick.read(&converter->quick, VARDATA_ANY(string), length, result) &&
		   !ConverterMeansNull(converter, VARDATA_ANY(string), length);
}

extern void ConverterInit(void);
extern Converter *ConverterFind(SqlType from, SqlType to, Jsonb *options, MemoryContext context);
extern Converter *ConverterOfPlain(SqlType from, SqlType to, MemoryContext context);
extern Converter *ConverterOfParsed(SqlType to, MemoryContext context);
extern void ConverterRelease(Converter *converter);
extern ErrorData *ConverterApply(Converter *converter, Datum value, bool isnull, bool catches);

#endif /* RECONCILE_CONVERTER_H */
