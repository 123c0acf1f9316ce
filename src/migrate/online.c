/*
 * online.c
 *		The low-lock form of a plan, whose steps commit one by one.
 *
 * The slow work happens under weak locks, on objects with temporary names.  A
 * name is a hash of what it is for, so planning again after an interruption
 * finds what is done and goes on from there.  
 *
 * Writers work between any two steps.  A row that is refused before and after the
 * plan must be refused there too, so a rule goes only when its successors are in
 * force.  One that is valid before and after must be valid there too, so a new
 * rule waits for the default that satisfies it.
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
	List *pending;	 /* ObjectWorks that no step has built yet */
	List *unproven;	 /* ObjectWorks that were added NOT VALID, and are to be validated next */
	List *notNull;	 /* ColumnWorks that are yet to be made NOT NULL */
	bool coreDone;	 /* the columns have their final types and defaults */
	bool lostKey;	 /* the step at hand has dropped a foreign key that was in its way */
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
PlanValidation(MigrationPlan *plan, Oid relid, const char *name, const Definition *definition)
{
	Oid existing = get_relation_constraint_oid(relid, name, true);

	if (!OidIsValid(existing) || !CatalogsConstraint(existing)->convalidated)
		ObjectPlanValidation(plan, relid, name, definition);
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

static char *
NotNullCheckName(const Online *online, const ColumnWork *work)
{
	return TemporaryName(online->plan->comparison->table->relid, FieldSql(work->change->actual));
}

/* From this step on, no new row has NULL in the column. */
static void
PlanNotNullCheck(Online *online, const ColumnWork *work)
{
	char *name = NotNullCheckName(online, work);

	/* For a composite value, IS NOT NULL would ask about its fields. */
	if (!HasConstraint(online->plan->comparison->table->relid, name))
		PlanAlter(online->plan, psprintf("forbid NULL in column %s", work->change->path),
				  psprintf("ADD CONSTRAINT %s CHECK (%s IS DISTINCT FROM NULL) NOT VALID", name,
						   FieldSql(work->change->actual)));
	TakeUp(online, name);
}

/* SET NOT NULL does not scan once that check is validated. */
static void
PlanNotNull(Online *online, const ColumnWork *work)
{
	MigrationPlan *plan = online->plan;
	char *name = NotNullCheckName(online, work);
	char *reason = psprintf("forbid NULL in column %s", work->change->path);

	PlanValidation(plan, plan->comparison->table->relid, name, NULL);
	PlanAlter(plan, reason,
			  psprintf("ALTER COLUMN %s SET NOT NULL", FieldSql(work->change->actual)));
	PlanAlter(plan, reason, psprintf("DROP CONSTRAINT %s", name));
	PlanMerge(plan, list_length(plan->steps) - 2);
}

static bool
ChangesDefault(const ColumnWork *work)
{
	return work->change->actual != NULL && work->change->expressionChanged;
}

static bool
RefusesRows(const TableObject *object)
{
	return object->unique || object->kind != OBJECT_KIND_INDEX;
}

static bool
Reads(const Alteration *alteration, const TableObject *object, const ColumnWork *work)
{
	foreach_ptr(FormData_pg_depend, dependent,
				work->action != COLUMN_KEEP ? work->dependents
											: CatalogsDependents(RelationRelationId, object->relid,
																 work->change->actual->attnum))
		if (ObjectsFind(alteration, dependent->classid, dependent->objid) == object)
			return true;
	return false;
}

/* A key whose successor is yet to be built stays through a change of type, if the server can keep it. */
static bool
OutlastsRetype(const Online *online, const TableObject *object)
{
	ErrorData *error;

	foreach_ptr(ObjectWork, work, online->pending)
		if (work->replaces == object && RefusesRows(object) && OidIsValid(object->indexOid))
			return DiffReparse(online->alteration->comparison->after, object, &error) != NULL;
	return false;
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
		/* An old rule may refuse the new default. */
		if (work->action == COLUMN_KEEP
				? ChangesDefault(work) && RefusesRows(object) && Reads(alteration, object, work)
				: Reads(alteration, object, work) &&
					  (work->action != COLUMN_CONVERT || !OutlastsRetype(online, object)))
			return true;
	}
	foreach_ptr(ObjectDiff, diff, alteration->renames)
		if (strcmp(diff->requested->name, object->name) == 0)
			return true;

	return false;
}

/* Do the changes to the columns leave the object as it is, and is its name free? */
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
	return true;
}

/*
 * Is the index to be built before the columns change?  A key over a column whose
 * default changes waits for that default, unless an old key cannot wait for it.
 */
static bool
PrecedesCore(const Online *online, const ObjectWork *work)
{
	bool waits = false;

	if (!DefinitionHasIndex(work->definition) || !CanPrecedeCore(online->alteration, work))
		return false;
	foreach_ptr(Field, field,
				work->definition->unique || work->kind != OBJECT_KIND_INDEX
					? work->definition->fields
					: NIL)
		waits |= ChangesDefault(AlterationColumn(online->alteration, FieldCurrentName(field)));
	foreach_ptr(TableObject, object, waits ? online->drops : NIL)
		if (OidIsValid(object->indexOid) && RefusesRows(object) && IsInTheWay(online, object))
			return true;
	return !waits;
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
			PlanAddOn(online->plan, leaf,
					  psprintf("add constraint %s to a partition%s", work->name,
							   ObjectNeighborNote(definition)),
					  psprintf("ALTER TABLE %s ADD CONSTRAINT %s %s NOT VALID", RelationSql(leaf),
							   name, definition->sql.data));
		PlanValidation(online->plan, leaf, name, definition);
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

	/* An old foreign key to the table itself must not hold on to the key. */
	foreach_ptr(TableObject, other, list_copy(online->drops))
	{
		if (other->contype == CONSTRAINT_FOREIGN && OidIsValid(object->indexOid) &&
			CatalogsConstraint(other->constraintOid)->conindid == object->indexOid)
		{
			PlanDrop(online, other, dependents);
			online->lostKey = true;
		}
	}
	DependentsOfObject(online->alteration, dependents, object);
	RebuildPlanDrops(online->plan, &(Dependents){list_copy_tail(dependents->objects, down), NIL});
	ObjectPlanDrop(online->plan, object);
}

/* The quick part: put the object in force, in place of its predecessor.  The caller merges the steps. */
static void
PlanSwap(Online *online, ObjectWork *work, List *names)
{
	MigrationPlan *plan = online->plan;
	Definition *definition = work->definition;
	bool validates = !DefinitionHasIndex(definition) && !definition->notValid &&
					 !(definition->type == CONSTR_FOREIGN && IsPartitioned(online));
	Dependents dependents = {0};

	online->pending = list_delete_ptr(online->pending, work);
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
	if (validates)
		online->unproven = lappend(online->unproven, work);
}

/*
 * In a step that takes rules away, add every new check and foreign key that can be
 * added by now.  A partitioned table takes no foreign key NOT VALID, so there one
 * is added, and scans, only if the alternative is a gap.
 */
static void
PlanSuccessors(Online *online)
{
	foreach_ptr(ObjectWork, work, list_copy(online->pending))
	{
		const Definition *definition = work->definition;

		if (DefinitionHasIndex(definition) ||
			(!online->coreDone && !CanPrecedeCore(online->alteration, work)))
			continue;
		if (definition->type == CONSTR_FOREIGN &&
			((IsPartitioned(online) && !online->lostKey) ||
			 (definition->referencesItself &&
			  !DependentsHaveKey(online->alteration, definition->referencedColumns))))
			continue;
		PlanSwap(online, work, NIL);
	}
}

/* Make one step of all from the given position on, and validate what that has added. */
static void
FinishStep(Online *online, int first)
{
	PlanMerge(online->plan, first);
	foreach_ptr(ObjectWork, work, online->unproven)
		ObjectPlanValidation(online->plan, online->plan->comparison->table->relid, work->name,
							 work->definition);
	online->unproven = NIL;
	online->lostKey = false;
}

/* Prepare each of the objects, and then put them all in force in one step. */
static void
PlanTogether(Online *online, List *works)
{
	List *prepared = NIL;
	int first;

	foreach_ptr(ObjectWork, work, works)
		prepared = lappend(prepared, PlanPreparation(online, work));
	first = list_length(online->plan->steps);
	foreach_ptr(ObjectWork, work, works)
		PlanSwap(online, work, list_nth(prepared, foreach_current_index(work)));
	if (online->lostKey)
		PlanSuccessors(online);
	FinishStep(online, first);
}

/* Does the object's step take away an old rule, whose work other new objects may share? */
static bool
DisplacesRule(const Online *online, const ObjectWork *work)
{
	foreach_ptr(TableObject, object, online->drops)
		if (RefusesRows(object) &&
			(object == work->replaces || strcmp(object->name, work->name) == 0))
			return true;
	return false;
}

/* First those that only add a rule, one by one; then those that replace one, all at once. */
static void
PlanObjects(Online *online, List *works)
{
	List *displacing = NIL;

	foreach_ptr(ObjectWork, work, works)
	{
		if (DisplacesRule(online, work))
			displacing = lappend(displacing, work);
		else if (list_member_ptr(online->pending, work))
			PlanTogether(online, list_make1(work));
	}
	PlanTogether(online, displacing);
}

static void
RefuseRewrite(const MigrationPlan *plan, int first)
{
	foreach_ptr(Step, step, list_copy_tail(plan->steps, first))
		if (step->rewrite && plan->hasRows)
			PlanRefuse(
				plan, ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf("this rewrites the table, which cannot be done online: %s", step->reason),
				"Make that change with a plain migration first, or leave it out.");
}

/* The one step that changes the columns.  It may loosen them, so the new rules come with it. */
static void
PlanCore(Online *online)
{
	Alteration *alteration = online->alteration;
	MigrationPlan *plan = online->plan;
	int first = list_length(plan->steps);
	List *drops = alteration->drops;
	List *early = NIL;
	bool changes;

	foreach_ptr(TableObject, object, online->drops)
	{
		if (IsInTheWay(online, object))
			early = lappend(early, object);
		else if (OutlastsRetype(online, object))
			alteration->drops = list_difference_ptr(alteration->drops, list_make1(object));
	}
	foreach_ptr(TableObject, key, list_copy(early))
		foreach_ptr(TableObject, other, OidIsValid(key->indexOid) ? online->drops : NIL)
			if (other->contype == CONSTRAINT_FOREIGN && !list_member_ptr(early, other) &&
				CatalogsConstraint(other->constraintOid)->conindid == key->indexOid)
				early = lcons(other, early);
	foreach_ptr(TableObject, object, early)
		online->lostKey |= object->contype == CONSTRAINT_FOREIGN;
	online->drops = list_difference_ptr(online->drops, early);

	AlterationPlanCore(alteration, early, false);
	alteration->drops = drops;
	ObjectsPlanRenames(alteration);
	RefuseRewrite(plan, first);
	online->coreDone = true;

	changes = list_length(plan->steps) > first;
	foreach_ptr(ColumnWork, work, changes ? online->notNull : NIL)
		PlanNotNullCheck(online, work);
	if (changes)
		PlanSuccessors(online);
	FinishStep(online, first);
	foreach_ptr(ColumnWork, work, online->notNull)
	{
		if (!changes)
			PlanNotNullCheck(online, work);
		PlanNotNull(online, work);
	}
}

/* An identity and a primary key need their NOT NULL first.  Any other waits for its default. */
static void
PlanEarlyNotNull(Online *online, List *indexes)
{
	foreach_ptr(ColumnWork, work, online->alteration->columns)
	{
		bool early;

		if (work->change->actual == NULL || !online->plan->hasRows || !ColumnBecomesNotNull(work))
			continue;
		work->notNullDone = true;
		early = work->change->final->identity != '\0';
		foreach_ptr(ObjectWork, index, indexes)
			early |= index->kind == OBJECT_KIND_PRIMARY_KEY &&
					 list_member_ptr(index->definition->fields, work->change->final);
		if (!early)
		{
			online->notNull = lappend(online->notNull, work);
			continue;
		}
		PlanNotNullCheck(online, work);
		PlanNotNull(online, work);
	}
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
					 list_copy(alteration->drops), list_copy(alteration->builds)};
	List *indexes = NIL;
	List *steps;
	int first;

	/* An incoming foreign key can only be put back on a key that is built by then. */
	foreach_ptr(ObjectWork, work, alteration->builds)
		if (PrecedesCore(&online, work))
			indexes = lappend(indexes, work);
	PlanEarlyNotNull(&online, indexes);
	alteration->builds = NIL;
	PlanObjects(&online, indexes);
	PlanCore(&online);

	indexes = NIL;
	foreach_ptr(ObjectWork, work, online.pending)
		if (DefinitionHasIndex(work->definition))
			indexes = lappend(indexes, work);
	PlanObjects(&online, indexes);
	PlanObjects(&online, list_copy(online.pending));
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
