/*
 * dependents.h
 *		Finding the objects that depend on a relation which is dropped and created again.
 */
#ifndef RECONCILE_DEPENDENTS_H
#define RECONCILE_DEPENDENTS_H

#include "catalog/pg_depend.h"

#include "migrate/subject.h"

/* What stands in a change's way, and is rebuilt.  Start from a zeroed one. */
typedef struct Dependents
{
	List *objects; /* ObjectAddresses in the order to drop them; a view is its relation */
	List *seen;	   /* ObjectAddresses that have been visited */
} Dependents;

extern ObjectAddress *DependentObject(const FormData_pg_depend *dependent);
extern char *DependentDescribe(const ObjectAddress *address);
extern void DependentRefuse(const Subject *subject, const ObjectAddress *address,
							const char *problem);
extern bool DependentsSeen(Dependents *dependents, ObjectAddress *address);
extern bool DependentsAdd(const Subject *subject, Dependents *dependents, ObjectAddress *address);
extern void DependentRequireDroppable(const Subject *subject, const ObjectAddress *object);
extern void DependentsOfSubject(const Subject *subject, Dependents *dependents);
extern void DependentsRefuseReaders(const Subject *subject, const Field *column);
extern Oid DependentIndex(const FormData_pg_depend *dependent);

#endif /* RECONCILE_DEPENDENTS_H */
