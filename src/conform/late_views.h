/*
 * late_views.h
 *		Finding the late-binding views that read a table, and what a change of it would do to them.
 */
#ifndef RECONCILE_LATE_VIEWS_H
#define RECONCILE_LATE_VIEWS_H

#include "nodes/parsenodes.h"

#include "server/relation.h"

/* A conforming call in the query of a view or materialized view. */
typedef struct LateView
{
	Oid view;
	char *source;
	RangeTblFunction *call;
} LateView;

/* A table before and after a plan. */
typedef struct TableChange
{
	const NamedRelation *table;
	const char *name; /* its SQL name before */
	List *before;	  /* Fields */
	List *after;
	bool goes; /* nothing has that name afterwards */
} TableChange;

extern List *LateViewsAll(void);
extern List *LateViewsReading(const NamedRelation *relation);
extern char *LateViewHarm(const LateView *view, const TableChange *change);

#endif /* RECONCILE_LATE_VIEWS_H */
