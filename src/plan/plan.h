/*
 * plan.h
 *		The Plan: the Steps for any number of objects, in the order in which they run.
 */
#ifndef RECONCILE_PLAN_H
#define RECONCILE_PLAN_H

#include "catalog/objectaddress.h"

#include "plan/step.h"
#include "server/strings.h"

typedef struct MigrationPlan
{
	List *steps;
	bool ordered;  /* PlanOrder has been called, so no step may be added */
	int lastBatch; /* the last batch number that was handed out */

	List *copied;		 /* OIDs of the tables that have a STEP_COPY */
	int groundworkBatch; /* of PHASE_GROUNDWORK */
	List *guarded;		 /* OIDs of the tables that no other migration may touch meanwhile */
	List *discarded;	 /* ObjectAddresses of what it drops for good, and so need not rebuild */
	List *droppedPartitions; /* OIDs, of every level */
	StringMap *takenNames;	 /* SQL names chosen for new objects, which the catalog lacks so far */
	List *notices;			 /* what the user is to be told, once the plan is shown or has run */

	/* Only the plan of a release has these.  See release/release.c. */
	bool shared;	 /* the release, not each table, takes down and puts back what is in the way */
	List *inTheWay;	 /* ObjectAddresses of that */
	List *rehearsed; /* ObjectAddresses of the dependents that the release knows what to do with */
	List *readLater; /* OIDs of the tables that a backfill reads */
	int coreBatch;	 /* in an online plan, all tables share these two batches */
	int renameBatch;
	bool coreFirst; /* the core renames or creates something, so no index can be built before it */
	bool namesObjects;	/* it is for several objects, so a message says which it is about */
	int rank;			/* given to new steps; within some phases, the lower ranks run first */
	const char *object; /* given to new steps: the object of the blueprint that they are for */

	/* How it runs. */
	bool commitsLabels; /* later steps use the new labels, so these must commit first */
	bool online;		/* each batch commits on its own */
	int lockTimeout;	/* in milliseconds; zero is forever */
	bool hidesSql;		/* it is a part of a write, so an error does not quote the statement */
	bool converts;		/* a step's result may depend on DateStyle and TimeZone */
} MigrationPlan;

/* Where in a plan the next steps go. */
typedef struct Section
{
	MigrationPlan *plan;
	const char *task; /* as in Step */
	Phase phase;
	int batch; /* or OWN_BATCH */
} Section;

/* Each step of the section is a batch of its own. */
#define OWN_BATCH 0

extern MigrationPlan *PlanCreate(bool online, int lockTimeout);
extern int PlanNewBatch(MigrationPlan *plan);
extern Step *PlanAddStep(Section section, Step *step);
extern Step *PlanAdd(Section section, StepKind kind, Target target, const char *reason,
					 const char *text);
extern Step *PlanAlter(Section section, Target target, const char *reason, Command *command);
extern void PlanComment(Section section, Target target, const char *description);
extern void PlanKeepComment(Section section, Target target, Oid oldClass, Oid oldObject);
extern void PlanDiscard(MigrationPlan *plan, Oid classId, Oid objectId);
extern bool PlanDiscards(const MigrationPlan *plan, const ObjectAddress *object);
extern void PlanOrder(MigrationPlan *plan);
extern void PlanNotice(MigrationPlan *plan, int level, const char *message, const char *hint);
extern void PlanAnnounce(const MigrationPlan *plan);
extern List *PlanDrops(const MigrationPlan *plan);
extern List *PlanLocksOf(const MigrationPlan *plan, List *steps);
extern List *PlanLocks(const MigrationPlan *plan, List *steps);

#endif /* RECONCILE_PLAN_H */
