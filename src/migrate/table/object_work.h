/*
 * object_work.h
 *		Deciding which indexes and constraints to drop, build, rename and validate.
 */
#ifndef RECONCILE_OBJECT_WORK_H
#define RECONCILE_OBJECT_WORK_H

#include "migrate/table/alteration.h"

extern void ObjectsSucceed(const Alteration *alteration, ObjectWork *work, const TableObject *old);
extern void ObjectsAddBuild(Alteration *alteration, ObjectKind kind, const char *name,
							Definition *definition, const TableObject *replaces);
extern void ObjectsDecide(Alteration *alteration);

#endif /* RECONCILE_OBJECT_WORK_H */
