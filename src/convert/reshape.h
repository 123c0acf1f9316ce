/*
 * reshape.h
 *		Converting a value that has fields: a composite, JSON, or an array of them.
 */
#ifndef RECONCILE_RESHAPE_H
#define RECONCILE_RESHAPE_H

#include "convert/conversion.h"

/* The field and the value that are being converted, for the report if the conversion fails. */
typedef struct Trace
{
	const char *path;
	Oid type;
	Datum value;
	bool isnull;
} Trace;

typedef struct Reshaper Reshaper;

extern Datum ReshaperApply(Reshaper *node, Datum value, bool *isnull);
extern Reshaper *ReshaperCreate(const Conversion *conversion, Trace *trace);
extern bool ReshaperIsPure(const Reshaper *node);
extern bool ReshaperIsUsers(const Reshaper *node);

#endif /* RECONCILE_RESHAPE_H */
