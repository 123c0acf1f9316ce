/*
 * reshape.h
 *		Converting a value that has fields: a composite, JSON, or an array of them.
 */
#ifndef RECONCILE_RESHAPE_H
#define RECONCILE_RESHAPE_H

#include "conform/policy.h"
#include "types/server_cast.h"

/* Where the work is, for when it fails. */
typedef struct Trace
{
	const char *path;
	Oid type;
	Datum value;
	bool isnull;
} Trace;

/* What all the nodes of one conversion share. */
typedef struct Reshaping
{
	const Conversion *conversion;
	RowPolicies policies;
	Trace *trace;
	bool pure;		/* it meets only types for which ValueTypeIsPure holds */
	bool usersCast; /* ValueCastIsUsers holds for one of its casts */
} Reshaping;

typedef struct Reshaper Reshaper;
typedef Datum (*ReshapeMethod)(Reshaper *node, Datum value, bool *isnull);

/* One node of the requested type, over a source of a known type. */
struct Reshaper
{
	ReshapeMethod method;
	Reshaping *shared;
	char *path;
	const DataType *wanted;
	bool toJson; /* the result is jsonb, not of the wanted type */
	Oid from;
	ValueCast *first; /* to jsonb, where the source has another shape */

	ValueCast *cast;  /* of a leaf, or of a map's keys */
	ServerCast *wrap; /* from its result to jsonb */
	bool keepsText;	  /* a leaf's JSON string is only checked */
	Reshaper *element;
	int16 elementLength; /* of the element's result, as is the next */
	bool elementByValue;
	struct StructReshaper *members;
};

/* reshape.c */
extern Reshaper *ReshaperCreate(const Conversion *conversion, Trace *trace);
extern Reshaper *ReshaperCompile(Reshaping *shared, const DataType *from, const Field *field,
								 const DataType *wanted, bool toJson, char *path);
extern Datum ReshaperApply(Reshaper *node, Datum value, bool *isnull);
extern bool ReshaperAccepts(const Reshaper *node, const JsonbValue *json, bool fits);

/* reshape_struct.c */
extern void ReshaperCompileStruct(Reshaper *node, const DataType *from);

#endif /* RECONCILE_RESHAPE_H */
