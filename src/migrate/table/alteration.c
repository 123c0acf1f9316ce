/*
 * alteration.c
 *		What all the parts of the table planner ask of an Alteration.
 *
 * The subject's family is locked for reading.  The Objects functions compare TableObjects
 * by address, so they take only those of this Alteration's own Comparison, and only for a
 * table that exists.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/partition.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "migrate/table/alteration.h"
#include "schema/applied.h"
#include "server/catalogs.h"
#include "server/json.h"

/*
 * Make an Alteration in which nothing is decided yet.  For a table that is to be created,
 * the comparison has no actual schema.
 */
Alteration *
AlterationCreate(const Subject *subject, const Comparison *comparison,
				 const MigrationOptions *options)
{
	Alteration *alteration = palloc0(sizeof(Alteration));

	alteration->subject = subject;
	alteration->comparison = comparison;
	alteration->options = options;
	if (subject->plan->shared)
	{
		alteration->coreBatch = subject->plan->coreBatch;
		alteration->renameBatch = subject->plan->renameBatch;
	}
	else if (options->online && comparison->actual != NULL)
	{
		alteration->coreBatch = PlanNewBatch(subject->plan);
		alteration->renameBatch = PlanNewBatch(subject->plan);
	}
	foreach_oid(member, subject->family)
		alteration->hasRows |= get_rel_relkind(member) == RELKIND_RELATION ||
							   get_rel_relkind(member) == RELKIND_MATVIEW;
	return alteration;
}

/*
 * Where the steps of a phase go.  In an online plan, those that change the columns share
 * one batch, and the renames another.  In a plain plan both numbers are OWN_BATCH.
 */
Section
AlterationSection(const Alteration *alteration, Phase phase)
{
	Section section = SubjectSection(alteration->subject, Max(phase, alteration->notBefore));

	if ((section.phase >= PHASE_TYPES || section.plan->coreFirst) &&
		section.phase <= PHASE_NEW_RULES)
		section.batch = alteration->coreBatch;
	else if (section.phase >= PHASE_RENAME_COLUMNS)
		section.batch = alteration->renameBatch;
	return section;
}

/* The compared table, as the target of a step. */
Target
ComparisonTarget(const Comparison *comparison)
{
	return comparison->actual != NULL
			   ? TargetOf(comparison->table->relid)
			   : TargetNamed(get_relkind_objtype(comparison->requested->relkind), InvalidOid,
							 comparison->table->sql);
}

Target
AlterationTarget(const Alteration *alteration)
{
	return ComparisonTarget(alteration->comparison);
}

/* Add an ALTER TABLE with one command. */
Step *
AlterationAlter(const Alteration *alteration, Phase phase, const char *reason, Command *command)
{
	return PlanAlter(AlterationSection(alteration, phase), AlterationTarget(alteration), reason,
					 command);
}

/* Note that a step reads the rows of its target.  A table without storage has none to read. */
void
AlterationScans(const Alteration *alteration, Step *step)
{
	if (alteration->hasRows)
		StepScans(step, step->target.relid);
}

/*
 * Add a step which records that the column's "using" or "from" has run.  It joins the batch
 * of the given step, which runs the expression, so that both commit or neither does.
 */
void
AlterationRemembers(const Alteration *alteration, const Step *step, const ColumnChange *change)
{
	Section section = {alteration->subject->plan, step->task, step->phase, step->batch};
	Target column = TargetPart(step->target, OBJECT_COLUMN, FieldCurrentName(change->final));

	if (AppliedCanBeKept())
		PlanAdd(section, STEP_MARK_APPLIED, column, NULL,
				JsonText(JsonRoot(AppliedExpression(change->requested))));
	else
		PlanNotice(
			section.plan, WARNING,
			psprintf(
				"the expression of column \"%s\" of %s cannot be remembered, and could run again",
				change->path, column.sql),
			"Run ALTER EXTENSION reconcile UPDATE first.");
}

/* Find a column's work by the name that it has before the renames; NULL if there is none. */
ColumnWork *
AlterationColumn(const Alteration *alteration, const char *currentName)
{
	foreach_ptr(ColumnWork, work, alteration->columns)
		if (strcmp(FieldCurrentName(work->change->actual != NULL ? work->change->actual
																 : work->change->final),
				   currentName) == 0)
			return work;
	return NULL;
}

/* Is the name neither requested, nor chosen earlier in the plan, nor in use in the schema? */
static bool
NameIsFree(const Alteration *alteration, Oid namespace, const char *name)
{
	const Comparison *comparison = alteration->comparison;

	foreach_ptr(TableObject, object, comparison->requested->objects)
		if (StringsSame(object->name, name))
			return false;
	if (StringMapGet(alteration->subject->plan->takenNames, NameQualify(namespace, name)) != NULL)
		return false;

	/* The names of a replaced table's own indexes are free once it is dropped. */
	if (alteration->subject->replaced)
		return !DiffNameIsHeld(comparison->table, name);
	return !OidIsValid(get_relname_relid(name, namespace)) &&
		   !ConstraintNameExists(name, namespace);
}

/*
 * Choose and reserve a name in the server's style, such as orders_day_idx.  The plan
 * chooses it, not the server, because later steps must refer to it.
 */
char *
AlterationChooseNameFor(const Alteration *alteration, const char *table, Oid namespace,
						List *columns, const char *label)
{
	char *joined = columns != NIL ? StringsJoin(columns, "_") : NULL;

	for (int attempt = 0;; attempt++)
	{
		char *name =
			makeObjectName(table, joined, attempt == 0 ? label : psprintf("%s%d", label, attempt));

		CHECK_FOR_INTERRUPTS();
		if (NameIsFree(alteration, namespace, name))
		{
			StringMapAdd(alteration->subject->plan->takenNames, NameQualify(namespace, name), name);
			return name;
		}
	}
}

/* The same, for an object of the altered table itself. */
char *
AlterationChooseName(const Alteration *alteration, List *columns, const char *label)
{
	const NamedRelation *table = alteration->comparison->table;

	return AlterationChooseNameFor(alteration, table->name, table->namespace, columns, label);
}

char *
ObjectDescription(ObjectKind kind, const char *name)
{
	return psprintf("%s %s", ObjectKindName(kind), name);
}

/*
 * Find the table's TableObject for an index or constraint that is given by its OID.  A
 * partition's or child's copy leads to the parent's object.  Return NULL for anything else.
 */
const TableObject *
ObjectsFind(const Alteration *alteration, Oid classId, Oid objectId)
{
	const Schema *actual = alteration->comparison->actual;

	CHECK_FOR_INTERRUPTS();

	foreach_ptr(TableObject, object,
				list_concat_copy(actual->objects, alteration->comparison->leftovers))
		if (objectId == (classId == ConstraintRelationId ? object->constraintOid
						 : classId == RelationRelationId ? object->indexOid
														 : InvalidOid))
			return object;

	if (classId == RelationRelationId && OidIsValid(IndexGetRelation(objectId, true)) &&
		get_rel_relispartition(objectId))
		return ObjectsFind(alteration, classId, get_partition_parent(objectId, true));
	if (classId == ConstraintRelationId)
	{
		Form_pg_constraint form = CatalogsConstraint(objectId);

		if (OidIsValid(form->conparentid))
			return ObjectsFind(alteration, classId, form->conparentid);
		foreach_ptr(TableObject, object, form->conislocal ? NIL : actual->objects)
			if (object->contype == form->contype &&
				strcmp(object->name, NameStr(form->conname)) == 0)
				return object;
	}
	return NULL;
}

/* Does the plan drop this index or constraint, or the parent's that it comes from? */
bool
ObjectsDropped(const Alteration *alteration, Oid classId, Oid objectId)
{
	const TableObject *object = ObjectsFind(alteration, classId, objectId);

	return (classId == ConstraintRelationId &&
			PlanDiscards(alteration->subject->plan, &(ObjectAddress){classId, objectId, 0})) ||
		   list_member_ptr(alteration->drops, object) ||
		   list_member_ptr(alteration->comparison->leftovers, object);
}

/* What is built in the place of an object that is dropped, or NULL. */
const ObjectWork *
ObjectsReplacement(const Alteration *alteration, const TableObject *object)
{
	foreach_ptr(ObjectWork, work, alteration->builds)
		if (work->replaces == object)
			return work;
	return NULL;
}

/* Does the plan drop this index or constraint before it changes the columns? */
bool
ObjectsDroppedFirst(const Alteration *alteration, Oid classId, Oid objectId)
{
	return ObjectsDropped(alteration, classId, objectId) &&
		   !list_member_ptr(alteration->outlasting, ObjectsFind(alteration, classId, objectId));
}
