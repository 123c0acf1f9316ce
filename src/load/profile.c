/*
 * profile.c
 *		Reading every row of a feed, to sum up its columns or JSON keys.
 *
 * Memory depends on the columns, and not on the rows.  The source is locked, and is read with the
 * caller's rights.
 */
#include "postgres.h"

#include "executor/tuptable.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "convert/converter.h"
#include "load/profile.h"
#include "schema/catalog_columns.h"
#include "schema/names.h"
#include "server/json.h"
#include "server/query.h"

/* The keys that match loosely, such as orderId and order_id. */
typedef struct KeyGroup
{
	FeedColumn *column;
	int64 lastRow;
} KeyGroup;

typedef struct Sweep
{
	Profile *profile;
	MemoryContext context;
	MemoryContext rowContext;
	List *strings;		/* the FeedColumns that the SELECT has, unless it unfolds JSON */
	Converter *toJsonb; /* for a column of type json */

	bool loose;
	StringMap *renamed; /* from the loose former name of a requested field to its loose name */
	int64 objects;		/* how many have been read */
	StringMap *byKey;	/* to a KeyGroup */
	StringMap *byLooseKey;
	List *apart;  /* the loose keys whose spellings are columns of their own */
	bool clashes; /* that list has grown during this scan */
} Sweep;

static FeedColumn *
AddColumn(Profile *profile, Field *field)
{
	FeedColumn *column = palloc0(sizeof(FeedColumn));

	column->field = field;
	profile->columns = lappend(profile->columns, column);
	SchemaCheckFieldCount(list_length(profile->columns));
	return column;
}

static void
AddStrings(TupleTableSlot *slot, void *arg)
{
	Sweep *sweep = arg;

	MemoryContextSwitchTo(sweep->rowContext);
	slot_getallattrs(slot);
	foreach_ptr(FeedColumn, column, sweep->strings)
	{
		int i = foreach_current_index(column);
		const text *value = (text *) DatumGetPointer(slot->tts_values[i]);

		if (slot->tts_isnull[i])
			continue;
		if (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))
			value = DatumGetTextPP(slot->tts_values[i]);
		CellsAddText(column->cells, VARDATA_ANY(value), (int) VARSIZE_ANY_EXHDR(value));
	}
	MemoryContextReset(sweep->rowContext);
}

/* What the spellings of a key have in common. */
static char *
LooseKey(const Sweep *sweep, const char *key)
{
	char *loose = NameLoose(key);
	char *current = StringMapGet(sweep->renamed, loose);

	return current != NULL ? current : loose;
}

/* The group of a key that has not been seen yet. */
static KeyGroup *
AddKey(Sweep *sweep, const char *name)
{
	MemoryContext previous = MemoryContextSwitchTo(sweep->context);
	char *key = pstrdup(name);
	char *looseKey = LooseKey(sweep, key);
	bool joins = sweep->loose && looseKey[0] != '\0' && !StringsContain(sweep->apart, looseKey);
	KeyGroup *group = joins ? StringMapGet(sweep->byLooseKey, looseKey) : NULL;

	if (group == NULL)
	{
		group = palloc0(sizeof(KeyGroup));
		group->column =
			AddColumn(sweep->profile, CatalogField(key, SqlTypeOf(JSONBOID), InvalidOid));
		group->column->cells = CellsCreate();
		StringMapAdd(sweep->byLooseKey, looseKey, group);
	}
	group->column->keys = lappend(group->column->keys, key);
	StringMapAdd(sweep->byKey, key, group);
	MemoryContextSwitchTo(previous);
	return group;
}

static void
AddObject(Sweep *sweep, const JsonbValue *object)
{
	int64 row = ++sweep->objects;

	foreach_ptr(JsonMember, member, JsonMembers(object))
	{
		KeyGroup *group = StringMapGet(sweep->byKey, member->key);

		if (group == NULL)
			group = AddKey(sweep, member->key);
		if (group->lastRow == row && !StringsContain(sweep->apart, LooseKey(sweep, member->key)))
		{
			MemoryContextSwitchTo(sweep->context);
			sweep->apart = lappend(sweep->apart, LooseKey(sweep, member->key));
			sweep->clashes = true;
			MemoryContextSwitchTo(sweep->rowContext);
		}
		group->lastRow = row;
		CellsAddJson(group->column->cells, &member->value);
	}
}

/* A row that is no object, or that jsonb cannot hold, is left for the write to reject. */
static void
AddJson(TupleTableSlot *slot, void *arg)
{
	Sweep *sweep = arg;
	bool isnull;
	Datum value = slot_getattr(slot, 1, &isnull);

	MemoryContextSwitchTo(sweep->rowContext);
	if (sweep->toJsonb != NULL)
	{
		isnull =
			ConverterApply(sweep->toJsonb, value, isnull, true) != NULL || sweep->toJsonb->isnull;
		value = sweep->toJsonb->value;
	}
	if (!isnull && JsonIsObject(JsonRoot(DatumGetJsonbP(value))))
		AddObject(sweep, JsonRoot(DatumGetJsonbP(value)));
	MemoryContextReset(sweep->rowContext);
}

static int
CompareColumns(const ListCell *a, const ListCell *b)
{
	return strcmp(((FeedColumn *) lfirst(a))->field->name, ((FeedColumn *) lfirst(b))->field->name);
}

/*
 * Spellings of one key are one column, as after a rename.  If one object has two of them, they are
 * not, and the scan starts again.
 */
static void
ScanJson(Sweep *sweep, const RowSource *source)
{
	Profile *profile = sweep->profile;
	SqlType type = SqlTypeBase(profile->json->type->sql);

	if (type.oid == JSONOID)
		sweep->toJsonb = ConverterOfPlain(type, SqlTypeOf(JSONBOID), sweep->context);
	do
	{
		sweep->byKey = StringMapCreate(0);
		sweep->byLooseKey = StringMapCreate(0);
		sweep->clashes = false;
		profile->columns = NIL;
		profile->rows = (int64) QueryEachRow(
			psprintf("SELECT %s FROM %s", FieldSql(profile->json), source->sql), (QueryInputs){0},
			AddJson, sweep);
	} while (sweep->clashes);

	/* jsonb has lost the order of the keys, and the result must not depend on that of the rows. */
	foreach_ptr(FeedColumn, column, profile->columns)
	{
		StringsSort(column->keys);
		column->field->name = linitial(column->keys);
	}
	list_sort(profile->columns, CompareColumns);
}

static void
ScanColumns(Sweep *sweep, const RowSource *source)
{
	List *targets = NIL;

	foreach_ptr(Field, field, source->fields)
	{
		FeedColumn *column = AddColumn(sweep->profile, field);

		if (!SqlTypeIsString(field->type->sql))
			continue;
		column->cells = CellsCreate();
		sweep->strings = lappend(sweep->strings, column);
		targets = lappend(targets, psprintf("%s::text", FieldSql(field)));
	}
	sweep->profile->rows =
		(int64) QueryEachRow(psprintf("SELECT %s FROM %s", StringsJoin(targets, ", "), source->sql),
							 (QueryInputs){0}, AddStrings, sweep);
}

/*
 * Read the source.  With "unfolds", it has one JSON column, whose keys are the feed's columns.
 * "loose" and the former names of the requested fields say which keys are one column.
 */
Profile *
ProfileSource(const RowSource *source, bool unfolds, bool loose, List *requested)
{
	Profile *profile = palloc0(sizeof(Profile));
	Sweep sweep = {
		profile, CurrentMemoryContext,
		AllocSetContextCreate(CurrentMemoryContext, "reconcile row", ALLOCSET_DEFAULT_SIZES)};

	profile->json = unfolds ? linitial(source->fields) : NULL;
	sweep.loose = loose;
	sweep.renamed = StringMapCreate(0);
	foreach_ptr(Field, field, requested)
		foreach_ptr(char, former, field->renamedFrom)
			StringMapAdd(sweep.renamed, NameLoose(former), NameLoose(field->name));
	(unfolds ? ScanJson : ScanColumns)(&sweep, source);
	MemoryContextDelete(sweep.rowContext);
	return profile;
}
