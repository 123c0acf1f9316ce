/*
 * blockers.c
 *		Changes that the server would refuse, refused by name while planning.
 *
 * Refusing here gives an error that names the cause and a way out, before any strong lock
 * is taken.  Some changes are refused that the server would make, because they would lose
 * something silently.
 *
 * The table exists, its family is locked for reading, and ColumnsDecide has run.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "commands/tablecmds.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "compat.h"
#include "diff/object_diff.h"
#include "migrate/objects/composites.h"
#include "migrate/table/blockers.h"
#include "migrate/table/columns.h"
#include "migrate/table/sequences.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "server/catalogs.h"

/*
 * Return why no ALTER can make the change, with a hint, or NULL if one can.  It raises no
 * refusal, so that the strategy ALTER_REPLACE can replace the table instead.
 */
const char *
BlockersObstacle(const Alteration *alteration, const char **hint)
{
	*hint = "Create a new table, and copy the rows with reconcile.write.";
	if (alteration->comparison->repartitioned)
		return "its partitioning cannot be altered";

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		const ColumnChange *change = work->change;
		Field *target;

		if (change->actual != NULL && work->action != COLUMN_KEEP &&
			RelationHasInPartitionKey(alteration->comparison->table->relid, change->actual->name))
			return psprintf("column \"%s\" is in a partition key", change->path);
		if (work->supply == NULL ||
			alteration->comparison->actual->relkind == RELKIND_FOREIGN_TABLE)
			continue;

		/* A "format" can read a number as a time, and only the requested field has that key. */
		target = FieldCopy(change->final);
		target->format = change->requested->format;
		if (DiffField(work->supply->value, target,
					  NameRuleOf(alteration->comparison->requested->caseSensitive), change->path)
				->cast == CAST_IMPOSSIBLE)
		{
			*hint = "Give the field a \"using\" expression that converts it.";
			return psprintf("column \"%s\" has no cast from %s to %s", change->path,
							TypeSql(work->supply->value->type), TypeSql(change->final->type));
		}
	}
	return NULL;
}

static void
CheckColumn(const Alteration *alteration, const ColumnWork *work)
{
	const ColumnChange *change = work->change;
	const Field *actual = change->actual;

	if (change->unresolved)
		SubjectRefuse(
			alteration->subject, ERRCODE_DATATYPE_MISMATCH,
			psprintf("no type holds every value of both %s and %s, for column \"%s\"",
					 TypeSql(actual->type), TypeSql(change->final->type), change->path),
			"Use the policy STRICT, which checks each value, or give the field a \"using\".");
	if (change->perhapsApplied)
		SubjectRefuse(
			alteration->subject, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
			psprintf(
				"the \"using\" of column \"%s\" differs from one that has been applied only in the names of columns",
				change->path),
			"If it is that one, take it out of the document. If it is to run, have reconcile.mark_applied forget the other.");
	if (change->needsCompute && !alteration->options->fedByWrite)
		SubjectRefuse(
			alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
			psprintf("column \"%s\" would need its \"compute\", which only reads and writes run",
					 change->path),
			"Write \"using\" instead, which a migration runs once.");
	if ((change->computed || change->fillsNulls) &&
		alteration->comparison->actual->relkind == RELKIND_FOREIGN_TABLE)
		SubjectRefuse(
			alteration->subject, ERRCODE_WRONG_OBJECT_TYPE,
			psprintf("a foreign table has no rows to fill column \"%s\" in", change->path),
			"Migrate the remote table, then this one without \"using\" and \"from\".");
	if (change->final != NULL && change->final->identity != '\0' &&
		!SqlTypeIsInteger(change->final->type->sql))
		SubjectRefuse(alteration->subject, ERRCODE_DATATYPE_MISMATCH,
					  psprintf("identity column \"%s\" cannot become %s", change->path,
							   TypeSql(change->final->type)),
					  "Use the policy STRICT, which also drops the identity.");
	if (actual == NULL)
		return;

	if (change->final == NULL ||
		(FieldValueSource(actual) != FieldValueSource(change->final) &&
		 (actual->identity != '\0' || (actual->type->serial && change->final->identity != '\0'))))
		SequenceRequireUnshared(alteration, actual);

	if (work->action == COLUMN_CONVERT && FieldValueSource(change->final) == SOURCE_DEFAULT &&
		!ColumnRestatesDefault(work) &&
		!can_coerce_type(1, &actual->type->sql.oid, &change->final->type->sql.oid,
						 COERCION_ASSIGNMENT))
		SubjectRefuse(alteration->subject, ERRCODE_DATATYPE_MISMATCH,
					  psprintf("the default of column \"%s\" does not fit type %s", change->path,
							   TypeSql(change->final->type)),
					  "Give the field a new \"default\", or use the policy STRICT to drop it.");
	if (actual->stored->inherited && (work->action != COLUMN_KEEP || FieldIsRenamed(change->final)))
		SubjectRefuse(alteration->subject, ERRCODE_INVALID_TABLE_DEFINITION,
					  psprintf("column \"%s\" is inherited", actual->name),
					  "Migrate the parent table.");
	if (actual->virtual && change->final != NULL && change->final->generatedSql == NULL)
		SubjectRefuse(alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
					  psprintf("virtual column \"%s\" has no values to keep", actual->name),
					  "Make it a stored generated column first.");
	if (work->action == COLUMN_REBUILD && work->readByOthers)
		SubjectRefuse(alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
					  psprintf("a \"using\" reads column \"%s\", which is to be generated anew",
							   actual->name),
					  "Make the two changes in separate migrations.");
}

/* Refuse what the table's type, parent, partitions or children do not allow for the column. */
static void
CheckKin(const Alteration *alteration, const ColumnWork *work, Form_pg_class table)
{
	const ColumnChange *change = work->change;
	bool renamed = change->final != NULL && FieldIsRenamed(change->final);

	if (OidIsValid(table->reloftype) && (work->action != COLUMN_KEEP || renamed))
		SubjectRefuse(
			alteration->subject, ERRCODE_WRONG_OBJECT_TYPE,
			psprintf("its columns are those of type %s", SqlTypeName(SqlTypeOf(table->reloftype))),
			"Alter the type, or detach the table with ALTER TABLE ... NOT OF.");
	if (table->relispartition && change->actual == NULL)
		SubjectRefuse(alteration->subject, ERRCODE_WRONG_OBJECT_TYPE,
					  psprintf("a partition cannot get a column \"%s\" of its own", change->path),
					  "Migrate the parent table.");
	if (table->relispartition && change->final != NULL && FieldIsNotNull(change->actual) &&
		!FieldIsNotNull(change->final) &&
		FieldIsNotNull(FieldIndexExact(
			FieldIndexCreate(CatalogColumns(get_partition_parent(table->oid, true))->fields, true),
			change->actual->name)))
		SubjectRefuse(alteration->subject, ERRCODE_INVALID_TABLE_DEFINITION,
					  psprintf("column \"%s\" is NOT NULL in the parent", change->path),
					  "Migrate the parent table.");

	if (work->action == COLUMN_ADD && change->final->identity != '\0' &&
		list_length(alteration->subject->family) > 1 &&
		!(HAVE_PARTITION_IDENTITY && table->relkind == RELKIND_PARTITIONED_TABLE))
		SubjectRefuse(
			alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
			psprintf("the server cannot add identity column \"%s\" to its partitions or children",
					 change->path),
			"Add the column as a serial, and make it an identity in a second migration.");

	foreach_oid(child, work->action == COLUMN_REBUILD ? SubjectChildren(alteration->subject) : NIL)
		if (!StringsSame(change->actual->generatedSql,
						 FieldIndexExact(FieldIndexCreate(CatalogSchema(child)->fields, true),
										 change->actual->name)
							 ->generatedSql))
			SubjectRefuse(
				alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				psprintf(
					"generating column \"%s\" anew would lose the expression that %s has of its own",
					change->path, RelationSql(child)),
				"Detach it, migrate both tables, and attach it again.");
	foreach_oid(child, work->supply != NULL ? SubjectChildren(alteration->subject) : NIL)
	{
		/* ADD COLUMN would merge with the child's column, and USING would then overwrite that. */
		if (change->actual == NULL && get_attnum(child, change->final->name) != InvalidAttrNumber)
			SubjectRefuse(
				alteration->subject, ERRCODE_DUPLICATE_COLUMN,
				psprintf("filling column \"%s\" would overwrite the one that %s has", change->path,
						 RelationSql(child)),
				"Add the column without \"using\" and \"from\", and fill it with UPDATE ONLY.");
		if (get_rel_relkind(child) == RELKIND_FOREIGN_TABLE &&
			(change->computed || change->fillsNulls || !ConversionIsCast(work->conversion)))
			SubjectRefuse(alteration->subject, ERRCODE_WRONG_OBJECT_TYPE,
						  psprintf("column \"%s\" cannot be converted in the foreign table %s",
								   change->path, RelationSql(child)),
						  "Detach it, migrate it and its remote table, and attach it again.");
	}
}

/*
 * ALTER TYPE parses each index and constraint of the column again, so refuse one that does
 * not fit the new types.  DiffReparse catches that error in a subtransaction.
 */
static void
CheckStillParses(const Alteration *alteration, const TableObject *object)
{
	ErrorData *error;

	if (DiffReparse(alteration->comparison->after, object, &error) == NULL)
		SubjectRefuse(alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					  psprintf("with the new column types, %s", error->message),
					  "Give it a new definition in the document, or drop it first.");
}

/* The base type that a column, of this table or of another, has after the migration. */
static Oid
FinalType(const Alteration *alteration, Oid relid, AttrNumber attnum)
{
	ColumnWork *work = list_member_oid(alteration->subject->family, relid)
						   ? AlterationColumn(alteration, get_attname(relid, attnum, false))
						   : NULL;

	return getBaseType(work != NULL && work->change->final != NULL
						   ? work->change->final->type->sql.oid
						   : get_atttype(relid, attnum));
}

/*
 * ALTER TYPE keeps a foreign key only if its two sides can still be compared.  Refuse it if
 * they cannot, and otherwise add it to carriedKeys.
 */
static void
CheckForeignKey(Alteration *alteration, HeapTuple tuple)
{
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(tuple);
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
			SubjectRefuse(
				alteration->subject, ERRCODE_DATATYPE_MISMATCH,
				psprintf("%s could not compare %s with %s",
						 CatalogsDescribe(ConstraintRelationId, form->oid),
						 SqlTypeName(SqlTypeOf(from)), SqlTypeName(SqlTypeOf(to))),
				"Drop the foreign key, migrate both tables, and add it again, in one transaction.");
	}
	if (!OidIsValid(form->conparentid))
		alteration->carriedKeys = list_append_unique_oid(alteration->carriedKeys, form->oid);
}

/* Check the indexes and constraints that stay on a column whose type changes. */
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

/*
 * Does a publication send the table's updates or deletes?  Without a replica identity, the
 * server refuses those statements on such a table.
 */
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

/* Refuse to drop an inherited object, or a replica identity that gets no successor. */
static void
CheckDrop(const Alteration *alteration, const TableObject *object)
{
	const ObjectWork *replacement = ObjectsReplacement(alteration, object);
	char *description = ObjectDescription(object->kind, object->name);

	if (object->inherited)
		SubjectRefuse(alteration->subject, ERRCODE_INVALID_TABLE_DEFINITION,
					  psprintf("%s is inherited", description), "Migrate the parent table.");
	if (replacement != NULL && DefinitionIdentifiesRows(replacement->definition) &&
		(object->kind != OBJECT_KIND_PRIMARY_KEY || replacement->kind == OBJECT_KIND_PRIMARY_KEY ||
		 get_index_isreplident(object->indexOid)))
		return;
	if (IsReplicaIdentity(object) &&
		!alteration->comparison->fittings.changes[FITTING_REPLICA_IDENTITY])
		SubjectRefuse(
			alteration->subject, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
			psprintf("%s is the replica identity, and nothing takes its place", description),
			"Give the document another \"replicaIdentity\".");
}

/*
 * Refuse a name that an object which stays has already.  A key has both an index and a
 * constraint, so its name can clash with either kind.
 */
static void
CheckName(const Alteration *alteration, ObjectKind kind, const char *name, bool hasIndex)
{
	foreach_ptr(TableObject, kept, alteration->comparison->keptObjects)
		if (strcmp(kept->name, name) == 0 && !list_member_ptr(alteration->drops, kept) &&
			((OidIsValid(kept->indexOid) && hasIndex) ||
			 (OidIsValid(kept->constraintOid) && kind != OBJECT_KIND_INDEX)))
			SubjectRefuse(alteration->subject, ERRCODE_DUPLICATE_OBJECT,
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
		SubjectRefuse(alteration->subject, ERRCODE_WRONG_OBJECT_TYPE,
					  psprintf("a foreign table cannot have %s", description),
					  "Add it to the remote table instead.");
	CheckName(alteration, work->kind, work->name, DefinitionHasIndex(work->definition));
}

/* The server evaluates USING over the old row, but describes that row by the new types. */
static void
CheckWholeRow(const Alteration *alteration, const ColumnWork *reader)
{
	foreach_ptr(ColumnWork, work,
				alteration->hasRows && reader->readsWholeRow ? alteration->columns : NIL)
		if (work->action == COLUMN_CONVERT &&
			work->change->actual->type->sql.oid != work->change->final->type->sql.oid)
			SubjectRefuse(
				alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf(
					"the \"using\" of column \"%s\" reads the whole row, while column \"%s\" changes its type",
					reader->change->path, work->change->path),
				"List the columns that it reads, or make the two changes in two migrations.");
}

/*
 * Raise an error for the first change that cannot be made.  It also fills in carriedKeys.
 * ObjectsDecide must have run.
 */
void
BlockersCheck(Alteration *alteration)
{
	Relation relation = relation_open(alteration->comparison->table->relid, AccessShareLock);
	bool changesRows = false;

	foreach_ptr(ColumnWork, work, alteration->columns)
	{
		CheckColumn(alteration, work);
		CheckKin(alteration, work, relation->rd_rel);
		CheckWholeRow(alteration, work);

		if (work->action == COLUMN_CONVERT)
			CheckRetype(alteration, work);
		changesRows |=
			work->supply != NULL || work->action == COLUMN_REBUILD ||
			(work->action == COLUMN_ADD && FieldValueSource(work->change->final) != SOURCE_NONE);
	}

	/*
	 * The server cannot change the rows of a table whose row type is stored in another
	 * column.  Look for such columns in pg_depend alone, which takes no lock on them.
	 */
	foreach_oid(member, changesRows ? alteration->subject->family : NIL)
		foreach_ptr(char, column, CompositesStoredIn(alteration->subject, get_rel_type_id(member)))
			SubjectRefuse(
				alteration->subject, ERRCODE_FEATURE_NOT_SUPPORTED,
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
