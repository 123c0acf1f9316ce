/*
 * job.h
 *		A Job: what the registry knows of one table's online rewrite.
 */
#ifndef RECONCILE_JOB_H
#define RECONCILE_JOB_H

#include "nodes/pg_list.h"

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
	JobPhase phase;
	char *fingerprint; /* of all that must stay as it was when the job began */
	char *layout;	   /* the statements that have made the shadow */
	List *indexes;	   /* the CREATE INDEX statements of the migrated table */
	List *remaining;   /* the statements that follow the swap */
	int64 nextPage;
	int64 pages; /* the table's size when its writes began to be logged */
	int64 rowsDone;
	int64 rowsTotal; /* an estimate */
} Job;

extern void JobLock(Oid relid);
extern void JobUnlock(Oid relid);
extern Job *JobRead(Oid relid);
extern void JobCreate(const Job *job);
extern void JobSave(const Job *job);
extern void JobNoteProblem(Oid relid, const char *problem);
extern void JobDelete(Oid relid);

#endif /* RECONCILE_JOB_H */
