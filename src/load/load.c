/*
 * load.c
 *		Loading a feed: a write that infers its request, and keeps the rows that it rejects.
 *
 * The source is read twice, first by reading.c and then by the write.  The write checks every
 * value itself, so a row that changes in between is rejected at worst.
 */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "load/aftermath.h"
#include "load/load.h"
#include "load/reading.h"
#include "schema/catalog.h"
#include "schema/catalog_columns.h"
#include "schema/document_write.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "write/write.h"

typedef struct Glance
{
	const char *name;
	LoadTarget target;
	bool exists;
} Glance;

static bool
IsInKey(Oid relid, const Field *column)
{
	foreach_ptr(FormData_pg_depend, dependent,
				CatalogsDependents(RelationRelationId, relid, column->stored->attnum))
	{
		char kind = dependent->classid == ConstraintRelationId
						? CatalogsConstraint(dependent->objid)->contype
						: '\0';

		if (kind == CONSTRAINT_PRIMARY || kind == CONSTRAINT_FOREIGN)
			return true;
	}
	return OidIsValid(column->stored->sequenceOid);
}

/*
 * Read the target's columns.  This returns false, so that ErrorCatch releases the lock, which an
 * evolving write would otherwise have to upgrade.
 */
static bool
GlanceAtTarget(void *arg)
{
	Glance *glance = arg;
	Oid relid = RelationFind(glance->name, AccessShareLock, true)->relid;

	glance->exists = OidIsValid(relid);
	if (!glance->exists)
		return false;
	glance->target.fields = CatalogSchema(relid)->fields;
	glance->target.mayChange = object_ownercheck(RelationRelationId, relid, GetUserId()) &&
							   get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE;
	foreach_ptr(Field, column, glance->target.fields)
		if (IsInKey(relid, column))
			glance->target.keys = lappend(glance->target.keys, column->name);
	return false;
}

/*
 * JSON without any key gives no field.  The write still needs one, to reject the rows or to
 * overwrite with none.
 */
static Jsonb *
AnyFieldOf(const LoadTarget *target)
{
	foreach_ptr(Field, column, target->fields)
		if (column->generatedSql == NULL)
		{
			Field *field = FieldMake(column->name, CatalogType(SqlTypeBase(column->type->sql)));

			field->computeSql = pstrdup("NULL");
			return DocumentWrite(SchemaMake(list_make1(field)));
		}
	return NULL;
}

/* Fail if so many rows are rejected that the feed as a whole is wrong. */
static void
CheckShare(const LoadRequest *load, const Rejects *rejects, int64 rows)
{
	int64 count = RejectsCount(rejects);
	char **first;

	if (count == 0 || (count <= rejects->limit && count < rows))
		return;
	first = QueryRunOver("SELECT part2, part5 FROM " SPOOL_TABLE " LIMIT 1",
						 SpoolAsTable(rejects->spool))
				.values;
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("cannot load %s: %s%lld of %lld rows are rejected", load->target,
				   count < rows ? "at least " : "", (long long) count, (long long) rows),
			first[0] != NULL ? errdetail("The first is at \"%s\": %s", first[0], first[1])
							 : errdetail("The first: %s", first[1]),
			errhint("Say in \"requested\" how to read the source%s.",
					count < rows ? ", or raise max_rejected" : ""));
}

static void
RequireCommonColumn(const LoadRequest *load, const Reading *reading)
{
	if (!reading->meetsTarget && (reading->hasFields || reading->rows > 0))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("%s has no column in common with %s", load->source, load->target),
			errhint(
				"Check the two names, or map the columns with \"renamedFrom\" in \"requested\". To load a JSON column as a whole, give it a field there."));
}

/* Account for every row of the source, and keep the rejected ones. */
static void
Finish(const LoadRequest *load, const Reading *reading, const Rejects *rejects, WriteResult *result)
{
	const NamedRelation *target = RelationFind(load->target, NoLock, false);
	int64 rest;

	if (result->seen < reading->rows)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("%s gave %lld rows at first, and then only %lld", load->source,
				   (long long) reading->rows, (long long) result->seen),
			errhint(
				"A load reads its source twice. Try again, or copy the rows to a table first."));
	CheckShare(load, rejects, result->seen);
	result->skipped = RejectsCount(rejects);
	rest = result->seen - result->skipped - result->written;
	if (rest > 0)
		ereport(
			NOTICE,
			errmsg_plural(
				"%lld row is %s", "%lld rows are %s", (unsigned long) rest, (long long) rest,
				load->latestBy != NULL
					? "superseded"
					: "not counted as written: a trigger took it, or the target has its key and nothing to update"));
	if (result->skipped > 0)
		AftermathStoreRejects(target, rejects);
	if (result->written > 0)
		AftermathMoveSequences(target, result->columns);
}

/* Carry out a load.  The result's "skipped" are the rejected rows. */
WriteResult
LoadRows(const LoadRequest *load)
{
	const RowSource *source = RowSourceOfRelation(load->source);
	Glance glance = {load->target};
	ErrorData *error = ErrorCatch(GlanceAtTarget, &glance);
	WriteRequest request = {load->target, source->sql, .mode = load->mode,
							.partition = load->partition, .evolve = true};
	Reading reading;
	WriteResult result = {0};

	if (error != NULL)
		ReThrowError(error);
	reading = ReadingOf(source, load->requested, &glance.target);
	if (glance.exists)
		RequireCommonColumn(load, &reading);
	else if (reading.rows == 0 && (reading.rules.inferred != NIL || !reading.hasFields))
	{
		ereport(NOTICE, errmsg("%s is not created, since %s has no rows to show the types",
							   load->target, source->sql));
		return result;
	}
	else if (!reading.hasFields)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("%s has no column, and no JSON object with a value", source->sql),
				errhint("Load objects: unpack arrays with jsonb_array_elements, in a view."));

	/* max_rejected is a real, and 0.7 must not become a little less. */
	reading.rules.rejects = RejectsCreate(
		source->fields, Max((int64) (load->maxRejected * (1 + FLT_EPSILON) * (double) reading.rows),
							load->maxRejected > 0));
	reading.rules.latestBy = load->latestBy;
	request.requested = reading.hasFields ? reading.document : AnyFieldOf(&glance.target);
	request.arguments = RowArgumentsOfDocument(reading.document, ON_ERROR_SKIP);
	request.load = &reading.rules;
	result = WriteRows(&request);
	if (!result.ignored)
		Finish(load, &reading, reading.rules.rejects, &result);
	tuplestore_end(reading.rules.rejects->spool->rows);
	return result;
}
