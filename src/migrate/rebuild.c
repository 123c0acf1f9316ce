/*
 * rebuild.c
 *		The steps that drop dependents, and create them again exactly.
 */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "migrate/alter.h"
#include "schema/catalog.h"
#include "server/catalogs.h"
#include "server/session.h"

/* A trigger, rule, policy or constraint. */
typedef struct Attached
{
	const char *keyword;
	Oid relid;
	const char *name; /* quoted */
	HeapTuple tuple;
} Attached;

static Attached
AttachedOf(const ObjectAddress *address)
{
	Oid classId = address->classId;
	HeapTuple tuple = CatalogsRow(classId, address->objectId);
	void *form = GETSTRUCT(tuple);

	if (classId == TriggerRelationId)
		return (Attached){"TRIGGER", ((Form_pg_trigger) form)->tgrelid,
						  quote_identifier(NameStr(((Form_pg_trigger) form)->tgname)), tuple};
	if (classId == RewriteRelationId)
		return (Attached){"RULE", ((Form_pg_rewrite) form)->ev_class,
						  quote_identifier(NameStr(((Form_pg_rewrite) form)->rulename)), tuple};
	if (classId == PolicyRelationId)
		return (Attached){"POLICY", ((Form_pg_policy) form)->polrelid,
						  quote_identifier(NameStr(((Form_pg_policy) form)->polname)), tuple};
	return (Attached){"CONSTRAINT", ((Form_pg_constraint) form)->conrelid,
					  quote_identifier(NameStr(((Form_pg_constraint) form)->conname)), tuple};
}

static const char *
ViewKeyword(Oid view)
{
	return get_rel_relkind(view) == RELKIND_MATVIEW ? "MATERIALIZED VIEW" : "VIEW";
}

/* Add a step on a relation that may be another than the table. */
static Step *
AddStep(MigrationPlan *plan, Oid relid, const char *reason, const char *sql)
{
	return PlanAddOn(plan, plan->comparison->actual == NULL ? InvalidOid : relid, reason, sql);
}

void
RebuildPlanDrops(MigrationPlan *plan, const Dependents *dependents)
{
	foreach_ptr(ObjectAddress, address, dependents->objects)
	{
		char *description = CatalogsDescribe(address->classId, address->objectId);
		char *reason = psprintf("take down %s", description);
		bool view = address->classId == RelationRelationId;
		Attached attached = view ? (Attached){.relid = address->objectId} : AttachedOf(address);
		char *relation = RelationSql(attached.relid);

		if (!plan->options->preview &&
			!object_ownercheck(RelationRelationId, attached.relid, GetUserId()))
			PlanRefuse(plan, ERRCODE_INSUFFICIENT_PRIVILEGE,
					   psprintf("%s must be rebuilt, and belongs to another role", description),
					   "Migrate as a member of both roles, or have its owner drop it first.");
		PlanLock(plan, attached.relid, AccessExclusiveLock);
		if (view)
			PlanAddOther(plan, reason,
						 psprintf("DROP %s %s", ViewKeyword(attached.relid), relation));
		else if (address->classId == ConstraintRelationId)
			AddStep(plan, attached.relid, reason,
					psprintf("ALTER TABLE %s DROP CONSTRAINT %s", relation, attached.name));
		else
			AddStep(plan, attached.relid, reason,
					psprintf("DROP %s %s ON %s", attached.keyword, attached.name, relation));
	}
}

static void
PlanOldComment(MigrationPlan *plan, Oid classId, Oid objectId, const char *object)
{
	char *comment = GetComment(objectId, classId, 0);

	if (comment != NULL)
		PlanComment(plan, object, comment);
}

static char *
WithoutSemicolon(char *sql)
{
	size_t length = strlen(sql);

	if (length > 0 && sql[length - 1] == ';')
		sql[length - 1] = '\0';
	return sql + strspn(sql, " ");
}

/* What CREATE MATERIALIZED VIEW takes beyond CREATE VIEW, with the options between. */
static char *
ViewClauses(HeapTuple tuple)
{
	Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);
	char *with = AttributesWithClause(form->oid);

	if (form->relkind == RELKIND_VIEW)
		return with;
	return psprintf(
		" USING %s%s%s", quote_identifier(get_am_name(form->relam)), with,
		OidIsValid(form->reltablespace)
			? psprintf(" TABLESPACE %s", quote_identifier(get_tablespace_name(form->reltablespace)))
			: "");
}

/* All that a view has beside its query, for a new one with these fields. */
void
RebuildPlanViewParts(MigrationPlan *plan, Oid view, List *fields)
{
	FieldIndex *future = FieldIndexCreate(fields, true);
	Schema *schema = CatalogSchema(view);
	char *name = RelationSql(view);
	char *reason = psprintf("put back the parts of %s", name);

	AttributesPlanOwner(plan, view, ViewKeyword(view));
	AttributesPlanGrants(plan, view);
	PlanOldComment(plan, RelationRelationId, view, psprintf("%s %s", ViewKeyword(view), name));
	foreach_ptr(Field, field, schema->fields)
	{
		const Field *successor = FieldIndexExact(future, field->name);

		if (successor == NULL)
			continue;
		if (field->defaultSql != NULL || field->nullDefault)
			PlanAddOther(plan, reason,
						 psprintf("ALTER VIEW %s ALTER COLUMN %s SET DEFAULT %s", name,
								  FieldSql(field),
								  field->nullDefault ? "NULL" : field->defaultSql));
		if (field->description != NULL)
			PlanComment(plan, psprintf("COLUMN %s.%s", name, FieldSql(field)), field->description);
		AttributesPlanColumn(plan, view, field->attnum, field->name, successor->type->sql.oid);
	}
	foreach_ptr(TableObject, index, schema->objects)
	{
		int level = SessionPinPrinting();
		char *create = pg_get_indexdef_string(index->indexOid);

		SessionUnpin(level);
		PlanAddOther(plan, reason, create);
		PlanOldComment(plan, RelationRelationId, index->indexOid,
					   psprintf("INDEX %s", RelationSql(index->indexOid)));
		if (get_index_isclustered(index->indexOid))
			PlanAddOther(plan, reason,
						 psprintf("ALTER MATERIALIZED VIEW %s CLUSTER ON %s", name,
								  quote_identifier(index->name)));
	}
}

/* A materialized view is filled only once it has its owner, as whom the query then runs. */
static void
PlanView(MigrationPlan *plan, Forecast *forecast, Oid view, char *reason)
{
	HeapTuple tuple = CatalogsRow(RelationRelationId, view);
	Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);
	bool materialized = form->relkind == RELKIND_MATVIEW;
	const char *keyword = ViewKeyword(view);
	char *name = RelationSql(view);
	char *select = WithoutSemicolon(CatalogsPrint(pg_get_viewdef, view));
	List *fields = CatalogColumns(view)->fields;
	char *changes = ForecastView(forecast, view, select, fields);

	PlanAddOther(plan, changes != NULL ? psprintf("%s; %s", reason, changes) : reason,
				 psprintf("CREATE %s %s%s AS %s%s", keyword, name, ViewClauses(tuple), select,
						  materialized ? " WITH NO DATA" : ""));
	RebuildPlanViewParts(plan, view, fields);
	if (materialized && form->relispopulated)
		PlanAddOn(plan,
				  plan->comparison->actual != NULL ? plan->comparison->table->relid : InvalidOid,
				  psprintf("fill materialized view %s from the current rows", name),
				  psprintf("REFRESH MATERIALIZED VIEW %s", name))
			->scan = true;
}

static void
AppendPolicyCondition(StringInfo sql, const Attached *policy, AttrNumber column,
					  const char *keyword)
{
	bool isnull;
	Datum tree = CatalogsAttribute(PolicyRelationId, policy->tuple, column, &isnull);
	int level;

	if (isnull)
		return;
	level = SessionPinPrinting();
	appendStringInfo(sql, " %s (%s)", keyword,
					 TextDatumGetCString(
						 DirectFunctionCall2(pg_get_expr, tree, ObjectIdGetDatum(policy->relid))));
	SessionUnpin(level);
}

static char *
PolicySql(const Attached *policy)
{
	Form_pg_policy form = (Form_pg_policy) GETSTRUCT(policy->tuple);
	bool isnull;
	ArrayType *roles = DatumGetArrayTypeP(
		CatalogsAttribute(PolicyRelationId, policy->tuple, Anum_pg_policy_polroles, &isnull));
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE POLICY %s ON %s AS %s FOR %s TO ", policy->name,
					 RelationSql(policy->relid), form->polpermissive ? "PERMISSIVE" : "RESTRICTIVE",
					 form->polcmd == '*' ? "ALL" : AttributesPrivilegeName(form->polcmd));
	for (int i = 0; i < ARR_DIMS(roles)[0]; i++)
		appendStringInfo(&sql, "%s%s", i > 0 ? ", " : "",
						 AttributesRoleSql(((Oid *) ARR_DATA_PTR(roles))[i]));
	AppendPolicyCondition(&sql, policy, Anum_pg_policy_polqual, "USING");
	AppendPolicyCondition(&sql, policy, Anum_pg_policy_polwithcheck, "WITH CHECK");
	return sql.data;
}

/* A trigger's or rule's definition does not say when it fires. */
static void
PlanFiring(MigrationPlan *plan, const Attached *attached, char firing, const char *reason)
{
	if (firing != TRIGGER_FIRES_ON_ORIGIN)
		AddStep(plan, attached->relid, reason,
				psprintf("ALTER TABLE ONLY %s %s %s %s", RelationSql(attached->relid),
						 firing == TRIGGER_DISABLED		  ? "DISABLE"
						 : firing == TRIGGER_FIRES_ALWAYS ? "ENABLE ALWAYS"
														  : "ENABLE REPLICA",
						 attached->keyword, attached->name));
}

/* Each partition has its own copy of a trigger, which may be switched on its own. */
static void
PlanTriggerFiring(MigrationPlan *plan, const ObjectAddress *address, const char *reason)
{
	Attached trigger = AttachedOf(address);

	PlanFiring(plan, &trigger, ((Form_pg_trigger) GETSTRUCT(trigger.tuple))->tgenabled, reason);
	foreach_ptr(FormData_pg_depend, copy,
				plan->replaces ? NIL : CatalogsDependents(TriggerRelationId, address->objectId, 0))
		if (copy->classid == TriggerRelationId)
			PlanTriggerFiring(plan, &(ObjectAddress){TriggerRelationId, copy->objid, 0}, reason);
}

static void
PlanAttached(MigrationPlan *plan, Forecast *forecast, const ObjectAddress *address,
			 const char *reason)
{
	Attached attached = AttachedOf(address);
	Oid classId = address->classId;
	char *relation = RelationSql(attached.relid);
	char *create;
	char *changes;
	Step *step;

	/* The partitions of a replaced table do not come back. */
	if (plan->replaces && attached.relid != plan->comparison->table->relid &&
		list_member_oid(plan->family, attached.relid))
		return;

	if (classId == ConstraintRelationId)
		create = psprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", relation, attached.name,
						  CatalogsPrint(pg_get_constraintdef, address->objectId));
	else if (classId == PolicyRelationId)
		create = PolicySql(&attached);
	else
		create = WithoutSemicolon(CatalogsPrint(
			classId == TriggerRelationId ? pg_get_triggerdef : pg_get_ruledef, address->objectId));
	changes = ForecastCondition(forecast, CatalogsDescribe(classId, address->objectId), create);
	step = AddStep(plan, attached.relid,
				   changes != NULL ? psprintf("%s; %s", reason, changes) : reason, create);

	if (classId == ConstraintRelationId)
	{
		step->scan = ((Form_pg_constraint) GETSTRUCT(attached.tuple))->convalidated;
		StepChecksForeignKey(plan, step, attached.relid);
	}
	else if (classId == TriggerRelationId)
		PlanTriggerFiring(plan, address, reason);
	else if (classId == RewriteRelationId)
		PlanFiring(plan, &attached, ((Form_pg_rewrite) GETSTRUCT(attached.tuple))->ev_enabled,
				   reason);
	PlanOldComment(plan, classId, address->objectId,
				   psprintf("%s %s ON %s", attached.keyword, attached.name, relation));
}

void
RebuildPlanCreates(MigrationPlan *plan, const Dependents *dependents)
{
	Forecast *forecast = dependents->objects != NIL ? ForecastCreate(plan) : NULL;

	for (int i = list_length(dependents->objects) - 1; i >= 0; i--)
	{
		ObjectAddress *address = list_nth(dependents->objects, i);
		char *reason =
			psprintf("put back %s", CatalogsDescribe(address->classId, address->objectId));

		if (address->classId == RelationRelationId)
			PlanView(plan, forecast, address->objectId, reason);
		else
			PlanAttached(plan, forecast, address, reason);
	}
}
