/*
 * workers.h
 *		Running tasks side by side, in dynamic background workers.
 */
#ifndef RECONCILE_WORKERS_H
#define RECONCILE_WORKERS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

/* The work of a task.  It returns a result that is not NULL, or raises an error. */
typedef Jsonb *(*TaskFunction)(Jsonb *request);

typedef struct Task
{
	Jsonb *request;
	void *subject; /* for the caller's own use */
	Jsonb *result; /* when the task has ended, it has either this or an error */
	ErrorData *error;
} Task;

typedef struct Crew
{
	int size; /* how many tasks run at once; with 1, the caller does them all */
	TaskFunction function;
	const char *entryPoint;	  /* names the exported function that passes it to WorkersServe */
	Task *(*next)(void *arg); /* a task that can start now, or NULL */
	void (*finish)(Task *task, void *arg);
	void *arg;
	List *running; /* private to workers.c; start with NIL */
} Crew;

extern void WorkersRun(Crew *crew);
extern void WorkersServe(Datum argument, TaskFunction function);

#endif /* RECONCILE_WORKERS_H */
