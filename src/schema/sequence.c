/*
 * sequence.c
 *		The options of a serial or identity column's sequence.
 *
 * A "type" here is that of the column: smallint, integer or bigint.  Only the catalog is read,
 * never a sequence's current value, and the sequence is not locked.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_sequence.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "schema/sequence.h"
#include "server/catalogs.h"

static int64
TypeMax(Oid type)
{
	return type == INT2OID ? PG_INT16_MAX : type == INT4OID ? PG_INT32_MAX : PG_INT64_MAX;
}

/*
 * The server's default for an option.  values must hold the options that it depends on: the
 * increment for the bounds, and the bounds for the start.
 */
static int64
DefaultValue(SequenceOption option, const int64 *values, Oid type)
{
	bool ascending = values[SEQUENCE_INCREMENT] > 0;

	switch (option)
	{
		case SEQUENCE_MIN:
			return ascending ? 1 : -TypeMax(type) - 1;
		case SEQUENCE_MAX:
			return ascending ? TypeMax(type) : -1;
		case SEQUENCE_START:
			return values[ascending ? SEQUENCE_MIN : SEQUENCE_MAX];
		case SEQUENCE_CYCLE:
			return false;
		default:
			return 1;
	}
}

/* A copy of the stated options, which may be NULL, with a value for each. */
SequenceOptions *
SequenceComplete(const SequenceOptions *stated, Oid type)
{
	SequenceOptions *options = palloc0(sizeof(SequenceOptions));

	if (stated != NULL)
		*options = *stated;

	/* The start depends on the others, so it comes last. */
	for (int i = 1; i <= NUM_SEQUENCE_OPTIONS; i++)
	{
		int option = i % NUM_SEQUENCE_OPTIONS;

		if (!options->given[option])
			options->values[option] = DefaultValue(option, options->values, type);
	}
	return options;
}

/*
 * Why the server would refuse these options, which are from SequenceComplete; NULL if it would
 * not.
 */
const char *
SequenceContradiction(const SequenceOptions *complete, Oid type)
{
	const int64 *values = complete->values;

	if (values[SEQUENCE_INCREMENT] == 0)
		return "its increment is zero";
	if (values[SEQUENCE_CACHE] < 1)
		return "its cache is less than 1";
	if (values[SEQUENCE_MAX] > TypeMax(type) || values[SEQUENCE_MIN] < -TypeMax(type) - 1)
		return "its bounds are outside the column's type";
	if (values[SEQUENCE_MIN] >= values[SEQUENCE_MAX])
		return "its min is not less than its max";
	if (values[SEQUENCE_START] < values[SEQUENCE_MIN] ||
		values[SEQUENCE_START] > values[SEQUENCE_MAX])
		return "its start is outside its bounds";
	return NULL;
}

/*
 * Read a sequence's options.  A bigint sequence behind an integer column, as
 * in schemas that date from before PostgreSQL 10, counts as having no limit of
 * its own.
 */
SequenceOptions *
SequenceRead(Oid sequence, Oid columnType)
{
	HeapTuple tuple = SearchSysCache1(SEQRELID, ObjectIdGetDatum(sequence));
	SequenceOptions *options = palloc0(sizeof(SequenceOptions));
	Form_pg_sequence form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for sequence %u", sequence);
	form = (Form_pg_sequence) GETSTRUCT(tuple);
	options->values[SEQUENCE_START] = form->seqstart;
	options->values[SEQUENCE_INCREMENT] = form->seqincrement;
	options->values[SEQUENCE_MIN] = Max(form->seqmin, -TypeMax(columnType) - 1);
	options->values[SEQUENCE_MAX] = Min(form->seqmax, TypeMax(columnType));
	options->values[SEQUENCE_CACHE] = form->seqcache;
	options->values[SEQUENCE_CYCLE] = form->seqcycle;
	ReleaseSysCache(tuple);

	for (int i = 0; i < NUM_SEQUENCE_OPTIONS; i++)
		options->given[i] = options->values[i] != DefaultValue(i, options->values, columnType);
	return options;
}

/* The given options as SQL, each after a blank; with all, the others too.  options may be NULL. */
char *
SequenceOptionsSql(const SequenceOptions *options, bool all)
{
	static const char *const keywords[] = {"START WITH", "INCREMENT BY", "MINVALUE", "MAXVALUE",
										   "CACHE"};
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; options != NULL && i < NUM_SEQUENCE_OPTIONS; i++)
	{
		if (!all && !options->given[i])
			continue;
		if (i == SEQUENCE_CYCLE)
			appendStringInfoString(&sql, options->values[i] ? " CYCLE" : " NO CYCLE");
		else
			appendStringInfo(&sql, " %s " INT64_FORMAT, keywords[i], options->values[i]);
	}
	return sql.data;
}

/* The default of a serial column, for the sequence with this SQL name. */
char *
SequenceNextvalSql(const char *sequence)
{
	return psprintf("nextval(%s::regclass)", quote_literal_cstr(sequence));
}

/* The sequence that a column owns, if any; that of its identity comes first. */
Oid
SequenceOwnedBy(Oid relid, AttrNumber attnum)
{
	Oid owned = InvalidOid;

	foreach_ptr(FormData_pg_depend, dependency,
				CatalogsDependents(RelationRelationId, relid, attnum))
	{
		if (dependency->classid != RelationRelationId ||
			get_rel_relkind(dependency->objid) != RELKIND_SEQUENCE)
			continue;
		if (dependency->deptype == DEPENDENCY_INTERNAL)
			return dependency->objid;
		owned = dependency->objid;
	}
	return owned;
}

/* The sequence's own type, which need not be its column's. */
Oid
SequenceType(Oid sequence)
{
	return GetSysCacheOid1(SEQRELID, Anum_pg_sequence_seqtypid, ObjectIdGetDatum(sequence));
}
