/*
 * shadow.c
 *		Starting and ending the rewrite of one table, and telling whether its shadow still fits.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "online/capture.h"
#include "online/helpers.h"
#include "online/places.h"
#include "online/rows.h"
#include "online/shadow.h"
#include "online/uses.h"
#include "server/catalogs.h"
#include "server/errors.h"

/* The settings on which a converted value may depend. */
static const char *const settings[] = {"TimeZone",
									   "DateStyle",
									   "IntervalStyle",
									   "extra_float_digits",
									   "bytea_output",
									   "lc_monetary",
									   "lc_numeric",
									   "lc_time",
									   "timezone_abbreviations",
									   "default_text_search_config",
									   "search_path",
									   "server_version_num"};

/*
 * Create the table's helpers, and start logging.  If a crash empties the table or the shadow, it
 * must take the seal too.
 */
void
ShadowCreate(const Mapping *mapping)
{
	char persistence = mapping->persistence == RELPERSISTENCE_UNLOGGED
						   ? RELPERSISTENCE_UNLOGGED
						   : get_rel_persistence(mapping->relid);
	List *options = list_make1(makeDefElem("autovacuum_enabled", (Node *) makeString("false"), -1));

	foreach_node(DefElem, option, mapping->options)
		if (strcmp(option->defname, "autovacuum_enabled") != 0)
			options = lappend(options, option);
	HelperCreate(mapping->relid, HELPER_SHADOW, CreateTupleDescCopy(mapping->columns),
				 mapping->persistence, options);
	PlacesCreate(mapping->relid, persistence);
	CaptureStart(mapping->relid, persistence);
}

typedef struct IndexBuild
{
	const Mapping *mapping;
	int n;
} IndexBuild;

static bool
Build(void *arg)
{
	const IndexBuild *build = arg;
	Oid relid = build->mapping->relid;

	HelperBuildIndex(relid, HelperFind(relid, HELPER_SHADOW), HelperIndexPurpose(build->n),
					 ((MappedIndex *) list_nth(build->mapping->indexes, build->n))->statement);
	return true;
}

/* Build the shadow's index for the n-th of the Mapping. */
void
ShadowBuildIndex(const Mapping *mapping, int n)
{
	ErrorData *error = ErrorCatch(Build, &(IndexBuild){mapping, n});

	if (error != NULL)
		RowsBlame(mapping, error, NULL);
}

/* Stop logging, and drop whatever helpers the table has. */
void
ShadowDrop(Oid relid)
{
	CaptureStop(relid);
	HelpersDrop(relid);
}

/*
 * Append the transactions that have written these catalog rows.  Any change of one, even if it is
 * undone, gives another.
 */
static void
AppendWriters(StringInfo text, List *tuples)
{
	foreach_ptr(HeapTupleData, tuple, tuples)
		appendStringInfo(text, " %u", tuple != NULL ? HeapTupleHeaderGetRawXmin(tuple->t_data) : 0);
}

/*
 * A text that changes if the shadow may be wrong: with the Mapping or what it uses, a setting, a
 * TRUNCATE, a rewrite, a pause of the trigger, or a change of the owner, the columns, indexes or
 * constraints.  This locks the table for reading.
 */
char *
ShadowFingerprint(const Mapping *mapping)
{
	Oid relid = mapping->relid;
	ItemPointerData seal;
	StringInfoData text;
	Datum digest;

	foreach_oid(member, lcons_oid(relid, HelpersOf(relid)))
		LockRelationOid(member, AccessShareLock);
	if (get_rel_name(relid) == NULL)
		return "";
	seal = PlacesSeal(relid);
	initStringInfo(&text);
	appendStringInfo(&text, "%s %d", mapping->recipe, ItemPointerIsValid(&seal));
	foreach_ptr(Use, use, mapping->uses)
		appendStringInfo(&text, "\n%s", UseState(use));
	for (size_t i = 0; i < lengthof(settings); i++)
		appendStringInfo(&text, "\n%s", GetConfigOptionByName(settings[i], NULL, false));
	foreach_oid(member, lcons_oid(relid, HelpersOf(relid)))
	{
		Form_pg_class form = CatalogsClass(member);

		appendStringInfo(&text, "\n%u %u", form->relfilenode, form->relowner);
		AppendWriters(&text, CatalogsScan(AttributeRelationId, AttributeRelidNumIndexId,
										  Anum_pg_attribute_attrelid, member));
	}
	AppendWriters(&text, CatalogsConstraints(relid));
	AppendWriters(&text, list_make1(CaptureTrigger(relid)));
	foreach_oid(index, MappingIndexesOf(relid))
		appendStringInfo(&text, " %u", index);
	digest = DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(text.data));
	return DatumGetCString(DirectFunctionCall1(byteaout, digest));
}
