/*
 * subject.h
 *		The relation whose steps are being decided.
 */
#ifndef RECONCILE_SUBJECT_H
#define RECONCILE_SUBJECT_H

#include "compat.h"
#include "plan/plan.h"
#include "server/relation.h"

/* The table or view being planned for, with what every part of the planner needs to know. */
typedef struct Subject
{
	MigrationPlan *plan;
	const NamedRelation *relation;
	const char *task; /* completes "cannot ...", as in "migrate public.orders" */
	List *family;	  /* OIDs of the relation and all that inherit from it; NIL if it is missing */
	bool replaced;	  /* it is dropped, and created anew */
	bool preview;	  /* another role may run the steps, so ownership is not checked */
} Subject;

extern Subject *SubjectCreate(MigrationPlan *plan, const NamedRelation *relation, const char *verb);
extern List *SubjectChildren(const Subject *subject);
extern Section SubjectSection(const Subject *subject, Phase phase);
NORETURN extern void SubjectRefuse(const Subject *subject, int sqlstate, const char *problem,
								   const char *hint);

#endif /* RECONCILE_SUBJECT_H */
