/*
 * plan.h
 *		The Plan: the statements that remove a table's required differences.
 *
 * Every statement is written for any search_path, and calls the columns by the
 * names that they have now.  Renames come last, so that what the server printed
 * before the plan, and what "using" says, still hold when they run.
 */
#ifndef RECONCILE_PLAN_H
#define RECONCILE_PLAN_H

#include "compat.h"
#include "migrate/compare.h"

typedef struct MigrationOptions
{
	MigrationPolicy policy;
	MigrationStrategy strategy;
	int lockTimeout;
	DateOrderPolicy dateOrder;
	bool allowLossy;
	bool allowDrop;
	bool allowRewrite;
	bool online;
	bool fedByWrite; /* a write follows, which runs each "compute" for the rows that it brings */
	bool exactOwner; /* being a superuser, or a member of the owner, is not enough */
	bool preview;	 /* the steps may be run by another role, so ownership is not checked */
} MigrationOptions;

typedef struct Step
{
	char *sql; /* one statement, or several that belong in one transaction */
	char *reason;
	LOCKMODE lock; /* the strongest that it takes on the relation that it changes */
	bool rewrite;
	bool scan;
	int64 bytes;
	bool destructive;
	bool transactional;

	Oid relid;		/* the table that it locks, if that exists */
	bool compound;	/* it has several statements */
	bool drops;		/* it needs allow_drop */
	bool readsRows; /* it is a query that must see every committed row */

	/* Of a grant by a third role.  A script says SET ROLE, which restricted mode would refuse. */
	Oid grantor;
	char *grant;
} Step;

typedef struct RelationLock
{
	Oid relid;
	LOCKMODE mode;
} RelationLock;

typedef struct MigrationPlan
{
	Comparison *comparison;
	const MigrationOptions *options;
	List *steps;
	List *neighbors;			   /* RelationLocks that the steps take on other relations */
	struct Alteration *alteration; /* NULL if the table is created or replaced */
	bool replaces;
	bool forgets;  /* an expression is applied, and the extension is too old to remember that */
	bool converts; /* a step's result may depend on DateStyle and TimeZone */

	/* While planning. */
	List *family;	  /* OIDs of the table and all that inherit from it */
	bool hasRows;	  /* does any of them store rows? */
	List *takenNames; /* names that the steps give to new objects */
} MigrationPlan;

/* plan.c */
extern MigrationOptions MigrationOptionsResolve(const Schema *requested, const char *policy,
												const char *strategy);
extern MigrationPlan *PlanBuild(Comparison *comparison, const MigrationOptions *options);
NORETURN extern void PlanRefuse(const MigrationPlan *plan, int sqlstate, const char *problem,
								const char *hint);
extern void PlanAnnounce(const MigrationPlan *plan);
extern char *PlanChooseName(MigrationPlan *plan, List *columns, const char *label);
extern char *PlanChooseNameFor(MigrationPlan *plan, const char *table, Oid namespace, List *columns,
							   const char *label);

/* step.c */
extern Step *PlanAdd(MigrationPlan *plan, const char *reason, const char *sql);
extern Step *PlanAddOn(MigrationPlan *plan, Oid relid, const char *reason, const char *sql);
extern Step *PlanAlter(MigrationPlan *plan, const char *reason, const char *commands);
extern Step *PlanAddOther(MigrationPlan *plan, const char *reason, const char *sql);
extern void PlanComment(MigrationPlan *plan, const char *object, const char *description);
extern void StepRemembers(MigrationPlan *plan, Step *step, const ColumnChange *change);
extern void PlanLock(MigrationPlan *plan, Oid relid, LOCKMODE mode);
extern void StepChecksForeignKey(MigrationPlan *plan, Step *step, Oid relid);
extern void PlanMerge(MigrationPlan *plan, int first);
extern void PlanMeasure(MigrationPlan *plan);
extern List *PlanDrops(const MigrationPlan *plan);
extern const char *StepLockName(const Step *step);

/* script.c */
extern char *PlanScript(const MigrationPlan *plan);

#endif /* RECONCILE_PLAN_H */
