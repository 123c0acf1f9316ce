/*
 * conform_call.h
 *		A call of one of the functions that return conformed rows.
 */
#ifndef RECONCILE_CONFORM_CALL_H
#define RECONCILE_CONFORM_CALL_H

#include "fmgr.h"

#include "conform/projection.h"

typedef enum CallKind
{
	CALL_CONFORM,
	CALL_READ,
	CALL_CONFORM_AS,
	CALL_CONFORM_TO_JSONB,
	CALL_REJECTS
} CallKind;

/* The arguments that follow "requested" in every function. */
typedef struct RowArguments
{
	char *policies[3]; /* column, type and char; each may be NULL */
	OnError onError;
} RowArguments;

typedef struct ConformCall
{
	CallKind kind;
	char *source;
	Jsonb *requested; /* NULL for conform_as, to request the row type */
	RowArguments arguments;
	Oid rowType; /* of conform_as */
	bool ofView; /* it is a call of view_rows */
	Oid owner;	 /* then, whose rights it reads with; InvalidOid for the current user's */
} ConformCall;

extern RowArguments RowArgumentsUnpack(FunctionCallInfo fcinfo, int first);
extern RowArguments RowArgumentsOfDocument(Jsonb *document, OnError onError);
extern ConformCall *ConformCallUnpack(FunctionCallInfo fcinfo, CallKind kind);
extern Projection *ConformCallProjectOver(const ConformCall *call, const RowSource *source);
extern Projection *ConformCallProject(const ConformCall *call);
extern char *ConformCallSql(const ConformCall *call, Projection *projection, TupleDesc columns);

#endif /* RECONCILE_CONFORM_CALL_H */
