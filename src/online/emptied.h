/*
 * emptied.h
 *		Running the steps of a plan while the tables that it copies are empty.
 */
#ifndef RECONCILE_EMPTIED_H
#define RECONCILE_EMPTIED_H

#include "nodes/pg_list.h"

#include "plan/plan.h"

/* What the steps have shown, and what they leave to do once the tables have their rows. */
typedef struct Emptied
{
	List *mappings;
	List *keys;		 /* the doubtful ones; see keys.c */
	List *advances;	 /* Advances */
	List *refreshes; /* Steps */
} Emptied;

/* A postponed STEP_ADVANCE_SEQUENCE, with the OID and number that outlast later renames. */
typedef struct Advance
{
	const Step *step;
	Oid sequence;
	AttrNumber attnum;
} Advance;

extern void EmptiedInit(void);
extern List *EmptiedSteps(const MigrationPlan *plan);
extern Emptied EmptiedRun(const MigrationPlan *plan);
extern void EmptiedAdvanceSequences(const Emptied *emptied, const MigrationPlan *plan);

#endif /* RECONCILE_EMPTIED_H */
