/*
 * forecast.h
 *		What becomes of a view, policy or trigger over a relation's new columns.
 */
#ifndef RECONCILE_FORECAST_H
#define RECONCILE_FORECAST_H

#include "migrate/subject.h"

/* The subject's columns as its dependents will find them. */
typedef struct FutureColumns
{
	List *fields;
	List *newTypes; /* OIDs of the new column types that may give other results */
	bool moves;		/* do columns that stay change their positions? */
	bool grows;		/* are columns added? */
} FutureColumns;

typedef struct Forecast Forecast;

extern Forecast *ForecastCreate(const Subject *subject, const FutureColumns *columns);
extern char *ForecastChanges(Query *query, List *fields, List *newTypes);
extern char *ForecastView(Forecast *forecast, Oid view, const char *select, List *fields);
extern char *ForecastCondition(Forecast *forecast, const char *description, const char *create);

#endif /* RECONCILE_FORECAST_H */
