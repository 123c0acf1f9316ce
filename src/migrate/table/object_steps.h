/*
 * object_steps.h
 *		The steps that drop, build, validate and rename a table's indexes and constraints.
 */
#ifndef RECONCILE_OBJECT_STEPS_H
#define RECONCILE_OBJECT_STEPS_H

#include "migrate/table/alteration.h"

/* How much of an object's slow work its own step does. */
typedef enum ObjectMode
{
	OBJECT_BUILD_WHOLE,
	OBJECT_BUILD_UNPROVEN,		 /* NOT VALID; a later step validates it */
	OBJECT_BUILD_FROM_PARTITIONS /* the server only attaches the partitions' own */
} ObjectMode;

extern char *ObjectNeighborNote(const Definition *definition);
extern void ObjectPlanDrop(Section section, const TableObject *object, bool concurrently);
extern Step *ObjectIndexStep(StepKind kind, Target table, const char *reason,
							 const ObjectWork *work, const char *name);
extern Step *ObjectPlanConstraint(Section section, Target table, const char *reason,
								  const Definition *definition, const char *name, bool notValid);
extern void ObjectPlanRestore(const Alteration *alteration, Section section,
							  const ObjectWork *work);
extern void ObjectPlanBuild(const Alteration *alteration, Section section, const ObjectWork *work,
							ObjectMode mode);
extern void ObjectsPlanBuilds(const Alteration *alteration);
extern void ObjectPlanValidation(const Alteration *alteration, Phase phase, Oid relid,
								 const char *name, const Definition *definition);
extern void ObjectsPlanValidations(const Alteration *alteration);
extern void ObjectsPlanRenames(const Alteration *alteration, List *dependents);
extern void ObjectsPlanDescriptions(const Alteration *alteration);

#endif /* RECONCILE_OBJECT_STEPS_H */
