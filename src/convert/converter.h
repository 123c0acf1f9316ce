/*
 * converter.h
 *		A conversion, compiled and ready for its values.
 */
#ifndef RECONCILE_CONVERTER_H
#define RECONCILE_CONVERTER_H

#include "nodes/primnodes.h"

#include "convert/reshape.h"
#include "convert/server_cast.h"

typedef struct Converter
{
	MemoryContext context; /* its own, which holds all of it */
	Jsonb *options;
	Conversion conversion;
	ServerCast *pick; /* takes the value out of a json column; or NULL */
	ValueCast *cast;  /* exactly one of cast and reshaper is set */
	Reshaper *reshaper;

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

extern void ConverterInit(void);
extern Converter *ConverterFind(const FuncExpr *call, MemoryContext context);
extern void ConverterRelease(Converter *converter);
extern ErrorData *ConverterApply(Converter *converter, Datum value, bool isnull, bool catches);

#endif /* RECONCILE_CONVERTER_H */
