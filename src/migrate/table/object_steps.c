/*
 * object_steps.c
 *		The steps that drop, build, validate and rename a table's indexes and constraints.
 *
 * A plain plan and an online plan use the same steps, in different sections.
 *
 * ObjectsDecide has named each object.  A Definition's SQL is printed from its parse tree,
 * so it can go into a statement as it is.
 */
#include "postgres.h"

#include "catalog/pg_rewrite.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "migrate/table/object_steps.h"
#include "migrate/table/partition_indexes.h"
#include "server/catalogs.h"

/*
 * The words that a step's reason gets for a foreign key to another table, which the step
 * locks too; "" for any other definition.
 */
char *
ObjectNeighborNote(const Definition *definition)
{
	return definition != NULL && definition->type == CONSTR_FOREIGN && !definition->referencesItself
			   ? psprintf(", which also locks %s", definition->referencedSql)
			   : "";
}

/* The table's index of this name, which the plan may be yet to build. */
static Target
IndexTarget(const Alteration *alteration, Oid index, const char *name)
{
	return TargetNamed(OBJECT_INDEX, index,
					   NameQualify(alteration->comparison->table->namespace, name));
}

/*
 * Drop an index or constraint.  With concurrently, the object must be a plain index, and
 * the section must give the step a batch of its own.
 */
void
ObjectPlanDrop(Section section, const TableObject *object, bool concurrently)
{
	char *reason = psprintf("drop %s", ObjectDescription(object->kind, object->name));
	Oid referenced = object->contype == CONSTRAINT_FOREIGN
						 ? CatalogsConstraint(object->constraintOid)->confrelid
						 : InvalidOid;
	Step *step;

	/* A release has dropped this foreign key already, before either of its tables changes. */
	if (OidIsValid(referenced) &&
		PlanDiscards(section.plan, CatalogsAddress(ConstraintRelationId, object->constraintOid)))
		return;
	if (object->kind == OBJECT_KIND_INDEX)
	{
		step = PlanAdd(section, concurrently ? STEP_DROP_CONCURRENTLY : STEP_DROP,
					   TargetOf(object->indexOid), reason, NULL);
		StepLocks(step, object->relid, step->lock);
		return;
	}
	Assert(!concurrently);
	if (OidIsValid(referenced) && referenced != object->relid)
		reason = psprintf("%s, which also locks %s", reason, RelationSql(referenced));
	step = PlanAlter(section, TargetOf(object->relid), reason,
					 CommandMake(COMMAND_DROP_CONSTRAINT, object->name, NULL));
	StepLocks(step, referenced, AccessExclusiveLock);
}

/*
 * Make a CREATE INDEX, for an index or for a key that will use it.  The caller adds the
 * step to the plan.
 */
Step *
ObjectIndexStep(StepKind kind, Target table, const char *reason, const ObjectWork *work,
				const char *name)
{
	Step *step = StepMake(kind, TargetPart(table, OBJECT_INDEX, name), reason, NIL);

	step->text = work->definition->indexSql;
	step->unique = work->definition->unique;
	return step;
}

/* ADD CONSTRAINT, on the table or on one of its partitions. */
Step *
ObjectPlanConstraint(Section section, Target table, const char *reason,
					 const Definition *definition, const char *name, bool notValid)
{
	bool foreign = definition->type == CONSTR_FOREIGN;
	Step *step =
		PlanAlter(section, table, reason,
				  CommandMake(foreign ? COMMAND_ADD_FOREIGN_KEY : COMMAND_ADD_CONSTRAINT, name,
							  psprintf("%s%s", definition->sql.data,
									   notValid && !definition->notEnforced ? " NOT VALID" : "")));

	/* An older server locks the partitions only to build the index. */
	step->alone = definition->type == CONSTR_UNIQUE && !UNIQUE_LOCKS_PARTITIONS;
	if (step->alone && get_rel_relkind(table.relid) == RELKIND_PARTITIONED_TABLE)
		StepLocks(step, table.relid, ShareLock);
	if (foreign && !notValid)
		StepSeesAllRows(step, table.relid);
	if (foreign && !definition->referencesItself)
	{
		Oid referenced = RelationFind(definition->referencedSql, NoLock, true)->relid;

		/*
		 * The runner locks before the server checks any privilege.  So ask for the lock
		 * only if the user may refer to the table; otherwise anyone could block any table.
		 */
		if (OidIsValid(referenced) &&
			pg_class_aclcheck(referenced, GetUserId(), ACL_REFERENCES) == ACLCHECK_OK)
			StepLocks(step, referenced, ShareRowExclusiveLock);
		if (!notValid)
			StepSeesAllRows(step, referenced);
	}
	return step;
}

/*
 * Give a new object what the one that it replaces had beside its definition: its comment,
 * its role as replica identity or clustering index, and the state of its partitions.
 */
void
ObjectPlanRestore(const Alteration *alteration, Section section, const ObjectWork *work)
{
	const TableObject *old = work->replaces;
	Target table = AlterationTarget(alteration);
	Target index = IndexTarget(alteration, InvalidOid, work->name);
	Target object = work->kind == OBJECT_KIND_INDEX
						? index
						: TargetPart(table, OBJECT_TABCONSTRAINT, work->name);

	if (old == NULL)
		return;
	if (old->kind == OBJECT_KIND_INDEX)
		PlanKeepComment(section, object, RelationRelationId, old->indexOid);
	else
		PlanKeepComment(section, object, ConstraintRelationId, old->constraintOid);
	if (!OidIsValid(old->indexOid) || !DefinitionHasIndex(work->definition))
		return;

	if (get_index_isreplident(old->indexOid) &&
		(alteration->subject->replaced ||
		 !alteration->comparison->fittings.changes[FITTING_REPLICA_IDENTITY]) &&
		DefinitionIdentifiesRows(work->definition))
		PlanAlter(section, table, "keep the replica identity",
				  CommandMake(COMMAND_REPLICA_INDEX, work->name, NULL));
	if (get_index_isclustered(old->indexOid) && work->definition->predicate == NULL)
		PlanAlter(section, table, "keep the clustering index",
				  CommandMake(COMMAND_CLUSTER_ON, work->name, NULL));
	if (!alteration->subject->replaced)
		PartitionIndexesPlan(section, old->indexOid, index.sql, work->definition);
}

/* Add the step that builds an index or constraint, and then those of ObjectPlanRestore. */
void
ObjectPlanBuild(const Alteration *alteration, Section section, const ObjectWork *work,
				ObjectMode mode)
{
	const Definition *definition = work->definition;
	char *reason = psprintf("add %s%s", ObjectDescription(work->kind, work->name),
							ObjectNeighborNote(definition));
	bool notValid = definition->notValid || mode == OBJECT_BUILD_UNPROVEN;
	Target table = AlterationTarget(alteration);
	Step *step;

	if (work->kind == OBJECT_KIND_INDEX)
		step = PlanAddStep(section,
						   ObjectIndexStep(STEP_CREATE_INDEX, table, reason, work, work->name));
	else
		step = ObjectPlanConstraint(section, table, reason, definition, work->name, notValid);
	if (!notValid && mode != OBJECT_BUILD_FROM_PARTITIONS)
		AlterationScans(alteration, step);
	ObjectPlanRestore(alteration, section, work);
}

/* Build all the table's new objects.  Foreign keys come last, since they may need an index. */
void
ObjectsPlanBuilds(const Alteration *alteration)
{
	foreach_ptr(ObjectWork, work, alteration->builds)
		ObjectPlanBuild(alteration,
						AlterationSection(
							alteration, work->definition->type != CONSTR_FOREIGN ? PHASE_INDEXES
										: work->definition->awaitsKey && alteration->options->online
											? PHASE_LATE_KEYS
											: PHASE_FOREIGN_KEYS),
						work, OBJECT_BUILD_WHOLE);
}

/*
 * Validate a constraint of the table, or of one of its partitions, in a batch of its own.
 * The definition may be NULL for a check.
 */
void
ObjectPlanValidation(const Alteration *alteration, Phase phase, Oid relid, const char *name,
					 const Definition *definition)
{
	Step *step =
		PlanAlter(SubjectSection(alteration->subject, phase), TargetOf(relid),
				  psprintf("validate constraint %s%s", name, ObjectNeighborNote(definition)),
				  CommandMake(COMMAND_VALIDATE_CONSTRAINT, name, NULL));
	Oid referenced;

	AlterationScans(alteration, step);
	if (definition == NULL || definition->type != CONSTR_FOREIGN)
		return;
	referenced = RelationFind(definition->referencedSql, NoLock, true)->relid;
	StepLocks(step, referenced, RowShareLock);
	StepSeesAllRows(step, relid);
	StepSeesAllRows(step, referenced);
}

/* Validate the existing NOT VALID constraints that must be valid.  Renames have run by then. */
void
ObjectsPlanValidations(const Alteration *alteration)
{
	foreach_ptr(ObjectDiff, diff, alteration->validations)
		ObjectPlanValidation(alteration, PHASE_VALIDATE, diff->actual->relid,
							 (diff->renamed ? diff->requested : diff->actual)->name,
							 diff->definition);
}

/*
 * A rule may name a constraint, in ON CONFLICT.  It is put back as it was printed, so the renames
 * wait for that, unless a new object needs one of the old names.
 */
static Phase
RenamePhase(const Alteration *alteration, List *dependents)
{
	foreach_ptr(ObjectDiff, diff, alteration->renames)
		foreach_ptr(ObjectWork, work, alteration->builds)
			if (strcmp(work->name, diff->actual->name) == 0)
				return PHASE_RENAME_OBJECTS;
	foreach_ptr(ObjectAddress, address, dependents)
		if (address->classId == RewriteRelationId)
			return PHASE_LATE_RENAMES;
	return PHASE_RENAME_OBJECTS;
}

static void
PlanRename(const Alteration *alteration, Phase phase, const TableObject *object, const char *from,
		   const char *to)
{
	char *reason = psprintf("rename %s to %s", ObjectDescription(object->kind, from), to);

	if (object->kind == OBJECT_KIND_INDEX)
		PlanAlter(AlterationSection(alteration, phase),
				  IndexTarget(alteration, object->indexOid, from), reason,
				  CommandMake(COMMAND_RENAME_TO, NULL, to));
	else
		AlterationAlter(alteration, phase, reason, CommandMake(COMMAND_RENAME_CONSTRAINT, from, to))
			->alone = object->contype != CONSTRAINT_CHECK;
}

/*
 * Rename indexes and constraints.  One whose name another is to get first takes a spare
 * name, so that objects can swap names.  The dependents are those that are rebuilt.
 */
void
ObjectsPlanRenames(const Alteration *alteration, List *dependents)
{
	Phase phase = RenamePhase(alteration, dependents);
	List *wanted = NIL;
	List *current = NIL;

	foreach_ptr(ObjectDiff, diff, alteration->renames)
		wanted = lappend(wanted, diff->requested->name);
	foreach_ptr(ObjectDiff, diff, alteration->renames)
	{
		char *name = diff->actual->name;

		if (StringsContain(wanted, name))
		{
			name = AlterationChooseName(alteration, NIL, "swap");
			PlanRename(alteration, phase, diff->actual, diff->actual->name, name);
		}
		current = lappend(current, name);
	}
	foreach_ptr(ObjectDiff, diff, alteration->renames)
		PlanRename(alteration, phase, diff->actual, list_nth(current, foreach_current_index(diff)),
				   diff->requested->name);
}

/* Set the descriptions of indexes and constraints, once all have their final names. */
void
ObjectsPlanDescriptions(const Alteration *alteration)
{
	foreach_ptr(ObjectDiff, diff, alteration->comparison->redescribedObjects)
	{
		const char *name =
			diff->actual == NULL || diff->renamed ? diff->requested->name : diff->actual->name;

		foreach_ptr(ObjectWork, work, alteration->builds)
			if (work->kind == diff->requested->kind &&
				(diff->actual != NULL
					 ? work->replaces == diff->actual
					 : strcmp(work->definition->key.data, diff->definition->key.data) == 0 &&
						   (name == NULL || StringsSame(name, work->name))))
				name = work->name;
		PlanComment(AlterationSection(alteration, PHASE_FINISH_TYPES),
					diff->requested->kind == OBJECT_KIND_INDEX
						? IndexTarget(alteration, InvalidOid, name)
						: TargetPart(AlterationTarget(alteration), OBJECT_TABCONSTRAINT, name),
					diff->requested->description);
	}
}
