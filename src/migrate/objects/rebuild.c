/*
 * rebuild.c
 *		The steps that drop dependents, and create them again exactly.
 *
 * A dependent's definition is printed while planning, when it still exists, and so uses the
 * columns' old names.  That works because a plan renames columns last.  It is printed under
 * SessionPinPrinting, so it reads back the same wherever pg_catalog is first in the path.
 *
 * dependents.c and in_the_way.c have collected the objects, and have refused those of a
 * kind that cannot be rebuilt.
 */
#include "postgres.h"

#include "catalog/pg_depend.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "migrate/objects/dependents.h"
#include "migrate/objects/grants.h"
#include "migrate/objects/rebuild.h"
#include "migrate/objects/storage.h"
#include "plan/print.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "schema/catalog_fittings.h"
#include "schema/names.h"
#include "schema/view_query.h"
#include "server/catalogs.h"

/* A trigger, rule, policy or constraint. */
typedef struct Attached
{
	Target target;
	HeapTuple tuple;
} Attached;

static Attached
Attach(Oid relid, ObjectType type, Name name, HeapTuple tuple)
{
	return (Attached){TargetPart(TargetOf(relid), type, NameStr(*name)), tuple};
}

static Attached
AttachedOf(const ObjectAddress *address)
{
	HeapTuple tuple = CatalogsRow(address->classId, address->objectId);
	void *form = GETSTRUCT(tuple);

	switch (address->classId)
	{
		case TriggerRelationId:
			return Attach(((Form_pg_trigger) form)->tgrelid, OBJECT_TRIGGER,
						  &((Form_pg_trigger) form)->tgname, tuple);
		case RewriteRelationId:
			return Attach(((Form_pg_rewrite) form)->ev_class, OBJECT_RULE,
						  &((Form_pg_rewrite) form)->rulename, tuple);
		case PolicyRelationId:
			return Attach(((Form_pg_policy) form)->polrelid, OBJECT_POLICY,
						  &((Form_pg_policy) form)->polname, tuple);
		default:
			Assert(address->classId == ConstraintRelationId);
			return Attach(((Form_pg_constraint) form)->conrelid, OBJECT_TABCONSTRAINT,
						  &((Form_pg_constraint) form)->conname, tuple);
	}
}

/*
 * Drop one dependent.  Ownership is checked here, so that the runner never locks another role's
 * relation for such a step.
 */
void
RebuildTakeDownOne(const Subject *subject, Section section, const ObjectAddress *address)
{
	char *description = DependentDescribe(address);
	char *reason = psprintf("take down %s", description);
	Target target = address->classId == RelationRelationId ? TargetOf(address->objectId)
														   : AttachedOf(address).target;

	if (!subject->preview && !object_ownercheck(RelationRelationId, target.relid, GetUserId()))
		SubjectRefuse(subject, ERRCODE_INSUFFICIENT_PRIVILEGE,
					  psprintf("%s must be rebuilt, and belongs to another role", description),
					  "Migrate as a member of both roles, or have its owner drop it first.");
	if (address->classId == ConstraintRelationId)
		StepLocks(PlanAlter(section, TargetOf(target.relid), reason,
							CommandMake(COMMAND_DROP_CONSTRAINT, target.part, NULL)),
				  CatalogsConstraint(address->objectId)->confrelid, AccessExclusiveLock);
	else
		PlanAdd(section, STEP_DROP, target, reason, NULL);
}

/*
 * Drop the objects, which are ObjectAddresses in the order of a Dependents.  Where a release
 * changes several tables, one view may be in the way of many, so they are only noted for it.
 */
void
RebuildTakeDown(const Subject *subject, Section section, List *objects)
{
	MigrationPlan *plan = subject->plan;

	foreach_ptr(ObjectAddress, address, objects)
	{
		if (plan->shared && section.phase == PHASE_TAKE_DOWN)
			plan->inTheWay = lappend(plan->inTheWay, address);
		else if (address->classId == ProcedureRelationId ||
				 CatalogsListed(plan->rehearsed, address))
			SubjectRefuse(
				subject, ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf("%s needs a key that an online plan builds anew",
						 DependentDescribe(address)),
				"Change the key in a release of its own, or deploy without online => true.");
		else
			RebuildTakeDownOne(subject, section, address);
	}
}

static char *
WithoutSemicolon(char *sql)
{
	size_t length = strlen(sql);

	if (length > 0 && sql[length - 1] == ';')
		sql[length - 1] = '\0';
	return sql + strspn(sql, " ");
}

/*
 * The clauses between a view's name and AS: its options and, if it is materialized, its
 * access method and tablespace.
 */
char *
RebuildViewClauses(Oid view)
{
	Form_pg_class form = CatalogsClass(view);
	char *with = StorageWithClause(form->oid);

	if (form->relkind == RELKIND_VIEW)
		return with;
	return psprintf(
		" USING %s%s%s", quote_identifier(get_am_name(form->relam)), with,
		OidIsValid(form->reltablespace)
			? psprintf(" TABLESPACE %s", quote_identifier(get_tablespace_name(form->reltablespace)))
			: "");
}

static void
PutBackIndex(Section section, Target view, const char *reason, const TableObject *index)
{
	PlanAdd(section, STEP_RESTORE, TargetPart(view, OBJECT_INDEX, index->name), reason,
			CatalogsIndexSql(index->indexOid));
	PlanKeepComment(section, TargetOf(index->indexOid), RelationRelationId, index->indexOid);
	if (get_index_isclustered(index->indexOid))
		PlanAlter(section, view, reason, CommandMake(COMMAND_CLUSTER_ON, index->name, NULL));
}

/*
 * Give a view's successor, which has these fields, all that the view has beside its query: owner,
 * grants, comments, defaults, column options and indexes, but for those whose OIDs are listed as
 * lost.
 */
void
RebuildViewParts(Section section, Oid view, List *fields, List *lostIndexes)
{
	FieldIndex *future = FieldIndexCreate(fields, true);
	Schema *schema = CatalogSchema(view);
	Target target = TargetOf(view);
	char *reason = psprintf("put back the parts of %s", target.sql);

	GrantsKeepOwner(section, view);
	GrantsKeep(section, view);
	PlanKeepComment(section, target, RelationRelationId, view);
	foreach_ptr(Field, field, schema->fields)
	{
		const Field *successor = FieldIndexExact(future, field->name);

		if (successor == NULL)
			continue;
		if (field->defaultSql != NULL || field->stored->nullDefault)
			PlanAlter(section, target, reason,
					  CommandOnField(COMMAND_SET_DEFAULT, field,
									 field->stored->nullDefault ? "NULL" : field->defaultSql));
		if (field->description != NULL)
			PlanComment(section, TargetPart(target, OBJECT_COLUMN, field->name),
						field->description);
		StorageKeepColumn(section, view, field->stored, successor->type->sql.oid);
	}
	foreach_ptr(TableObject, index, schema->objects)
		if (!list_member_oid(lostIndexes, index->indexOid))
			PutBackIndex(section, target, reason, index);
}

/* The changes are what the forecast says becomes of the object; NULL if nothing does. */
static char *
PutBackReason(const ObjectAddress *address, const char *changes)
{
	return psprintf("put back %s%s%s", DependentDescribe(address), changes != NULL ? "; " : "",
					changes != NULL ? changes : "");
}

/*
 * Create a view again.  A materialized view is created empty, and refreshed only once it
 * has its owner back, so that its query runs as that role and not as the one who migrates.
 */
static void
PutBackView(const Subject *subject, Section section, Forecast *forecast,
			const ObjectAddress *address)
{
	Oid view = address->objectId;
	Target target = TargetOf(view);
	char *select = ViewQueryOf(view);
	List *fields = CatalogColumns(view)->fields;
	char *changes = forecast != NULL ? ForecastView(forecast, view, select, fields) : NULL;

	PlanAdd(section, STEP_CREATE_VIEW, target, PutBackReason(address, changes), select)->clauses =
		RebuildViewClauses(view);
	RebuildViewParts(section, view, fields, NIL);
	if (target.type == OBJECT_MATVIEW && CatalogsClass(view)->relispopulated)
		StepScans(PlanAdd(section, STEP_REFRESH, target,
						  psprintf("fill materialized view %s from the current rows", target.sql),
						  NULL),
				  subject->replaced ? InvalidOid : subject->relation->relid);
}

/* Restore whether a trigger or rule is enabled, which its definition does not say. */
static void
PutBackFiring(Section section, Target target, char firing, const char *reason)
{
	if (firing != TRIGGER_FIRES_ON_ORIGIN)
		PlanAlter(section, TargetOnly(target.relid), reason, CommandFiring(target, firing));
}

/* Restore a trigger's enabled state and comment, and those of its copy on each partition. */
static void
PutBackTriggerState(const Subject *subject, Section section, Oid oid, const char *reason)
{
	Attached trigger = AttachedOf(&(ObjectAddress){TriggerRelationId, oid, 0});

	PutBackFiring(section, trigger.target, ((Form_pg_trigger) GETSTRUCT(trigger.tuple))->tgenabled,
				  reason);
	foreach_ptr(FormData_pg_depend, copy,
				subject->replaced ? NIL : CatalogsDependents(TriggerRelationId, oid, 0))
		if (copy->classid == TriggerRelationId)
			PutBackTriggerState(subject, section, copy->objid, reason);
	PlanKeepComment(section, trigger.target, TriggerRelationId, oid);
}

/* Add a foreign key to the subject again.  No other constraint is rebuilt as a dependent. */
static void
PutBackForeignKey(Section section, const ObjectAddress *address, const Attached *key)
{
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(key->tuple);
	Step *step = PlanAlter(section, TargetOf(form->conrelid), PutBackReason(address, NULL),
						   CommandMake(COMMAND_ADD_FOREIGN_KEY, key->target.part,
									   CatalogsPrint(pg_get_constraintdef, form->oid)));

	StepLocks(step, form->confrelid, ShareRowExclusiveLock);
	if (form->convalidated)
		StepScans(step, form->conrelid);
	StepSeesAllRows(step, form->conrelid);
	StepSeesAllRows(step, form->confrelid);
}

/* Create a policy, trigger or rule again. */
static void
PutBackCondition(Section section, Forecast *forecast, const ObjectAddress *address,
				 const Attached *attached)
{
	Oid classId = address->classId;
	Step *step = StepMake(classId == PolicyRelationId ? STEP_CREATE_POLICY : STEP_RESTORE,
						  attached->target, NULL, NIL);

	step->text = classId == PolicyRelationId
					 ? CatalogPolicyDefinition(attached->tuple)
					 : WithoutSemicolon(CatalogsPrint(
						   classId == TriggerRelationId ? pg_get_triggerdef : pg_get_ruledef,
						   address->objectId));
	step->reason = PutBackReason(
		address, forecast != NULL
					 ? ForecastCondition(forecast, DependentDescribe(address), StepSql(step))
					 : NULL);
	PlanAddStep(section, step);
}

static void
PutBackAttached(const Subject *subject, Section section, Forecast *forecast,
				const ObjectAddress *address)
{
	Attached attached = AttachedOf(address);
	const char *reason = PutBackReason(address, NULL);

	/* The partitions of a replaced table do not come back. */
	if (subject->replaced && list_member_oid(SubjectChildren(subject), attached.target.relid))
		return;

	if (address->classId == ConstraintRelationId)
		PutBackForeignKey(section, address, &attached);
	else
		PutBackCondition(section, forecast, address, &attached);
	if (address->classId == RewriteRelationId)
		PutBackFiring(section, attached.target,
					  ((Form_pg_rewrite) GETSTRUCT(attached.tuple))->ev_enabled, reason);
	if (address->classId == TriggerRelationId)
		PutBackTriggerState(subject, section, address->objectId, reason);
	else
		PlanKeepComment(section, attached.target, address->classId, address->objectId);
}

/* Create one dependent again.  Without a forecast, it is not checked against the new columns. */
void
RebuildPutBackOne(const Subject *subject, Section section, Forecast *forecast,
				  const ObjectAddress *address)
{
	if (address->classId == RelationRelationId)
		PutBackView(subject, section, forecast, address);
	else
		PutBackAttached(subject, section, forecast, address);
}

/* Create the objects that RebuildTakeDown dropped, in the reverse order, over the new columns. */
void
RebuildPutBack(const Subject *subject, Section section, List *objects, const FutureColumns *columns)
{
	Forecast *forecast;

	if (objects == NIL || (subject->plan->shared && section.phase == PHASE_PUT_BACK))
		return;
	forecast = ForecastCreate(subject, columns);
	for (int i = list_length(objects) - 1; i >= 0; i--)
		RebuildPutBackOne(subject, section, forecast, list_nth(objects, i));
}

/* The relation that a trigger, rule, policy or constraint is on. */
Oid
RebuildRelationOf(const ObjectAddress *address)
{
	return AttachedOf(address).target.relid;
}
