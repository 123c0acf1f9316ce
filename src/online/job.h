/*
 * job.h
 *		A Job: what the registry knows of the online rewrite of one table or partition.
 */
#ifndef RECONCILE_JOB_H
#define RECONCILE_JOB_H

#include "nodes/pg_list.h"

/* The view online_migrations has the names of these. */
typedef enum JobPhase
{
	JOB_COPYING,
	JOB_INDEXING,
	JOB_CATCHING_UP,
	JOB_FINISHING /* the table has its new rows, and only "remaining" is left to do */
} JobPhase;

typedef struct Job
{
	Oid relid;
	Oid root; /* as in Mapping */
	JobPhase phase;
	char *fingerprint;
	int64 nextPage;
	int64 rowsDone;
	int64 rowsTotal; /* an estimate */
	int64 numbered;	 /* as in Progress; the jobs of one root share it */

	/* Lists of strings. */
	List *constants; /* see constants.c */
	List *undo;		 /* the statements that drop the groundwork */
	List *remaining; /* the statements that follow the swap */
} Job;

extern void JobLock(Oid relid);
extern void JobUnlock(Oid relid);
extern Job *JobRead(Oid relid);
extern List *JobsOf(Oid root);
extern List *JobsIn(JobPhase phase);
extern void JobSave(const Job *job);
extern void JobNoteProblem(Oid root, const char *problem);
extern void JobDelete(Oid relid);

#endif /* RECONCILE_JOB_H */
