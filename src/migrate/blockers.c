/*
 * blockers.c
 *		Changes that the server would refuse, refused by name while planning.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "commands/tablecmds.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "compat.h"
#include "migrate/alter.h"
#include "schema/catalog.h"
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
	if (change->needsCompute && !plan->options->fedByWrite)
		PlanRefuse(
			plan, ERRCODE_FEATURE_NOT_SUPPORTED,
			psprintf("column \"%s\" would need its \"compute\", which only reads and writes run",
					 change->path),
			"Write \"using\" instead, which a migration runs once.");
	if ((change->computed || change->fillsNulls) &&
		alteration->comparison->actual->relkind == RELKIND_FOREIGN_TABLE)
		PlanRefuse(plan, ERRCODE_WRONG_OBJECT_TYPE,
				   psprintf("a foreign table has no rows to fill column \"%s\" in", change->path),
				   "Migrate the remote table, then this one without \"using\" and \"from\".");
	if (change->final != NULL && change->final->identity != '\0' &&
		SqlTypeSerialName(change->final->type->sql.oid) == NULL)
		PlanRefuse(plan, ERRCODE_DATATYPE_MISMATCH,
				   psprintf("identity column \"%s\" cannot become %s", change->path,
							TypeSql(change->final->type)),
				   "Use the policy STRICT, which also drops the identity.");
	if (actual == NULL)
		return;

	if (change->final == NULL ||
		(FieldValueSource(actual) != FieldValueSource(change->final) &&
		 (actual->identity != '\0' || (actual->type->serial && change->final->identity != '\0'))))
		SequenceRequireUnshared(alteration->plan, actual);

	if (work->action == COLUMN_CONVERT && FieldValueSource(change->final) == SOURCE_DEFAULT &&
		!ColumnRestatesDefault(work) &&
		!can_coerce_type(1, &actual->type->sql.oid, &change->final->type->sql.oid,
						 COERCION_ASSIGNMENT))
		PlanRefuse(plan, ERRCODE_DATATYPE_MISMATCH,
				   psprintf("the default of column \"%s\" does not fit type %s", change->path,
							TypeSql(change->final->type)),
				   "Give the field a new \"default\", or use the policy STRICT to drop it.");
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

/* What the table's place among others forbids. */
static void
CheckKin(const Alteration *alteration, const ColumnWork *work, Form_pg_class table)
{
	const MigrationPlan *plan = alteration->plan;
	const ColumnChange *change = work->change;
	bool renamed = change->final != NULL && change->final->currentName != NULL;

	if (OidIsValid(table->reloftype) && (work->action != COLUMN_KEEP || renamed))
		PlanRefuse(
			plan, ERRCODE_WRONG_OBJECT_TYPE,
			psprintf("its columns are those of type %s", SqlTypeName(SqlTypeOf(table->reloftype))),
			"Alter the type, or detach the table with ALTER TABLE ... NOT OF.");
	if (table->relispartition && change->actual == NULL)
		PlanRefuse(plan, ERRCODE_WRONG_OBJECT_TYPE,
				   psprintf("a partition cannot get a column \"%s\" of its own", change->path),
				   "Migrate the parent table.");
	if (table->relispartition && change->final != NULL && FieldIsNotNull(change->actual) &&
		!FieldIsNotNull(change->final) &&
		FieldIsNotNull(FieldIndexExact(
			FieldIndexCreate(CatalogColumns(get_partition_parent(table->oid, true))->fields, true),
			change->actual->name)))
		PlanRefuse(plan, ERRCODE_INVALID_TABLE_DEFINITION,
				   psprintf("column \"%s\" is NOT NULL in the parent", change->path),
				   "Migrate the parent table.");

	if (work->action == COLUMN_ADD && change->final->identity != '\0' &&
		list_length(plan->family) > 1 &&
		!(HAVE_PARTITION_IDENTITY && table->relkind == RELKIND_PARTITIONED_TABLE))
		PlanRefuse(
			plan, ERRCODE_FEATURE_NOT_SUPPORTED,
			psprintf("the server cannot add identity column \"%s\" to its partitions or children",
					 change->path),
			"Add the column as a serial, and make it an identity in a second migration.");

	foreach_oid(child, work->action == COLUMN_REBUILD ? list_copy_tail(plan->family, 1) : NIL)
		if (!StringsSame(change->actual->generatedSql,
						 FieldIndexExact(FieldIndexCreate(CatalogSchema(child)->fields, true),
										 change->actual->name)
							 ->generatedSql))
			PlanRefuse(
				plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				psprintf(
					"generating column \"%s\" anew would lose the expression that %s has of its own",
					change->path, RelationSql(child)),
				"Detach it, migrate both tables, and attach it again.");
	foreach_oid(child, work->supply != NULL ? list_copy_tail(plan->family, 1) : NIL)
	{
		/* ADD COLUMN would merge with the child's column, and USING would then overwrite that. */
		if (change->actual == NULL && get_attnum(child, change->final->name) != InvalidAttrNumber)
			PlanRefuse(
				plan, ERRCODE_DUPLICATE_COLUMN,
				psprintf("filling column \"%s\" would overwrite the one that %s has", change->path,
						 RelationSql(child)),
				"Add the column without \"using\" and \"from\", and fill it with UPDATE ONLY.");
		if (get_rel_relkind(child) == RELKIND_FOREIGN_TABLE &&
			(change->computed || change->fillsNulls || !ConversionIsCast(work->conversion)))
			PlanRefuse(plan, ERRCODE_WRONG_OBJECT_TYPE,
					   psprintf("column \"%s\" cannot be converted in the foreign table %s",
								change->path, RelationSql(child)),
					   "Detach it, migrate it and its remote table, and attach it again.");
	}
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
	if (OidIsValid(form->conparentid))
		return;
	PlanLock(plan, form->conrelid, AccessExclusiveLock);
	PlanLock(plan, form->confrelid, AccessExclusiveLock);
	alteration->rechecked = list_append_unique_oid(alteration->rechecked, form->conrelid);
	foreach_oid(end, list_make2_oid(form->conrelid, form->confrelid))
		if (!list_member_oid(plan->family, end))
			alteration->neighbors = list_append_unique_oid(alteration->neighbors, end);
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

/* Without a replica identity, such a table takes no UPDATE or DELETE. */
static bool
PublishesChanges(Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	PublicationDesc publication;

	RelationBuildPublicationDesc(relation, &publication);
	relation_close(relation, NoLock);
	return publication.pubactions.pubupdate || publication.pubactions.pubdelete;
}

/* Does the table, or one of its partitions, replicate its rows by this index? */
static bool
IsReplicaIdentity(const TableObject *object)
{
	foreach_oid(index, OidIsValid(object->indexOid) ? RelationFamily(object->indexOid) : NIL)
	{
		Oid table = IndexGetRelation(index, false);

		if (get_index_isreplident(index) ||
			(object->kind == OBJECT_KIND_PRIMARY_KEY &&
			 CatalogsClass(table)->relreplident == REPLICA_IDENTITY_DEFAULT &&
			 PublishesChanges(table)))
			return true;
	}
	return false;
}

static void
CheckDrop(const Alteration *alteration, const TableObject *object)
{
	const ObjectWork *replacement = ObjectsReplacement(alteration, object);
	char *description = ObjectDescription(object->kind, object->name);

	if (object->inherited)
		PlanRefuse(alteration->plan, ERRCODE_INVALID_TABLE_DEFINITION,
				   psprintf("%s is inherited", description), "Migrate the parent table.");
	if (replacement != NULL && DefinitionIdentifiesRows(replacement->definition) &&
		(object->kind != OBJECT_KIND_PRIMARY_KEY || replacement->kind == OBJECT_KIND_PRIMARY_KEY ||
		 get_index_isreplident(object->indexOid)))
		return;
	if (IsReplicaIdentity(object))
		PlanRefuse(alteration->plan, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				   psprintf("%s is the replica identity, and nothing takes its place", description),
				   "Choose another with ALTER TABLE ... REPLICA IDENTITY first.");
}

/* Indexes share their names with the constraints that have one. */
static void
CheckName(const Alteration *alteration, ObjectKind kind, const char *name, bool hasIndex)
{
	foreach_ptr(TableObject, kept, alteration->comparison->keptObjects)
		if (strcmp(kept->name, name) == 0 && !list_member_ptr(alteration->drops, kept) &&
			((OidIsValid(kept->indexOid) && hasIndex) ||
			 (OidIsValid(kept->constraintOid) && kind != OBJECT_KIND_INDEX)))
			PlanRefuse(alteration->plan, ERRCODE_DUPLICATE_OBJECT,
					   psprintf("the name of %s belongs to %s, which stays",
								ObjectDescription(kind, name),
								ObjectDescription(kept->kind, kept->name)),
					   "Choose another name, or manage both under the policy STRICT.");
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
	CheckName(alteration, work->kind, work->name, DefinitionHasIndex(work->definition));
}

void
BlockersCheck(Alteration *alteration)
{
	Relation relation = relation_open(alteration->comparison->table->relid, AccessShareLock);
	bool changesRows = false;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		CheckColumn(alteration, work);
		CheckKin(alteration, work, relation->rd_rel);
		if (work->action == COLUMN_CONVERT &&
			FieldValueSource(work->change->final) == SOURCE_DEFAULT && !ColumnRestatesDefault(work))
			work->keptDefault =
				ColumnConvertDefault(alteration->plan, work, work->change->final->defaultSql);
		if (work->action == COLUMN_CONVERT)
			CheckRetype(alteration, work);
		changesRows |=
			work->supply != NULL || work->action == COLUMN_REBUILD ||
			(work->action == COLUMN_ADD && FieldValueSource(work->change->final) != SOURCE_NONE);
	}

	/* The server's own check for this would lock the row type against other plans, and standbys. */
	foreach_oid(member, changesRows ? alteration->plan->family : NIL)
		foreach_ptr(char, column, CompositesStoredIn(alteration->plan, get_rel_type_id(member)))
			PlanRefuse(
				alteration->plan, ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf("column %s stores its rows, which the server cannot change there", column),
				"Give that column a composite type of its own first.");
	foreach_ptr(TableObject, object, alteration->drops)
		CheckDrop(alteration, object);
	foreach_ptr(ObjectWork, work, alteration->builds)
		CheckBuild(alteration, work);
	foreach_ptr(ObjectDiff, diff, alteration->renames)
		CheckName(alteration, diff->actual->kind, diff->requested->name,
				  OidIsValid(diff->actual->indexOid));
	relation_close(relation, NoLock);
}
