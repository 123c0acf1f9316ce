/*
 * replace.c
 *		The steps that drop a table with its rows, and create it as requested.
 *
 * All else that the table had is kept, or the replacement is refused.  Two comparisons
 * are at work: "old" is that of the existing table with the request, and the creation
 * has its own, of the request with nothing.
 *
 * The old table's family is locked for reading.  All that is kept is read from it while
 * planning, before any step has run.  Consent to losing the rows is checked later, by the
 * "drops" of the step.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_subscription.h"
#include "catalog/pg_subscription_rel.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "migrate/objects/dependents.h"
#include "migrate/objects/grants.h"
#include "migrate/objects/rebuild.h"
#include "migrate/objects/storage.h"
#include "migrate/table/columns.h"
#include "migrate/table/create.h"
#include "migrate/table/object_work.h"
#include "migrate/table/partition_steps.h"
#include "migrate/table/replace.h"
#include "migrate/table/sequences.h"
#include "schema/sequence.h"
#include "server/catalogs.h"

static void
CheckReplaceable(const Alteration *alteration)
{
	const Comparison *comparison = alteration->comparison;
	const Schema *actual = comparison->actual;

	if (alteration->options->online)
		SubjectRefuse(alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
					  "a table cannot be replaced online", "Plan without online => true.");
	if (actual->relkind == RELKIND_FOREIGN_TABLE ||
		OidIsValid(CatalogsClass(actual->relid)->reloftype) || has_superclass(actual->relid) ||
		(actual->relkind == RELKIND_RELATION && list_length(alteration->subject->family) > 1))
		SubjectRefuse(
			alteration->subject, ERRCODE_WRONG_OBJECT_TYPE,
			"a foreign or typed table, a partition and a table with inheritance cannot be replaced",
			"Use the strategy ALTER.");

	/*
	 * DROP TABLE silently takes a table out of its subscription. pg_depend has no row for
	 * that tie, so it is looked up here.
	 */
	foreach_oid(member, alteration->subject->family)
		foreach_ptr(HeapTupleData, tuple,
					CatalogsScan(SubscriptionRelRelationId, SubscriptionRelSrrelidSrsubidIndexId,
								 Anum_pg_subscription_rel_srrelid, member))
			SubjectRefuse(
				alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				psprintf("replacing it would take %s out of subscription %s", RelationSql(member),
						 get_subscription_name(
							 ((Form_pg_subscription_rel) GETSTRUCT(tuple))->srsubid, false)),
				"Use the strategy ALTER, or take the table out of the subscription first.");
	PartitionsRefuseUnmanaged(alteration, SubjectChildren(alteration->subject));
	foreach_ptr(Field, field, actual->fields)
		SequenceRequireUnshared(alteration, field);
	foreach_ptr(Field, field, actual->fields)
		if (CompareIsUnmanaged(comparison, field->name))
			SubjectRefuse(
				alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				psprintf("replacing it would drop the unmanaged column \"%s\"", field->name),
				"Take the name out of \"unmanaged\", or use the strategy ALTER.");
}

/*
 * Have the new table get the indexes and constraints that the document does not manage.
 * Return descriptions of those that do not fit the new columns, and so are lost.  That is
 * refused for one that is listed as "unmanaged".
 */
static List *
CarryObjects(Alteration *alteration, const Comparison *old)
{
	List *losses = NIL;

	foreach_ptr(TableObject, object, old->keptObjects)
	{
		bool unmanaged = CompareIsUnmanaged(old, object->name);

		ErrorData *error;
		Definition *definition;

		if (!unmanaged && old->requested->managesObjects[object->kind])
			continue;
		definition = DiffReparse(alteration->comparison->after, object, &error);
		if (definition != NULL)
			ObjectsAddBuild(alteration, object->kind, object->name, definition, object);
		else if (unmanaged)
			SubjectRefuse(alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
						  psprintf("replacing it would drop the unmanaged %s",
								   ObjectDescription(object->kind, object->name)),
						  "Take the name out of \"unmanaged\", or use the strategy ALTER.");
		else
			losses = lappend(losses, ObjectDescription(object->kind, object->name));
	}
	return losses;
}

/*
 * Tie each new object to the old one of its name, and each new sequence to its column's old
 * one, so that they take over what those had.
 */
static void
LinkSuccessors(Alteration *alteration, const Comparison *old)
{
	foreach_ptr(ObjectWork, work, alteration->builds)
		foreach_ptr(TableObject, object, old->actual->objects)
			if (object->kind == work->kind && strcmp(object->name, work->name) == 0)
				ObjectsSucceed(alteration, work, object);
	foreach_ptr(Field, field, old->actual->fields)
	{
		ColumnWork *work = AlterationColumn(alteration, field->name);
		ValueSource source = work != NULL ? FieldValueSource(work->change->final) : SOURCE_NONE;

		if (OidIsValid(field->stored->sequenceOid) &&
			(source == SOURCE_SERIAL || source == SOURCE_IDENTITY))
		{
			work->sequence = RelationSql(field->stored->sequenceOid);
			work->oldSequence = field->stored->sequenceOid;
		}
	}
}

/*
 * The requested schema, with each field tied to its old column.  The new table is created
 * under the old column names, which its dependents use, and the columns are renamed last.
 */
static Schema *
UnderOldNames(const Comparison *old)
{
	Schema *schema = palloc(sizeof(Schema));

	*schema = *old->requested;
	schema->fields = NIL;
	foreach_ptr(ColumnChange, change, old->columns)
	{
		Field *field = change->requested != NULL ? FieldCopy(change->requested) : NULL;

		if (field == NULL)
			continue;
		field->stored = change->actual != NULL ? change->actual->stored : NULL;

		/* A default that spells out the column's own sequence asks for a serial. */
		if (field->defaultSql != NULL && change->final->type->serial)
		{
			field->type = change->final->type;
			field->defaultSql = NULL;
		}
		schema->fields = lappend(schema->fields, field);
	}
	if (!schema->managesDescription)
		schema->description = old->actual->description;
	return schema;
}

/* The clauses of the new table: the old one's, but for partitioning that the document manages. */
static TableClauses
OldClauses(const Comparison *old, Form_pg_class form)
{
	bool managed = old->requested->managesPartitioning;
	TableClauses clauses = {false, (managed ? old->requested : old->actual)->partitionBy,
							managed ? TEXT_REQUESTED : TEXT_PRINTED, ""};

	clauses.unlogged =
		clauses.partitionBy == NULL && form->relpersistence == RELPERSISTENCE_UNLOGGED;
	if (clauses.partitionBy == NULL)
		clauses.storage =
			psprintf("%s%s",
					 OidIsValid(form->relam) && form->relam != HEAP_TABLE_AM_OID
						 ? psprintf(" USING %s", quote_identifier(get_am_name(form->relam)))
						 : "",
					 StorageWithClause(form->oid));
	if (OidIsValid(form->reltablespace))
		clauses.storage = psprintf("%s TABLESPACE %s", clauses.storage,
								   quote_identifier(get_tablespace_name(form->reltablespace)));
	return clauses;
}

/* The new table gets the old one's owner, grants, column options and row security. */
static void
PlanAccess(const Alteration *creation, Form_pg_class old)
{
	Section section = AlterationSection(creation, PHASE_ACCESS);
	const char *reason = "keep row security";

	GrantsKeepOwner(section, old->oid);
	GrantsKeep(section, old->oid);
	foreach_ptr(Field, field, creation->comparison->requested->fields)
		if (field->stored != NULL)
			StorageKeepColumn(section, old->oid, field->stored, field->type->sql.oid);
	if (old->relrowsecurity)
		AlterationAlter(creation, PHASE_ACCESS, reason,
						CommandMake(COMMAND_ENABLE_ROW_SECURITY, NULL, NULL));
	if (old->relforcerowsecurity)
		AlterationAlter(creation, PHASE_ACCESS, reason,
						CommandMake(COMMAND_FORCE_ROW_SECURITY, NULL, NULL));
	if (old->relreplident == REPLICA_IDENTITY_FULL || old->relreplident == REPLICA_IDENTITY_NOTHING)
		AlterationAlter(
			creation, PHASE_ACCESS, "keep the replica identity",
			CommandMake(COMMAND_REPLICA_IDENTITY, NULL,
						old->relreplident == REPLICA_IDENTITY_FULL ? "FULL" : "NOTHING"));
	foreach_ptr(ColumnWork, work, creation->columns)
		if (OidIsValid(work->oldSequence))
			GrantsKeep(section, work->oldSequence);
}

/* Drop the old table.  The losses describe the indexes and constraints that do not come back. */
static void
PlanDrop(const Subject *subject, const Schema *actual, List *losses, const char *why)
{
	Step *step;

	losses = lcons("its rows", losses);
	foreach_oid(partition, SubjectChildren(subject))
		losses = lappend(losses, psprintf("partition %s", RelationSql(partition)));
	step = PlanAdd(
		SubjectSection(subject, PHASE_DROP_RELATIONS), STEP_DROP, TargetOf(actual->relid),
		psprintf("drop the table with %s, because %s", StringsJoin(losses, ", "), why), NULL);
	step->drops = step->destructive = true;
	foreach_ptr(Field, field, actual->fields)
		StepLocks(step, SequenceOwnedBy(actual->relid, field->stored->attnum), AccessExclusiveLock);
	foreach_ptr(TableObject, object, actual->objects)
		if (object->contype == CONSTRAINT_FOREIGN)
			StepLocks(step, CatalogsConstraint(object->constraintOid)->confrelid,
					  AccessExclusiveLock);
}

/*
 * Add the steps that replace the table.  The alteration is that of the existing table, and is not
 * carried out; "why" gives the reason, for the step that drops the table.  Return the new table's
 * alteration.
 */
Alteration *
ReplacePlan(const Alteration *alteration, const char *why)
{
	const Subject *subject = alteration->subject;
	const Comparison *old = alteration->comparison;
	Form_pg_class form = CatalogsClass(old->table->relid);
	TableClauses clauses = OldClauses(old, form);
	Dependents dependents = {0};
	Alteration *creation;

	Assert(subject->replaced);
	CheckReplaceable(alteration);
	DependentsOfSubject(subject, &dependents);
	RebuildTakeDown(subject, SubjectSection(subject, PHASE_TAKE_DOWN), dependents.objects);

	/* Nothing that stays may read a column that the new table lacks. */
	creation = CreateDecide(subject, UnderOldNames(old), alteration->options);
	foreach_ptr(Field, field, old->actual->fields)
		if (AlterationColumn(creation, field->name) == NULL)
			DependentsRefuseReaders(subject, field);
	ObjectsDecide(creation);
	PlanDrop(subject, old->actual, CarryObjects(creation, old), why);
	LinkSuccessors(creation, old);

	CreatePlan(creation, &clauses);
	PlanAccess(creation, form);
	RebuildPutBack(subject, SubjectSection(subject, PHASE_PUT_BACK), dependents.objects,
				   ColumnsFuture(creation));
	return creation;
}
