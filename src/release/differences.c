/*
 * differences.c
 *		Comparing a whole blueprint with the catalog as it is.
 *
 * This changes nothing, and keeps no lock: each object is compared in a subtransaction that is
 * rolled back.  An entry may name something that only the same release creates.  Then it cannot be
 * read yet, and counts as different.  A plan looks at such an entry again in the rehearsal.
 * diff_all does not rehearse, so it compares the parts of a table that can be read, and reports
 * the others as different.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "release/compare_item.h"
#include "release/differences.h"
#include "schema/attachment.h"
#include "schema/blueprint_of.h"
#include "schema/blueprint_write.h"
#include "schema/document_write.h"
#include "schema/fittings_document.h"
#include "server/errors.h"
#include "server/json.h"

/*
 * Compare an existing object, and return any error that blames its entry.  Most tables of a
 * release do not differ, and what was read of those is freed at once.
 */
static ErrorData *
Compare(Release *release, ReleaseItem *item)
{
	MemoryContext own =
		AllocSetContextCreate(CurrentMemoryContext, "reconcile comparison", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(own);
	ErrorData *error = ItemTry(release, item, ItemCompare, false);

	MemoryContextSwitchTo(outer);
	if (error == NULL && item->kind == ENTRY_TABLE && release->contractOptions == NIL &&
		item->options.strategy >= STRATEGY_ALTER && item->renamedFields == NIL &&
		item->comparison->differences == NIL && !item->comparison->required)
	{
		item->comparison = NULL;
		MemoryContextDelete(own);
	}
	return error;
}

/* Give every Item its Comparison. */
void
DifferencesFind(Release *release)
{
	foreach_ptr(ReleaseItem, item, release->items)
	{
		CHECK_FOR_INTERRUPTS();
		if (item->entry != NULL && ItemExists(item))
			item->unreadable = Compare(release, item);
		if (item->unreadable != NULL && item->unreadable->sqlerrcode == ERRCODE_SYNTAX_ERROR)
			ItemThrow(release, item, item->unreadable);
		if (item->comparison == NULL || item->unreadable != NULL)
			ItemBeginComparison(release, item);
		if (item->entry != NULL && !ItemExists(item))
			ItemReport(item, "missing", NULL, JsonbValueToJsonb(item->entry->place->value), true);
		item->comparison->required |= item->doomed || item->unreadable != NULL;
		if (item->comparison->required && item->entry != NULL && ItemExists(item) &&
			release->contractOptions == NIL &&
			OidIsValid(getExtensionOfObject(item->old.classId, item->old.objectId)))
			ItemRefuse(item, "change", ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					   "it is a member of an extension", "Take it out of the blueprint.");
	}
}

/* The keys of a table that are left out as a whole, if they cannot be read. */
static const char *const wholeKeys[] = {"partitions", "inherits", "grants"};

/*
 * A table's document, of which some parts are left out.  They are numbered: fields, objects,
 * attachments, wholeKeys.
 */
typedef struct Reduction
{
	Release *release;
	ReleaseItem *item;
	bool *omitted;
} Reduction;

/*
 * The list without the parts that are left out, whose names become "unmanaged".  A name is at this
 * offset in its part.
 */
static List *
Reduce(Schema *requested, List *parts, size_t offset, const bool **omitted)
{
	List *kept = NIL;

	foreach_ptr(char, part, parts)
	{
		char *name = *(char **) (part + offset);

		if (!*(*omitted)++)
			kept = lappend(kept, part);
		else if (name != NULL)
			requested->unmanaged = lappend(requested->unmanaged, name);
	}
	return kept;
}

static bool
CompareReduced(void *arg)
{
	const Reduction *reduction = arg;
	const bool *omitted = reduction->omitted;
	Schema *requested = ItemReadRequest(reduction->release, reduction->item);
	bool hadKey = SchemaPrimaryKey(requested) != NULL;

	foreach_ptr(Field, field, requested->fields)
		if (omitted[foreach_current_index(field)])
			requested->unmanaged = list_concat(requested->unmanaged, field->renamedFrom);
	requested->fields = Reduce(requested, requested->fields, offsetof(Field, name), &omitted);
	requested->objects =
		Reduce(requested, requested->objects, offsetof(TableObject, name), &omitted);
	requested->fittings.attachments =
		Reduce(requested, requested->fittings.attachments, offsetof(Attachment, name), &omitted);
	requested->managesObjects[OBJECT_KIND_PRIMARY_KEY] &=
		hadKey == (SchemaPrimaryKey(requested) != NULL);
	requested->managesPartitioning &= !omitted[0];
	requested->managesPartitions &= !omitted[0];
	requested->partitions = omitted[0] ? NIL : requested->partitions;
	requested->fittings.manages[FITTING_INHERITS] &= !omitted[1];
	requested->fittings.parents = omitted[1] ? NIL : requested->fittings.parents;
	requested->fittings.manages[FITTING_GRANTS] &= !omitted[2];
	ItemCompareTable(reduction->release, reduction->item,
					 ItemBindTable(reduction->release, reduction->item, requested));
	return false;
}

/*
 * Take in as many as possible of the parts from first up to end, by halving the range while that
 * fails.
 */
static void
Admit(const Reduction *reduction, int first, int end)
{
	bool *before = palloc(end - first);

	if (memchr(reduction->omitted + first, true, end - first) == NULL)
		return;
	memcpy(before, reduction->omitted + first, end - first);
	memset(reduction->omitted + first, false, end - first);
	if (ErrorCatchInput(CompareReduced, unconstify(Reduction *, reduction)) == NULL)
		return;
	memcpy(reduction->omitted + first, before, end - first);
	if (end - first == 1)
		return;
	Admit(reduction, first, (first + end) / 2);
	Admit(reduction, (first + end) / 2, end);
}

static void
ReportOmittedField(Comparison *comparison, const Field *field)
{
	FieldIndex *columns = comparison->before->columns;
	const Field *actual = FieldIndexFind(columns, field->name);

	foreach_ptr(char, former, field->renamedFrom)
		actual = actual != NULL ? actual : FieldIndexFind(columns, former);
	CompareReport(comparison,
				  (Difference){"column", field->name, actual != NULL ? "definition" : "missing",
							   actual != NULL ? DocumentWriteField(actual) : NULL,
							   DocumentWriteField(field), true});
}

static void
ReportOmittedObject(Comparison *comparison, const TableObject *object)
{
	Jsonb *actual = NULL;

	foreach_ptr(TableObject, other, comparison->actual->objects)
		if (other->kind == object->kind &&
			(StringsSame(other->name, object->name) || other->kind == OBJECT_KIND_PRIMARY_KEY))
			actual = DocumentWriteObject(other);
	CompareReport(
		comparison,
		(Difference){
			object->kind == OBJECT_KIND_PRIMARY_KEY ? "primary_key" : ObjectKindName(object->kind),
			object->name != NULL ? object->name : TableObjectText(object),
			actual != NULL ? "definition" : "missing", actual, DocumentWriteObject(object), true});
}

static void
ReportOmittedAttachment(Comparison *comparison, const Attachment *attachment)
{
	const Attachment *actual = AttachmentFind(comparison->fittings.actual.attachments, attachment);

	CompareReport(comparison, (Difference){AttachmentKindName(attachment->kind), attachment->name,
										   actual != NULL ? "definition" : "missing",
										   actual != NULL ? FittingsAttachmentValue(actual) : NULL,
										   FittingsAttachmentValue(attachment), true});
}

/*
 * Compare the parts of a table that can be read, and report the others as different.  Return
 * whether the readable parts require a change.
 */
static bool
CompareReadable(Release *release, ReleaseItem *item)
{
	const Schema *parts = EntryReadParts(release->blueprint, item->entry);
	int fields = list_length(parts->fields);
	int count = fields + list_length(parts->objects) + list_length(parts->fittings.attachments) +
				(int) lengthof(wholeKeys);
	Reduction reduction = {release, item, palloc(count)};
	const bool *omitted = reduction.omitted;
	bool required;

	/* The fields have a second round, since a generated column may read a later one. */
	memset(reduction.omitted, true, count);
	Admit(&reduction, 0, fields);
	Admit(&reduction, 0, count);
	if (ErrorCatchInput(CompareReduced, &reduction) != NULL)
		ItemThrow(release, item, item->unreadable);
	required = item->comparison->required;
	foreach_ptr(Field, field, parts->fields)
		if (*omitted++)
			ReportOmittedField(item->comparison, field);
	foreach_ptr(TableObject, object, parts->objects)
		if (*omitted++)
			ReportOmittedObject(item->comparison, object);
	foreach_ptr(Attachment, attachment, parts->fittings.attachments)
		if (*omitted++)
			ReportOmittedAttachment(item->comparison, attachment);
	for (size_t i = 0; i < lengthof(wholeKeys); i++)
	{
		JsonbValue *value = JsonIsObject(item->entry->place->value)
								? JsonGet(item->entry->place->value, wholeKeys[i])
								: NULL;

		if (*omitted++)
			ItemReport(item, wholeKeys[i], NULL, value != NULL ? JsonbValueToJsonb(value) : NULL,
					   true);
	}
	return required;
}

/*
 * Complete the Comparisons of DifferencesFind for showing them.  An entry that cannot be read is an
 * error if the release changes nothing else, since then nothing could come to make it readable.
 */
void
DifferencesComplete(Release *release)
{
	const ReleaseItem *unreadable = NULL;
	bool changes = false;

	foreach_ptr(ReleaseItem, item, release->items)
	{
		if (item->unreadable == NULL)
			changes |= item->comparison->required;
		else if (item->kind == ENTRY_TABLE)
			changes |= CompareReadable(release, item);
		else
		{
			/* A view's parts may name a column that only its new query has. */
			changes |= item->redefined;
			ItemReport(item, item->kind == ENTRY_VIEW ? "query" : "definition",
					   BlueprintWriteEntry(BlueprintEntryOf(&item->old)),
					   JsonbValueToJsonb(item->entry->place->value), true);
		}
		if (item->unreadable != NULL && unreadable == NULL)
			unreadable = item;
		if (item->extra)
			ItemReport(item, "extra", BlueprintWriteEntry(BlueprintEntryOf(&item->old)), NULL,
					   item->doomed);
		if (item->formerName != NULL)
			ItemReport(item, "renamed", JsonOfString(item->formerName), JsonOfString(item->name),
					   true);
		changes |= item->formerName != NULL;
	}
	if (unreadable != NULL && !changes)
		ItemThrow(release, unreadable, unreadable->unreadable);
}
