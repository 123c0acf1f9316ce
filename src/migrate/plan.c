/*
 * plan.c
 *		A migration strategy applied to a comparison.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/alter.h"

/* The options of a plain migrate call.  The two arguments may be NULL. */
MigrationOptions
MigrationOptionsResolve(const Schema *requested, const char *policy, const char *strategy)
{
	MigrationOptions options = {
		.policy = SettingResolve(SETTING_MIGRATION_POLICY, policy, &requested->policies),
		.strategy = SettingResolve(SETTING_MIGRATION_STRATEGY, strategy, &requested->policies),
		.lockTimeout = SettingResolve(SETTING_LOCK_TIMEOUT, NULL, &requested->policies),
		.dateOrder = SettingResolve(SETTING_DATE_ORDER, NULL, &requested->policies),
		.allowRewrite = true,
	};

	/* Naming a replacing strategy in the call is consent; a setting or a document is not. */
	options.allowDrop = strategy != NULL && options.strategy >= STRATEGY_ALTER_REPLACE;
	return options;
}

void
PlanRefuse(const MigrationPlan *plan, int sqlstate, const char *problem, const char *hint)
{
	ereport(ERROR, errcode(sqlstate),
			errmsg("cannot migrate %s: %s", plan->comparison->table->sql, problem),
			errhint("%s", hint));
}

static bool
NameIsFree(const MigrationPlan *plan, Oid namespace, const char *name)
{
	const Comparison *comparison = plan->comparison;

	foreach_ptr(TableObject, object, comparison->requested->objects)
		if (StringsSame(object->name, name))
			return false;
	if (StringsContain(plan->takenNames, name))
		return false;

	/* A table that is replaced leaves its names behind. */
	if (plan->replaces)
		return !DiffNameIsHeld(comparison->table, name);
	return !OidIsValid(get_relname_relid(name, namespace)) &&
		   !ConstraintNameExists(name, namespace);
}

/* The name that the server would choose, but known to the steps that follow. */
char *
PlanChooseNameFor(MigrationPlan *plan, const char *table, Oid namespace, List *columns,
				  const char *label)
{
	char *joined = columns != NIL ? StringsJoin(columns, "_") : NULL;

	for (int attempt = 0;; attempt++)
	{
		char *name =
			makeObjectName(table, joined, attempt == 0 ? label : psprintf("%s%d", label, attempt));

		CHECK_FOR_INTERRUPTS();
		if (NameIsFree(plan, namespace, name))
		{
			plan->takenNames = lappend(plan->takenNames, name);
			return name;
		}
	}
}

char *
PlanChooseName(MigrationPlan *plan, List *columns, const char *label)
{
	const NamedRelation *table = plan->comparison->table;

	return PlanChooseNameFor(plan, table->name, table->namespace, columns, label);
}

static void
ReportDifferences(const Comparison *comparison, int level)
{
	char *summary = CompareSummary(comparison);

	ereport(
		level, errcode(level == ERROR ? ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE : ERRCODE_WARNING),
		errmsg("%s does not match the requested schema", comparison->table->sql),
		errdetail_internal("%s", summary),
		errhint("The strategy %s changes nothing; ALTER does.", level == ERROR ? "FAIL" : "NEVER"));
}

static void
PlanExisting(MigrationPlan *plan)
{
	char relkind = plan->comparison->actual->relkind;
	MigrationStrategy strategy = plan->options->strategy;
	Alteration *alteration;
	const char *obstacle;
	const char *hint;

	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE &&
		relkind != RELKIND_FOREIGN_TABLE)
		PlanRefuse(plan, ERRCODE_WRONG_OBJECT_TYPE, "it is not a table",
				   "Use diff to compare it, or create_view to read it in the requested shape.");
	plan->family = RelationFamily(plan->comparison->table->relid);
	foreach_oid(member, plan->family)
		plan->hasRows |= get_rel_relkind(member) == RELKIND_RELATION;

	if (strategy == STRATEGY_REPLACE)
	{
		ReplacePlan(plan, "the strategy is REPLACE");
		return;
	}
	alteration = AlterationCreate(plan);
	obstacle = AlterationObstacle(alteration, &hint);
	if (obstacle == NULL)
		AlterationPlan(alteration);
	else if (strategy == STRATEGY_ALTER_REPLACE)
		ReplacePlan(plan, obstacle);
	else
		PlanRefuse(
			plan, ERRCODE_FEATURE_NOT_SUPPORTED, obstacle,
			psprintf("%s The strategy ALTER_REPLACE would replace the table, and lose its rows.",
					 hint));
}

/* Planning reads only the catalog, and changes nothing. */
MigrationPlan *
PlanBuild(Comparison *comparison, const MigrationOptions *options)
{
	MigrationPlan *plan = palloc0(sizeof(MigrationPlan));

	plan->comparison = comparison;
	plan->options = options;
	if (!comparison->required)
		return plan;

	if (options->strategy == STRATEGY_NEVER || options->strategy == STRATEGY_FAIL)
		ReportDifferences(comparison, options->strategy == STRATEGY_FAIL ? ERROR : WARNING);
	else if (comparison->actual == NULL)
	{
		plan->comparison = CompareWithNothing(comparison->table, comparison->requested);
		CreatePlan(plan);
	}
	else
		PlanExisting(plan);
	PlanMeasure(plan);
	return plan;
}

/* Say what the plan leaves out.  A migration plans several times, but says this once. */
void
PlanAnnounce(const MigrationPlan *plan)
{
	const char *table = plan->comparison->table->sql;

	foreach_ptr(ColumnChange, change, plan->steps != NIL ? plan->comparison->columns : NIL)
		if (change->passedOver)
			ereport(
				NOTICE,
				errmsg(
					"the \"%s\" of column \"%s\" of %s is passed over: it has been applied before",
					change->requested->from != NIL ? "from" : "using", change->path, table),
				errhint(
					"It can be taken out of the document. To run it again, have reconcile.mark_applied forget it."));
	if (plan->forgets)
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg(
				"the expressions that are applied to %s cannot be remembered, and could run again",
				table),
			errhint("Run ALTER EXTENSION reconcile UPDATE first."));
}
