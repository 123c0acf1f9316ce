/*
 * blockers.c
 *		Changes that the server would refuse, refused by name while planning.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_constraint.h"
#include "commands/tablecmds.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "server/catalogs.h"

static void
CheckColumn(const Alteration *alteration, const ColumnWork *work)
{
	const MigrationPlan *plan = alteration->plan;
	const ColumnChange *change = work->change;
	const Field *actual = change->actual;

	if (change->unresolved)
		PlanRefuse(
			plan, ERRCODE_DATATYPE_MISMATCH,
			psprintf("no type holds every value of both %s and %s, for column \"%s\"",
					 TypeSql(actual->type), TypeSql(change->final->type), change->path),
			"Use the policy STRICT, which checks each value, or give the field a \"using\".");
	if (change->computed && alteration->comparison->actual->relkind == RELKIND_FOREIGN_TABLE)
		PlanRefuse(plan, ERRCODE_WRONG_OBJECT_TYPE,
				   psprintf("a foreign table has no rows to fill column \"%s\" in", change->path),
				   "Migrate the remote table, then this one without \"using\" and \"from\".");
	if (actual == NULL)
		return;

	if (actual->inherited && (work->action != COLUMN_KEEP || change->final->currentName != NULL))
		PlanRefuse(plan, ERRCODE_INVALID_TABLE_DEFINITION,
				   psprintf("column \"%s\" is inherited", actual->name),
				   "Migrate the parent table.");
	if (actual->virtual && change->final != NULL && change->final->generatedSql == NULL)
		PlanRefuse(plan, ERRCODE_FEATURE_NOT_SUPPORTED,
				   psprintf("virtual column \"%s\" has no values to keep", actual->name),
				   "Make it a stored generated column first.");
	if (work->action == COLUMN_REBUILD && work->readByOthers)
		PlanRefuse(plan, ERRCODE_FEATURE_NOT_SUPPORTED,
				   psprintf("a \"using\" reads column \"%s\", which is to be generated anew",
							actual->name),
				   "Make the two changes in separate migrations.");
}

/* ALTER TYPE parses each index and constraint of the column again. */
static void
CheckStillParses(const Alteration *alteration, const TableObject *object)
{
	ErrorData *error;

	if (DiffReparse(alteration->comparison->after, object, &error) == NULL)
		PlanRefuse(alteration->plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				   psprintf("with the new column types, %s", error->message),
				   "Give it a new definition in the document, or drop it first.");
}

static Oid
FinalType(const Alteration *alteration, Oid relid, AttrNumber attnum)
{
	ColumnWork *work = list_member_oid(alteration->plan->family, relid)
						   ? AlterationColumn(alteration, get_attname(relid, attnum, false))
						   : NULL;

	return getBaseType(work != NULL && work->change->final != NULL
						   ? work->change->final->type->sql.oid
						   : get_atttype(relid, attnum));
}

/* The server carries a foreign key over, if the two sides can still be compared. */
static void
CheckForeignKey(Alteration *alteration, HeapTuple tuple)
{
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(tuple);
	MigrationPlan *plan = alteration->plan;
	AttrNumber referencing[INDEX_MAX_KEYS];
	AttrNumber referenced[INDEX_MAX_KEYS];
	int count;

	DeconstructFkConstraintRow(tuple, &count, referencing, referenced, NULL, NULL, NULL, NULL,
							   NULL);
	for (int i = 0; i < count; i++)
	{
		Oid from = FinalType(alteration, form->conrelid, referencing[i]);
		Oid to = FinalType(alteration, form->confrelid, referenced[i]);

		if (lookup_type_cache(from, TYPECACHE_BTREE_OPFAMILY)->btree_opf !=
				lookup_type_cache(to, TYPECACHE_BTREE_OPFAMILY)->btree_opf &&
			!can_coerce_type(1, &from, &to, COERCION_IMPLICIT))
			PlanRefuse(
				plan, ERRCODE_DATATYPE_MISMATCH,
				psprintf("%s could not compare %s with %s",
						 CatalogsDescribe(ConstraintRelationId, form->oid),
						 SqlTypeName(SqlTypeOf(from)), SqlTypeName(SqlTypeOf(to))),
				"Drop the foreign key, migrate both tables, and add it again, in one transaction.");
	}
	plan->neighbors = list_append_unique_oid(
		list_append_unique_oid(plan->neighbors, form->conrelid), form->confrelid);
}

static void
CheckRetype(Alteration *alteration, const ColumnWork *work)
{
	foreach_ptr(FormData_pg_depend, dependent, work->dependents)
	{
		const TableObject *object = ObjectsFind(alteration, dependent->classid, dependent->objid);
		HeapTuple tuple;

		if (ObjectsDropped(alteration, dependent->classid, dependent->objid))
			continue;
		if (object != NULL && object->contype != CONSTRAINT_FOREIGN)
			CheckStillParses(alteration, object);
		if (dependent->classid != ConstraintRelationId)
			continue;
		tuple = CatalogsRow(ConstraintRelationId, dependent->objid);
		if (((Form_pg_constraint) GETSTRUCT(tuple))->contype == CONSTRAINT_FOREIGN)
			CheckForeignKey(alteration, tuple);
	}
}

/* No column can change its type while another table stores rows of this one. */
static void
CheckRowType(const MigrationPlan *plan)
{
	Relation relation = relation_open(plan->comparison->table->relid, AccessShareLock);

	find_composite_type_dependencies(relation->rd_rel->reltype, relation, NULL);
	relation_close(relation, NoLock);
}

static void
CheckDrop(const Alteration *alteration, const TableObject *object)
{
	const ObjectWork *replacement = ObjectsReplacement(alteration, object);
	char *description = ObjectDescription(object->kind, object->name);

	if (object->inherited)
		PlanRefuse(alteration->plan, ERRCODE_INVALID_TABLE_DEFINITION,
				   psprintf("%s is inherited", description), "Migrate the parent table.");
	if (OidIsValid(object->indexOid) && get_index_isreplident(object->indexOid) &&
		(replacement == NULL || !replacement->definition->unique ||
		 replacement->definition->predicate != NULL || replacement->definition->hasExpression))
		PlanRefuse(alteration->plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				   psprintf("%s is the replica identity, and nothing takes its place", description),
				   "Choose another with ALTER TABLE ... REPLICA IDENTITY first.");
}

static void
CheckBuild(const Alteration *alteration, const ObjectWork *work)
{
	char *description = ObjectDescription(work->kind, work->name);

	if (alteration->comparison->actual->relkind == RELKIND_FOREIGN_TABLE &&
		work->definition->type != CONSTR_CHECK)
		PlanRefuse(alteration->plan, ERRCODE_WRONG_OBJECT_TYPE,
				   psprintf("a foreign table cannot have %s", description),
				   "Add it to the remote table instead.");
	foreach_ptr(TableObject, kept, alteration->comparison->keptObjects)
	{
		if (strcmp(kept->name, work->name) == 0 && !list_member_ptr(alteration->drops, kept) &&
			((OidIsValid(kept->indexOid) && DefinitionHasIndex(work->definition)) ||
			 (OidIsValid(kept->constraintOid) && work->kind != OBJECT_KIND_INDEX)))
			PlanRefuse(alteration->plan, ERRCODE_DUPLICATE_OBJECT,
					   psprintf("the name of %s belongs to %s, which the document does not manage",
								description, ObjectDescription(kept->kind, kept->name)),
					   "Choose another name, or manage both.");
	}
}

void
BlockersCheck(Alteration *alteration)
{
	bool retypes = false;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		CheckColumn(alteration, work);
		if (work->action == COLUMN_CONVERT)
			CheckRetype(alteration, work);
		retypes |= work->supply != NULL;
	}
	if (retypes)
		CheckRowType(alteration->plan);
	foreach_ptr(TableObject, object, alteration->drops)
		CheckDrop(alteration, object);
	foreach_ptr(ObjectWork, work, alteration->builds)
		CheckBuild(alteration, work);
}
