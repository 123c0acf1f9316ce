/*
 * rejects.h
 *		The rows that a load rejects, until they go to its table of rejects.
 */
#ifndef RECONCILE_REJECTS_H
#define RECONCILE_REJECTS_H

#include "convert/server_cast.h"
#include "schema/schema.h"
#include "server/spool.h"

typedef struct Rejects
{
	Spool *spool; /* its columns are those of reconcile.rejects, named part1 to part5 */
	int64 limit;  /* with more rows than this the load fails, so it need not go on */
	ServerCast *toJson;
	bool hasJson; /* the source has a column of type json */
} Rejects;

extern Rejects *RejectsCreate(List *sourceFields, int64 limit);
extern int64 RejectsCount(const Rejects *rejects);
extern void RejectsAdd(Rejects *rejects, Datum source, Datum problem);
extern void RejectsAddRefused(Rejects *rejects, Datum source, const ErrorData *error);

#endif /* RECONCILE_REJECTS_H */
