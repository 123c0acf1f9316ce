/*
 * object_steps.c
 *		The statements for indexes and constraints.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "server/catalogs.h"

char *
ObjectDescription(ObjectKind kind, const char *name)
{
	return psprintf("%s %s", ObjectKindName(kind), name);
}

static char *
IndexName(const MigrationPlan *plan, const char *name)
{
	return NameQualify(plan->comparison->table->namespace, name);
}

/* What a reason adds for a foreign key, whose steps also lock and read the table that it refers to. */
char *
ObjectNeighborNote(const Definition *definition)
{
	return definition != NULL && definition->type == CONSTR_FOREIGN && !definition->referencesItself
			   ? psprintf(", which also locks %s", definition->referencedSql)
			   : "";
}

void
ObjectPlanDrop(MigrationPlan *plan, const TableObject *object)
{
	char *reason = psprintf("drop %s", ObjectDescription(object->kind, object->name));
	Oid referenced = object->contype == CONSTRAINT_FOREIGN
						 ? CatalogsConstraint(object->constraintOid)->confrelid
						 : InvalidOid;

	if (OidIsValid(referenced) && referenced != object->relid)
		reason = psprintf("%s, which also locks %s", reason, RelationSql(referenced));
	if (object->kind == OBJECT_KIND_INDEX)
		PlanAddOn(plan, object->relid, reason,
				  psprintf("DROP INDEX %s", RelationSql(object->indexOid)));
	else
		PlanAddOn(plan, object->relid, reason,
				  psprintf("ALTER TABLE %s DROP CONSTRAINT %s", RelationSql(object->relid),
						   quote_identifier(object->name)));
	if (OidIsValid(referenced))
		PlanLock(plan, referenced, AccessExclusiveLock);
}

/* CREATE INDEX, for an index or for a key that will use it. */
char *
ObjectIndexSql(const ObjectWork *work, const char *name, const char *table, bool concurrently)
{
	return psprintf("CREATE %sINDEX %s%s ON %s %s", work->definition->unique ? "UNIQUE " : "",
					concurrently ? "CONCURRENTLY " : "", quote_identifier(name), table,
					work->definition->indexSql);
}

/* Give a new object what the one that it replaces had beside its definition. */
void
ObjectPlanRestore(MigrationPlan *plan, const ObjectWork *work)
{
	const TableObject *old = work->replaces;
	const char *name = quote_identifier(work->name);
	char *comment;

	if (old == NULL)
		return;
	comment = old->kind == OBJECT_KIND_INDEX
				  ? GetComment(old->indexOid, RelationRelationId, 0)
				  : GetComment(old->constraintOid, ConstraintRelationId, 0);
	if (comment != NULL)
		PlanComment(plan,
					work->kind == OBJECT_KIND_INDEX
						? psprintf("INDEX %s", IndexName(plan, work->name))
						: psprintf("CONSTRAINT %s ON %s", name, plan->comparison->table->sql),
					comment);
	if (!OidIsValid(old->indexOid) || !DefinitionHasIndex(work->definition))
		return;

	if (get_index_isreplident(old->indexOid) && DefinitionIdentifiesRows(work->definition))
		PlanAlter(plan, "keep the replica identity",
				  psprintf("REPLICA IDENTITY USING INDEX %s", name));
	if (get_index_isclustered(old->indexOid) && work->definition->predicate == NULL)
		PlanAlter(plan, "keep the clustering index", psprintf("CLUSTER ON %s", name));
	PartitionIndexesPlan(plan, old->indexOid, IndexName(plan, work->name), work->definition);
}

/* Nobody may lock a table through us who could not refer to it. */
static void
LockReferenced(MigrationPlan *plan, Oid relid)
{
	if (pg_class_aclcheck(relid, GetUserId(), ACL_REFERENCES) == ACLCHECK_OK)
		PlanLock(plan, relid, ShareRowExclusiveLock);
}

void
ObjectPlanBuild(MigrationPlan *plan, const ObjectWork *work)
{
	const Definition *definition = work->definition;
	char *reason = psprintf("add %s%s", ObjectDescription(work->kind, work->name),
							ObjectNeighborNote(definition));
	Step *step;

	if (work->kind == OBJECT_KIND_INDEX)
		step = PlanAdd(plan, reason,
					   ObjectIndexSql(work, work->name, plan->comparison->table->sql, false));
	else
		step = PlanAlter(
			plan, reason,
			psprintf("ADD CONSTRAINT %s %s%s", quote_identifier(work->name), definition->sql.data,
					 definition->notValid && !definition->notEnforced ? " NOT VALID" : ""));
	step->scan = !definition->notValid;
	if (definition->type == CONSTR_FOREIGN && !definition->notValid)
		StepChecksForeignKey(plan, step, step->relid);
	if (definition->type == CONSTR_FOREIGN && !definition->referencesItself)
		LockReferenced(plan, RelationFind(definition->referencedSql, NoLock, false)->relid);
	ObjectPlanRestore(plan, work);
}

/* Validate a constraint of the table, or of one of its partitions.  A check needs no definition. */
void
ObjectPlanValidation(MigrationPlan *plan, Oid relid, const char *name, const Definition *definition)
{
	Step *step = PlanAddOn(
		plan, relid, psprintf("validate constraint %s%s", name, ObjectNeighborNote(definition)),
		psprintf("ALTER TABLE %s VALIDATE CONSTRAINT %s", RelationSql(relid),
				 quote_identifier(name)));

	step->scan = true;
	if (definition != NULL && definition->type == CONSTR_FOREIGN)
		StepChecksForeignKey(plan, step, relid);
}

/* Those that exist, and are to be validated; after their renames. */
void
ObjectsPlanValidations(Alteration *alteration)
{
	foreach_ptr(ObjectDiff, diff, alteration->validations)
		ObjectPlanValidation(alteration->plan, diff->actual->relid,
							 (diff->renamed ? diff->requested : diff->actual)->name,
							 diff->definition);
}

static void
PlanRename(MigrationPlan *plan, const TableObject *object, const char *from, const char *to)
{
	char *reason = psprintf("rename %s to %s", ObjectDescription(object->kind, from), to);

	if (object->kind == OBJECT_KIND_INDEX)
		PlanAddOther(
			plan, reason,
			psprintf("ALTER INDEX %s RENAME TO %s", IndexName(plan, from), quote_identifier(to)));
	else
		PlanAlter(
			plan, reason,
			psprintf("RENAME CONSTRAINT %s TO %s", quote_identifier(from), quote_identifier(to)));
}

/* An object whose name another one is to get steps aside first. */
void
ObjectsPlanRenames(Alteration *alteration)
{
	List *wanted = NIL;
	List *current = NIL;

	foreach_ptr(ObjectDiff, diff, alteration->renames)
		wanted = lappend(wanted, diff->requested->name);
	foreach_ptr(ObjectDiff, diff, alteration->renames)
	{
		char *name = diff->actual->name;

		if (StringsContain(wanted, name))
		{
			name = PlanChooseName(alteration->plan, NIL, "swap");
			PlanRename(alteration->plan, diff->actual, diff->actual->name, name);
		}
		current = lappend(current, name);
	}
	foreach_ptr(ObjectDiff, diff, alteration->renames)
		PlanRename(alteration->plan, diff->actual, list_nth(current, foreach_current_index(diff)),
				   diff->requested->name);
}
