/*
 * online.c
 *		The low-lock form of a plan, whose steps commit one by one.
 *
 * The slow work happens under weak locks, on objects with temporary names.  A
 * name is a hash of what it is for, so planning again after an interruption
 * finds what is done and goes on from there.  Between any two steps the table
 * has all the keys and dependents that it had before, or their successors.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "schema/catalog.h"
#include "server/catalogs.h"

typedef struct Online
{
	Alteration *alteration;
	MigrationPlan *plan;
	List *leftovers; /* those that no step has taken up yet */
	List *drops;	 /* those that no step has dropped yet */
} Online;

static char *
TemporaryName(Oid relid, const char *purpose)
{
	char *key = psprintf("%s %s", RelationSql(relid), purpose);

	return psprintf(TEMPORARY_PREFIX "%08x%08x",
					hash_bytes((unsigned char *) key, (int) strlen(key)),
					(uint32) hash_bytes_extended((unsigned char *) key, (int) strlen(key), 1));
}

static void
TakeUp(Online *online, const char *name)
{
	foreach_ptr(TableObject, object, online->alteration->comparison->leftovers)
		if (strcmp(object->name, name) == 0)
			online->leftovers = list_delete_ptr(online->leftovers, object);
}

static bool
HasConstraint(Oid relid, const char *name)
{
	return OidIsValid(get_relation_constraint_oid(relid, name, true));
}

/* Validate a constraint that this run adds, or that an earlier one added and did not validate. */
static void
PlanValidation(MigrationPlan *plan, Oid relid, const char *name, ConstrType type)
{
	Oid existing = get_relation_constraint_oid(relid, name, true);

	if (!OidIsValid(existing) || !CatalogsConstraint(existing)->convalidated)
		ObjectPlanValidation(plan, relid, name, type);
}

static bool
IsPartitioned(const Online *online)
{
	return online->alteration->comparison->actual->relkind == RELKIND_PARTITIONED_TABLE;
}

/* The table, or those of its partitions that store rows. */
static List *
Leaves(const Online *online)
{
	List *leaves = NIL;

	if (!IsPartitioned(online))
		return list_make1_oid(online->alteration->comparison->table->relid);
	foreach_oid(member, online->plan->family)
		if (get_rel_relkind(member) == RELKIND_RELATION)
			leaves = lappend_oid(leaves, member);
	return leaves;
}

/* SET NOT NULL does not scan once a validated check proves it. */
static void
PlanNotNull(Online *online, ColumnWork *work)
{
	MigrationPlan *plan = online->plan;
	Oid relid = plan->comparison->table->relid;
	const char *column = FieldSql(work->change->actual);
	char *name = TemporaryName(relid, column);
	char *reason = psprintf("forbid NULL in column %s", work->change->path);

	/* For a composite value, IS NOT NULL would ask about its fields. */
	if (!HasConstraint(relid, name))
		PlanAlter(
			plan, reason,
			psprintf("ADD CONSTRAINT %s CHECK (%s IS DISTINCT FROM NULL) NOT VALID", name, column));
	TakeUp(online, name);
	PlanValidation(plan, relid, name, CONSTR_CHECK);
	PlanAlter(plan, reason, psprintf("ALTER COLUMN %s SET NOT NULL", column));
	PlanAlter(plan, reason, psprintf("DROP CONSTRAINT %s", name));
	PlanMerge(plan, list_length(plan->steps) - 2);
	work->notNullDone = true;
}

/* Must the object go before the columns change, or before another is renamed? */
static bool
IsInTheWay(const Online *online, const TableObject *object)
{
	const Alteration *alteration = online->alteration;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const ColumnChange *change = work->change;

		if (object->kind == OBJECT_KIND_PRIMARY_KEY && change->actual != NULL &&
			change->final != NULL && !FieldIsNotNull(change->final) &&
			StringsContain(object->columns, change->actual->name))
			return true;
		foreach_ptr(FormData_pg_depend, dependent, work->dependents)
			if (ObjectsFind(alteration, dependent->classid, dependent->objid) == object)
				return true;
	}
	foreach_ptr(ObjectDiff, diff, alteration->renames)
		if (strcmp(diff->requested->name, object->name) == 0)
			return true;

	return false;
}

/* Is it an index that the changes to the columns leave as it is, and whose name is free? */
static bool
CanPrecedeCore(const Alteration *alteration, const ObjectWork *work)
{
	foreach_ptr(Field, field, work->definition->fields)
	{
		const ColumnWork *column = AlterationColumn(alteration, FieldCurrentName(field));
		const Field *actual = column != NULL ? column->change->actual : NULL;

		if (actual == NULL ||
			(column->action != COLUMN_KEEP &&
			 (work->definition->hasExpression || actual->type->sql.oid != field->type->sql.oid ||
			  actual->collationOid != field->collationOid ||
			  alteration->comparison->actual->relkind != RELKIND_RELATION)))
			return false;
	}
	foreach_ptr(ObjectDiff, diff, alteration->renames)
		if (strcmp(diff->actual->name, work->name) == 0)
			return false;
	return DefinitionHasIndex(work->definition);
}

static void
PlanCore(Online *online)
{
	MigrationPlan *plan = online->plan;
	int first = list_length(plan->steps);
	List *early = NIL;
	ListCell *cell;

	foreach_ptr(TableObject, object, online->drops)
		if (IsInTheWay(online, object))
			early = lappend(early, object);
	online->drops = list_difference_ptr(online->drops, early);

	AlterationPlanCore(online->alteration, early, false);
	ObjectsPlanRenames(online->alteration);
	for_each_from(cell, plan->steps, first)
	{
		Step *step = lfirst(cell);

		if (step->rewrite && plan->hasRows)
			PlanRefuse(
				plan, ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf("this rewrites the table, which cannot be done online: %s", step->reason),
				"Make that change with a plain migration first, or leave it out.");
	}
	PlanMerge(plan, first);
}

/* Build the index on one table, unless an earlier run did; return its name. */
static char *
PlanIndex(Online *online, const ObjectWork *work, Oid relid)
{
	char *name = TemporaryName(relid, ObjectIndexSql(work, work->name, "", false));
	Oid existing = get_relname_relid(name, get_rel_namespace(relid));
	char *reason = psprintf("build %s", ObjectDescription(work->kind, work->name));

	TakeUp(online, name);
	if (OidIsValid(existing) && get_index_isvalid(existing))
		return name;
	if (OidIsValid(existing))
		PlanAddOn(online->plan, relid, "drop an unfinished index",
				  psprintf("DROP INDEX CONCURRENTLY %s", RelationSql(existing)));
	PlanAddOn(online->plan, relid, reason, ObjectIndexSql(work, name, RelationSql(relid), true))
		->scan = true;
	return name;
}

/* Give a finished index its real name, or make it the key. */
static void
PlanAdoption(Online *online, const ObjectWork *work, Oid relid, const char *index)
{
	MigrationPlan *plan = online->plan;
	const Definition *definition = work->definition;
	char *reason = psprintf("add %s", ObjectDescription(work->kind, work->name));
	const char *name = work->name;

	if (IsPartitioned(online))
		name = PlanChooseNameFor(plan, get_rel_name(relid), get_rel_namespace(relid),
								 definition->type == CONSTR_PRIMARY ? NIL : definition->keyNames,
								 definition->type == CONSTR_PRIMARY	 ? "pkey"
								 : definition->type == CONSTR_UNIQUE ? "key"
																	 : "idx");
	PlanAddOther(plan, reason,
				 psprintf("ALTER INDEX %s RENAME TO %s",
						  NameQualify(get_rel_namespace(relid), index), quote_identifier(name)));
	if (work->kind != OBJECT_KIND_INDEX)
		PlanAddOn(plan, relid, reason,
				  psprintf("ALTER TABLE %s ADD %s USING INDEX %s%s", RelationSql(relid),
						   definition->type == CONSTR_PRIMARY ? "PRIMARY KEY" : "UNIQUE",
						   quote_identifier(name), definition->deferral));
}

/* Has the partition an equal object of its own, which the parent's will adopt? */
static bool
HasEqual(const Online *online, Oid partition, const ObjectWork *work)
{
	const Scope *scope = online->alteration->comparison->after;

	foreach_ptr(TableObject, object, CatalogSchema(partition)->objects)
	{
		ErrorData *error;
		Definition *own;

		if (object->kind != work->kind || object->inherited || object->invalid ||
			ObjectsDropped(
				online->alteration,
				OidIsValid(object->constraintOid) ? ConstraintRelationId : RelationRelationId,
				OidIsValid(object->constraintOid) ? object->constraintOid : object->indexOid))
			continue;
		own = DiffReparse(scope, object, &error);
		if (own != NULL && own->unique == work->definition->unique &&
			strcmp(DefinitionKey(scope, work->kind, own),
				   DefinitionKey(scope, work->kind, work->definition)) == 0)
			return true;
	}
	return false;
}

/* Before the swap: the slow part, on each table that stores rows.  A name is NULL if that is done. */
static List *
PlanPreparation(Online *online, const ObjectWork *work)
{
	const Definition *definition = work->definition;
	List *names = NIL;

	foreach_oid(leaf, Leaves(online))
	{
		char *name;

		if (definition->indexSql == NULL &&
			(definition->type != CONSTR_FOREIGN || definition->notValid || !IsPartitioned(online)))
			break;
		if (IsPartitioned(online) && HasEqual(online, leaf, work))
		{
			names = lappend(names, NULL);
			continue;
		}
		if (definition->indexSql != NULL)
		{
			names = lappend(names, PlanIndex(online, work, leaf));
			continue;
		}

		/* A partitioned table takes no foreign key NOT VALID, but adopts those of its partitions. */
		name = TemporaryName(leaf, definition->sql.data);
		TakeUp(online, name);
		if (!HasConstraint(leaf, name))
			PlanAddOn(online->plan, leaf, psprintf("add constraint %s to a partition", work->name),
					  psprintf("ALTER TABLE %s ADD CONSTRAINT %s %s NOT VALID", RelationSql(leaf),
							   name, definition->sql.data));
		PlanValidation(online->plan, leaf, name, CONSTR_FOREIGN);
		names = lappend(names, name);
	}
	return names;
}

/* Take down the dependents of an object that is still there, and drop it. */
static void
PlanDrop(Online *online, const TableObject *object, Dependents *dependents)
{
	int down = list_length(dependents->objects);

	if (!list_member_ptr(online->drops, object))
		return;
	online->drops = list_delete_ptr(online->drops, unconstify(TableObject *, object));
	DependentsOfObject(online->alteration, dependents, object);
	RebuildPlanDrops(online->plan, &(Dependents){list_copy_tail(dependents->objects, down), NIL});
	ObjectPlanDrop(online->plan, object);
}

static void
PlanObject(Online *online, ObjectWork *work)
{
	MigrationPlan *plan = online->plan;
	Definition *definition = work->definition;
	List *names = PlanPreparation(online, work);
	bool validates = !DefinitionHasIndex(definition) && !definition->notValid &&
					 !(definition->type == CONSTR_FOREIGN && IsPartitioned(online));
	int first = list_length(plan->steps);
	Dependents dependents = {0};

	online->alteration->builds = lappend(online->alteration->builds, work);
	PlanDrop(online, work->replaces, &dependents);
	foreach_ptr(TableObject, object, list_copy(online->drops))
		if (strcmp(object->name, work->name) == 0)
			PlanDrop(online, object, &dependents);
	foreach_oid(leaf, names != NIL ? Leaves(online) : NIL)
	{
		char *name = list_nth(names, foreach_current_index(leaf));

		if (name == NULL)
			continue;
		if (definition->indexSql != NULL)
			PlanAdoption(online, work, leaf, name);
		else
			PlanAddOn(
				plan, leaf, psprintf("add constraint %s", work->name),
				psprintf("ALTER TABLE %s RENAME CONSTRAINT %s TO %s", RelationSql(leaf), name,
						 quote_identifier(HasConstraint(leaf, work->name) && work->replaces == NULL
											  ? PlanChooseName(plan, definition->keyNames, "fkey")
											  : work->name)));
	}

	if (names != NIL && !IsPartitioned(online))
		ObjectPlanRestore(plan, work);
	else
	{
		int position = list_length(plan->steps);

		definition->notValid |= validates;
		ObjectPlanBuild(plan, work);
		if (names != NIL)
			((Step *) list_nth(plan->steps, position))->scan = false;
	}
	RebuildPlanCreates(plan, &dependents);
	PlanMerge(plan, first);
	if (validates)
		ObjectPlanValidation(plan, plan->comparison->table->relid, work->name, definition->type);
}

static void
PlanLateDrop(Online *online, const TableObject *object)
{
	MigrationPlan *plan = online->plan;
	int first = list_length(plan->steps);
	Dependents dependents = {0};

	PlanDrop(online, object, &dependents);
	RebuildPlanCreates(plan, &dependents);
	PlanMerge(plan, first);
	if (object->kind == OBJECT_KIND_INDEX && dependents.objects == NIL &&
		get_rel_relkind(object->indexOid) == RELKIND_INDEX)
	{
		Step *blocking = llast(plan->steps);

		plan->steps = list_delete_last(plan->steps);
		PlanAddOn(plan, object->relid, blocking->reason,
				  psprintf("DROP INDEX CONCURRENTLY %s", RelationSql(object->indexOid)));
	}
}

void
OnlinePlan(Alteration *alteration)
{
	MigrationPlan *plan = alteration->plan;
	Online online = {alteration, plan, list_copy(alteration->comparison->leftovers),
					 list_copy(alteration->drops)};
	List *builds = alteration->builds;
	List *steps;
	int first;

	foreach_ptr(ColumnWork, work, alteration->columns)
		if (work->change->actual != NULL && plan->hasRows && ColumnBecomesNotNull(work))
			PlanNotNull(&online, work);
	/* An old foreign key must not hold on to a key that is being replaced. */
	foreach_ptr(TableObject, object, list_copy(online.drops))
		if (object->contype == CONSTRAINT_FOREIGN &&
			(ObjectsReplacement(alteration, object) == NULL ||
			 CatalogsConstraint(object->constraintOid)->confrelid ==
				 plan->comparison->table->relid))
			PlanLateDrop(&online, object);
	/* An incoming foreign key can only be put back on a key that is built by then. */
	alteration->builds = NIL;
	for (int replaces = 0; replaces <= 1; replaces++)
		foreach_ptr(ObjectWork, work, builds)
			if ((work->replaces != NULL) == replaces && CanPrecedeCore(alteration, work))
				PlanObject(&online, work);
	PlanCore(&online);
	foreach_ptr(ObjectWork, work, list_difference_ptr(builds, alteration->builds))
		PlanObject(&online, work);
	ObjectsPlanValidations(alteration);
	while (online.drops != NIL)
		PlanLateDrop(&online, linitial(online.drops));

	first = list_length(plan->steps);
	AlterationPlanColumnRenames(alteration);
	CompositesPlanLate(plan);
	PlanMerge(plan, first);

	/* Only now is it known which leftovers are of no use; they go first. */
	steps = plan->steps;
	plan->steps = NIL;
	online.drops = online.leftovers;
	while (online.drops != NIL)
		PlanLateDrop(&online, linitial(online.drops));
	plan->steps = list_concat(plan->steps, steps);
}
