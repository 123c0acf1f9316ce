/*
 * partition_steps.c
 *		The steps that create, attach and drop partitions.
 *
 * Partitions go, or get their new bounds, before the table's columns change, so that no row is
 * converted in vain.  New ones come afterwards, and so have the new columns.  No step moves rows:
 * the server refuses a bound that a partition's rows do not fit.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/dependents.h"
#include "migrate/table/partition_steps.h"
#include "server/catalogs.h"

/*
 * A partition takes part in the foreign keys from and to its table, which locks their other ends.
 */
static void
LockNeighbors(const Alteration *alteration, Step *step, LOCKMODE mode)
{
	Oid relid = alteration->comparison->table->relid;

	foreach_ptr(FormData_pg_depend, dependent,
				alteration->comparison->actual != NULL
					? CatalogsDependents(RelationRelationId, relid, ANY_SUBOBJECT)
					: NIL)
	{
		Form_pg_constraint form = dependent->classid == ConstraintRelationId
									  ? CatalogsConstraint(dependent->objid)
									  : NULL;

		if (form != NULL && form->contype == CONSTRAINT_FOREIGN)
			StepLocks(step, form->conrelid == relid ? form->confrelid : form->conrelid, mode);
	}
}

/* The server reads the default partition, to see that it has no row of the new bound. */
static void
CheckDefault(const Alteration *alteration, Step *step)
{
	Oid partition = alteration->comparison->actual != NULL
						? get_default_partition_oid(alteration->comparison->table->relid)
						: InvalidOid;

	if (!OidIsValid(partition) ||
		list_member_oid(alteration->comparison->extraPartitions, partition))
		return;
	StepLocks(step, partition, AccessExclusiveLock);
	if (!step->scan)
		StepScans(step, partition);
}

static void
PlanDetach(const Alteration *alteration, Oid partition, const char *reason)
{
	Step *step =
		AlterationAlter(alteration, PHASE_DETACH, reason,
						CommandMake(COMMAND_DETACH_PARTITION, NULL, RelationSql(partition)));

	StepLocks(step, partition, AccessExclusiveLock);
	StepLocks(step, get_default_partition_oid(step->target.relid), AccessExclusiveLock);
	LockNeighbors(alteration, step, AccessExclusiveLock);
}

/* Refuse to drop these partitions if the document lists one as "unmanaged". */
void
PartitionsRefuseUnmanaged(const Alteration *alteration, List *partitions)
{
	foreach_oid(partition, partitions)
		if (CompareIsUnmanagedPartition(alteration->comparison, get_rel_namespace(partition),
										get_rel_name(partition)))
			SubjectRefuse(
				alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				psprintf("this would drop the unmanaged partition %s", RelationSql(partition)),
				"Take the name out of \"unmanaged\", or detach the partition first.");
}

/* Is it a view, a function or another table's own foreign key, which would stop a DROP TABLE? */
static bool
StopsDrop(const FormData_pg_depend *dependent, List *dropped)
{
	Form_pg_constraint key;

	if (dependent->classid != ConstraintRelationId)
		return dependent->classid == ProcedureRelationId ||
			   (dependent->classid == RewriteRelationId &&
				DependentObject(dependent)->classId == RelationRelationId);
	key = CatalogsConstraint(dependent->objid);
	return !OidIsValid(key->conparentid) && !list_member_oid(dropped, key->conrelid);
}

/* A partition is detached first, which makes the server refuse if a foreign key needs its rows. */
static void
PlanDrop(const Alteration *alteration, Oid partition)
{
	const Subject *subject = alteration->subject;
	List *dropped = RelationFamily(partition);
	Step *step;

	PartitionsRefuseUnmanaged(alteration, dropped);
	foreach_oid(member, dropped)
	{
		subject->plan->droppedPartitions = lappend_oid(subject->plan->droppedPartitions, member);
		foreach_ptr(FormData_pg_depend, dependent,
					CatalogsDependents(RelationRelationId, member, ANY_SUBOBJECT))
			if (CatalogsListed(subject->plan->rehearsed, DependentObject(dependent)))
				subject->plan->inTheWay =
					lappend(subject->plan->inTheWay, DependentObject(dependent));
			else if (StopsDrop(dependent, dropped) &&
					 !PlanDiscards(subject->plan, DependentObject(dependent)))
				DependentRefuse(
					subject, DependentObject(dependent),
					psprintf("needs partition %s, which would be dropped", RelationSql(member)));
	}
	PlanDetach(alteration, partition, psprintf("detach partition %s", RelationSql(partition)));
	step =
		PlanAdd(AlterationSection(alteration, PHASE_DROP_RELATIONS), STEP_DROP, TargetOf(partition),
				psprintf("drop partition %s with its rows", RelationSql(partition)), NULL);
	step->drops = step->destructive = true;
}

/* Refuse to attach a table that belongs elsewhere, or whose columns would not fit. */
static void
CheckAttachable(const Alteration *alteration, const NamedRelation *table)
{
	if (!alteration->subject->preview)
		RelationRequireOwner(table->relid);
	if (get_rel_relispartition(table->relid))
		SubjectRefuse(alteration->subject, ERRCODE_WRONG_OBJECT_TYPE,
					  psprintf("%s is a partition of %s", table->sql,
							   RelationSql(get_partition_parent(table->relid, true))),
					  "Detach it there first, or choose another name.");
	if (!alteration->comparison->sameColumns)
		SubjectRefuse(
			alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
			psprintf("%s cannot be attached while columns change", table->sql),
			"Change the columns of both tables first, and attach it in another migration.");
}

/* ATTACH makes a partition's copies of its table's triggers anew, so give them their state back. */
static void
PlanTriggerCopies(const Alteration *alteration, Oid partition)
{
	Section section = AlterationSection(alteration, PHASE_PUT_BACK);

	foreach_oid(member, RelationFamily(partition))
	{
		foreach_ptr(HeapTupleData, tuple, CatalogsTriggers(member))
		{
			Form_pg_trigger copy = (Form_pg_trigger) GETSTRUCT(tuple);
			Target target = TargetPart(TargetOf(member), OBJECT_TRIGGER, NameStr(copy->tgname));

			if (copy->tgisinternal || !OidIsValid(copy->tgparentid) ||
				PlanDiscards(section.plan, &(ObjectAddress){TriggerRelationId, copy->oid, 0}))
				continue;
			if (copy->tgenabled !=
				((Form_pg_trigger) GETSTRUCT(CatalogsRow(TriggerRelationId, copy->tgparentid)))
					->tgenabled)
				PlanAlter(section, TargetOf(member),
						  psprintf("keep the state of trigger %s on %s", target.part, target.sql),
						  CommandFiring(target, copy->tgenabled));
			PlanKeepComment(section, target, TriggerRelationId, copy->oid);
		}
	}
}

/* A table can be attached only if it forbids NULL wherever the partitioned one does. */
static void
PlanNotNulls(const Alteration *alteration, const Comparison *own)
{
	foreach_ptr(Field, final, alteration->comparison->after->columns->fields)
	{
		const Field *column = FieldIndexExact(own->before->columns, final->name);

		if (column != NULL && FieldIsNotNull(final) && !FieldIsNotNull(column))
			StepScans(
				PlanAlter(AlterationSection(alteration, PHASE_PARTITIONS), ComparisonTarget(own),
						  psprintf("forbid NULL in column %s of %s", column->name, own->table->sql),
						  CommandOnField(COMMAND_SET_NOT_NULL, column, NULL)),
				own->table->relid);
	}
}

static void
PlanAttach(const Alteration *alteration, const PartitionChange *change)
{
	const NamedRelation *partition = change->own->table;
	char *reason =
		psprintf(change->detaches ? "change the bound of partition %s" : "attach partition %s",
				 partition->sql);
	Step *step;

	if (change->detaches)
	{
		PlanDetach(alteration, partition->relid, reason);
		PlanTriggerCopies(alteration, partition->relid);
	}
	else
	{
		CheckAttachable(alteration, partition);
		PlanNotNulls(alteration, change->own);
	}
	step = AlterationAlter(alteration, change->detaches ? PHASE_REATTACH : PHASE_PARTITIONS, reason,
						   CommandMake(COMMAND_ATTACH_PARTITION, NULL,
									   psprintf("%s %s", partition->sql, change->bound)));
	StepLocks(step, partition->relid, AccessExclusiveLock);
	StepScans(step, partition->relid);
	StepSeesAllRows(step, partition->relid);
	LockNeighbors(alteration, step, AccessExclusiveLock);
	CheckDefault(alteration, step);
}

static void
PlanCreation(const Alteration *alteration, const PartitionChange *change)
{
	const Comparison *own = change->own;
	const char *key = own->requested->partitionBy;
	Step *step = PlanAdd(AlterationSection(alteration, PHASE_PARTITIONS), STEP_CREATE_PARTITION,
						 ComparisonTarget(own), psprintf("create partition %s", own->table->sql),
						 psprintf("%s %s", alteration->comparison->table->sql, change->bound));

	step->unlogged = own->requested->fittings.unlogged;
	step->clauses =
		key != NULL ? psprintf(" PARTITION BY %s",
							   DefinitionOfPartitioning(own->after, key, TEXT_REQUESTED)->sql.data)
					: "";
	StepLocks(step, AlterationTarget(alteration).relid, AccessExclusiveLock);
	LockNeighbors(alteration, step, ShareRowExclusiveLock);
	CheckDefault(alteration, step);
}

/*
 * Add the steps that give the table the requested partitions, but not what those have of their own.
 */
void
PartitionsPlan(const Alteration *alteration)
{
	foreach_oid(partition, alteration->comparison->extraPartitions)
		PlanDrop(alteration, partition);
	foreach_ptr(PartitionChange, change, alteration->comparison->partitions)
	{
		if (change->attaches)
			PlanAttach(alteration, change);
		else if (change->own->actual == NULL)
			PlanCreation(alteration, change);
	}
}

/* Does the plan attach a table that brings rows from outside, at any level? */
bool
PartitionsBringRows(const Comparison *comparison)
{
	check_stack_depth();
	foreach_ptr(PartitionChange, change, comparison->partitions)
		if ((change->attaches && !change->detaches) || PartitionsBringRows(change->own))
			return true;
	return false;
}
