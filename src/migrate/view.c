/*
 * view.c
 *		Creating a view, or replacing one with a view of any shape.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "migrate/apply.h"
#include "migrate/view.h"
#include "schema/catalog.h"
#include "server/query.h"
#include "server/session.h"

/* CREATE OR REPLACE VIEW can only add columns at the end. */
static bool
OnlyAppends(List *old, List *fields)
{
	foreach_ptr(Field, column, old)
	{
		const Field *field = foreach_current_index(column) < list_length(fields)
								 ? list_nth(fields, foreach_current_index(column))
								 : NULL;

		if (field == NULL || strcmp(field->name, column->name) != 0 ||
			!SqlTypeSame(field->type->sql, column->type->sql) ||
			field->collationOid != column->collationOid)
			return false;
	}
	return true;
}

/* Drop the view and create it, with all that it had and all that stood on it. */
static void
Replace(LockTrial *trial, const NamedRelation *view, List *fields, const char *create)
{
	MigrationOptions options = {0};
	MigrationPlan plan = {.comparison = CompareWithNothing(view, SchemaMake(fields)),
						  .options = &options,
						  .replaces = true,
						  .family = list_make1_oid(view->relid)};

	Dependents dependents = {0};

	foreach_ptr(Field, old, CatalogColumns(view->relid)->fields)
		if (FieldIndexExact(plan.comparison->after->columns, old->name) == NULL)
			DependentsRefuseReaders(&plan, old);
	DependentsOfTable(&plan, &dependents);
	RebuildPlanDrops(&plan, &dependents);
	PlanAddOther(&plan, "drop the view", psprintf("DROP VIEW %s", view->sql));
	PlanAddOther(&plan, "create the view", create);
	RebuildPlanViewParts(&plan, view->relid, fields);
	RebuildPlanCreates(&plan, &dependents);

	PlanRunIfLocked(trial, &plan);
}

typedef struct ViewDefinition
{
	const char *name;
	List *fields;
	const char *select;
	int lockTimeout;
	char *sql; /* the result: its qualified name */
} ViewDefinition;

static void
AttemptDefinition(LockTrial *trial, void *arg)
{
	ViewDefinition *definition = arg;
	NamedRelation *view;
	const char *with = "";
	char *create;

	LockTrialTask(trial, psprintf("create view %s", definition->name), definition->lockTimeout);
	view = RelationFindOwned(definition->name, AccessShareLock);
	if (OidIsValid(view->relid))
	{
		if (get_rel_relkind(view->relid) != RELKIND_VIEW)
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("%s exists, and is not a view", view->sql),
					errhint("Give the view another name."));
		with = AttributesWithClause(view->relid);
		LockTrialWant(trial, view->relid, AccessExclusiveLock);
	}
	create = psprintf("CREATE OR REPLACE VIEW %s%s AS %s", view->sql, with, definition->select);

	if (OidIsValid(view->relid) &&
		!OnlyAppends(CatalogColumns(view->relid)->fields, definition->fields))
		Replace(trial, view, definition->fields, create);
	else if (!LockTrialLacks(trial))
		QueryRunCommands(create);
	definition->sql = view->sql;
}

/* The fields are those of the SELECT.  Return the view. */
Oid
ViewDefine(const char *name, List *fields, const char *select, int lockTimeout)
{
	ViewDefinition definition = {name, fields, select, lockTimeout, NULL};

	LockTrialRun(AttemptDefinition, &definition);
	return RelationFind(definition.sql, NoLock, false)->relid;
}
