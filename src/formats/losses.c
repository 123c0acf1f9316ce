/*
 * losses.c
 *		What an export leaves out or changes: a schema against its own re-import.
 *
 * "original" is the bound schema that was exported, and "exported" the unbound one that the
 * format's reader made of the result.  Both were walked by WalkEnter, which limits their depth.
 * A key of the document is reported as lost only if it is tested here.
 */
#include "postgres.h"

#include "access/transam.h"
#include "datatype/timestamp.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "formats/defaults.h"
#include "formats/export.h"
#include "formats/walk.h"
#include "schema/fittings_document.h"
#include "schema/schema.h"
#include "types/sqltype.h"

static void CompareFields(Walk *walk, List *originals, List *exports);

static void
NoteIf(Walk *walk, bool lost, const char *what)
{
	if (lost)
		WalkNote(walk, psprintf("%s is not exported to %s", what, walk->format));
}

/* Drop a modifier that only spells out the full precision, as an import does. */
static SqlType
Normalize(SqlType type)
{
	if ((type.oid == TIMEOID || type.oid == TIMETZOID || type.oid == TIMESTAMPOID ||
		 type.oid == TIMESTAMPTZOID) &&
		type.typmod == MAX_TIMESTAMP_PRECISION)
		type.typmod = -1;
	return type;
}

/* Name a type for a notice.  Users' types share a few names, so that the notices stay few. */
static const char *
TypeFamily(const DataType *type)
{
	if (type->kind != TYPE_PRIMITIVE)
		return "a nested type";
	if (type_is_enum(type->sql.oid))
		return "an enum";
	return type->sql.oid < FirstNormalObjectId ? format_type_be(type->sql.oid)
											   : "a user-defined type";
}

static void
ComparePrimitive(Walk *walk, const DataType *original, SqlType exported)
{
	if (original->sql.oid != exported.oid)
		WalkNote(walk, psprintf("%s comes back from %s as %s", TypeFamily(original), walk->format,
								format_type_be(exported.oid)));
	else if (!SqlTypeSame(Normalize(original->sql), exported))
		NoteIf(walk, true, "the exact length or precision");
}

/*
 * Compare two types.  A nested type may come back as a primitive, but not as another nested
 * kind.
 */
static void
CompareTypes(Walk *walk, const char *step, const DataType *original, const DataType *exported)
{
	Assert(exported->kind == TYPE_PRIMITIVE || exported->kind == original->kind);
	WalkEnter(walk, step);
	if (exported->kind == TYPE_PRIMITIVE)
		ComparePrimitive(walk, original, SqlTypeResolve(exported->name));
	else if (exported->kind == TYPE_STRUCT)
	{
		NoteIf(walk, original->name != NULL, "the name of a composite type");
		CompareFields(walk, original->fields, exported->fields);
	}
	else if (exported->kind == TYPE_ARRAY)
		CompareTypes(walk, "element", original->element, exported->element);
	else
	{
		CompareTypes(walk, "key", original->key, exported->key);
		CompareTypes(walk, "value", original->element, exported->element);
	}
	WalkLeave(walk);
}

static bool
LosesText(const char *original, const char *exported)
{
	return original != NULL && original[0] != '\0' && exported == NULL;
}

static bool
LosesSequence(const SequenceOptions *original, const SequenceOptions *exported)
{
	for (int i = 0; original != NULL && i < NUM_SEQUENCE_OPTIONS; i++)
		if (original->given[i] && (exported == NULL || original->values[i] != exported->values[i]))
			return true;
	return false;
}

static bool
LosesMetadata(Jsonb *original, Jsonb *exported)
{
	return original != NULL &&
		   (exported == NULL || compareJsonbContainers(&original->root, &exported->root) != 0);
}

/* An export holds at most one format: the unit of an epoch, whose name may be in any case. */
static bool
LosesFormat(List *original, List *exported)
{
	return original != NIL && (list_length(original) != list_length(exported) ||
							   pg_strcasecmp(linitial(original), linitial(exported)) != 0);
}

/* Compare what two fields say besides their types.  "Keys" are those of a field's document. */
static void
CompareKeys(Walk *walk, const Field *original, const Field *exported)
{
	if (strcmp(original->name, exported->name) != 0)
		WalkNote(walk, psprintf("a name that %s does not allow gets underscores", walk->format));
	NoteIf(walk, original->nullable != exported->nullable, "nullability");
	NoteIf(walk, LosesText(original->description, exported->description), "a description");
	NoteIf(walk, LosesText(original->defaultSql, exported->defaultSql) && !DefaultIsNull(original),
		   "a default");
	NoteIf(walk, original->onlyNull && !exported->onlyNull, "\"onlyNull\"");
	NoteIf(walk, original->computeSql != NULL, "\"compute\"");
	NoteIf(walk, original->backfillSql != NULL, "\"backfill\"");
	NoteIf(walk, original->rescue, "\"rescue\"");
	NoteIf(walk, original->collation != NULL, "a collation");
	NoteIf(walk, original->generatedSql != NULL, "a generation expression");
	NoteIf(walk,
		   original->type->serial || original->identity != exported->identity ||
			   LosesSequence(original->sequence, exported->sequence),
		   "a sequence");
	NoteIf(walk, list_length(original->renamedFrom) > list_length(exported->renamedFrom),
		   "a former name");
	NoteIf(walk,
		   original->usingSql != NULL || original->from != NIL || original->nullIf != NIL ||
			   LosesFormat(original->format, exported->format),
		   "a conversion (using, from, nullIf, format)");
	NoteIf(walk, original->id != NO_ID && original->id != exported->id, "a field id");
	NoteIf(walk, LosesMetadata(original->metadata, exported->metadata), "metadata");
}

/* Compare fields by position: a format may change their names, but not their number or order. */
static void
CompareFields(Walk *walk, List *originals, List *exports)
{
	Assert(list_length(originals) == list_length(exports));
	foreach_ptr(Field, original, originals)
	{
		Field *exported = list_nth(exports, foreach_current_index(original));

		CHECK_FOR_INTERRUPTS();
		CompareTypes(walk, original->name, original->type, exported->type);
		WalkEnter(walk, original->name);
		CompareKeys(walk, original, exported);
		WalkLeave(walk);
	}
}

static void
CompareObjects(Walk *walk, const Schema *original, const Schema *exported)
{
	bool keyExported = SchemaPrimaryKey(exported) != NULL;

	foreach_ptr(TableObject, object, original->objects)
	{
		bool key = object->kind == OBJECT_KIND_PRIMARY_KEY;

		WalkEnter(walk, object->name != NULL ? object->name : TableObjectText(object));
		NoteIf(walk, key && !keyExported, "the primary key");
		NoteIf(walk, key && keyExported && (object->name != NULL || object->definition != NULL),
			   "the name or definition of the primary key");
		NoteIf(walk, !key, "an index or constraint");
		WalkLeave(walk);
	}
}

/* Note on the walk each difference between a schema and what came back from its export. */
void
LossesNote(Walk *walk, const Schema *original, const Schema *exported)
{
	CompareFields(walk, original->fields, exported->fields);
	CompareObjects(walk, original, exported);
	NoteIf(walk, original->partitionBy != NULL || original->partitions != NIL, "partitioning");
	for (int key = 0; key < NUM_FITTING_KEYS; key++)
		NoteIf(walk, original->fittings.manages[key], psprintf("\"%s\"", FittingsKeyName(key)));
	NoteIf(walk, LosesText(original->description, exported->description),
		   "the table's description");
	NoteIf(walk, original->policiesJson != NULL || original->unmanaged != NIL,
		   "what \"policies\" and \"unmanaged\" say");
	NoteIf(walk,
		   original->terms.checks != NIL || original->terms.enforce ||
			   original->terms.onError != ON_ERROR_FAIL,
		   "what only a contract acts on");
	NoteIf(walk, original->version != NO_ID && original->version != exported->version,
		   "the version");
}
