/*
 * future.c
 *		The rehearsal: making the catalog look as it will after the release, in the release's order.
 *
 * The caller rolls all this back.  What it leaves is in the Items: the printed texts of views,
 * functions, triggers, policies and backfills, and the future columns of tables.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/table/backfill.h"
#include "release/compare_item.h"
#include "release/definitions.h"
#include "release/future.h"
#include "release/stand_in.h"
#include "release/type_steps.h"
#include "schema/attachment.h"
#include "schema/catalog_columns.h"
#include "schema/catalog_fittings.h"
#include "server/catalogs.h"
#include "server/rehearsal.h"

/*
 * Analyze the triggers and policies of a table, partition or view, while the tables that they read
 * have their future columns.
 */
static void
RehearseAttachments(const ReleaseItem *item, const NamedRelation *relation, List *fields,
					Schema *requested)
{
	Scope *scope = ScopeCreate(relation, fields, requested->caseSensitive);
	List **actuals = StringMapGet(item->oldAttachments, relation->sql);

	foreach_ptr(Attachment, attachment, requested->fittings.attachments)
	{
		const Attachment *actual = actuals != NULL ? AttachmentFind(*actuals, attachment) : NULL;
		Attachment final = *attachment;

		if (ItemExists(item) && ItemNameMatches(requested->unmanaged, NULL, attachment->name))
			continue;
		final.definition = attachment->printed = AttachmentSql(scope, attachment, TEXT_REQUESTED);
		attachment->unchanged = actual != NULL && AttachmentsSame(scope, actual, &final);
	}
	foreach_ptr(Schema, partition, requested->partitions)
	{
		List *name = NameParse(partition->name);
		NamedRelation *own = RelationFind(
			list_length(name) == 1 ? NameQualify(relation->namespace, strVal(linitial(name)))
								   : partition->name,
			AccessShareLock, true);

		partition->caseSensitive = requested->caseSensitive;
		RehearseAttachments(item, own, fields, partition);
	}
}

static void
RehearseAttachmentsOf(Release *release, ReleaseItem *item)
{
	if (item->kind == ENTRY_VIEW)
	{
		item->requested = ItemReadRequest(release, item);
		item->fields = item->fields != NIL || !ItemExists(item)
						   ? item->fields
						   : CatalogColumns(item->old.objectId)->fields;
	}
	RehearseAttachments(
		item,
		ItemRelation(release, item, OidIsValid(item->future) ? item->future : item->old.objectId),
		item->kind == ENTRY_VIEW ? item->fields : item->shape->after->columns->fields,
		item->requested);
}

/* Note what a backfill reads, by the OIDs of the real relations. */
static void
NoteReads(Release *release, Expression *backfill)
{
	List *relations = NIL;

	foreach_oid(read, backfill->relations)
	{
		Oid relid = ItemOriginal(release, read);
		ReleaseItem *item = ItemOwning(release, relid);
		bool missing = false;

		foreach_ptr(ReleaseItem, named, ItemsNamed(release, get_rel_name(read)))
			missing |= named->future == read && !ItemExists(named);
		backfill->readsFuture |= relid != read || missing;
		if (item != NULL && item->doomed)
			item->readLate = true;
		if (item != NULL && item->kind == ENTRY_TABLE)
			release->plan->readLater =
				list_append_unique_oid(release->plan->readLater, item->old.objectId);
		if (!missing)
			relations = lappend_oid(relations, relid);
	}
	backfill->relations = relations;
}

static bool
HasBackfill(const ReleaseItem *item)
{
	foreach_ptr(ColumnChange, change,
				item->shape != NULL && ItemExists(item) ? item->shape->columns : NIL)
		if (BackfillIsDue(change))
			return true;
	return false;
}

static void
RehearseBackfills(Release *release, ReleaseItem *item)
{
	FieldIndex *fields = FieldIndexCreate(item->requested->fields, true);

	foreach_ptr(ColumnChange, change, item->shape->columns)
	{
		Field *field =
			BackfillIsDue(change) ? FieldIndexExact(fields, change->requested->name) : NULL;

		if (field == NULL)
			continue;
		field->backfill =
			BackfillParse(item->shape, ItemRelation(release, item, item->future), change);
		NoteReads(release, field->backfill);
	}
}

/* Read what the rehearsal would change the printing of. */
static void
ReadOld(ReleaseItem *item)
{
	static const bool wanted[NUM_FITTING_KEYS] = {
		[FITTING_TRIGGERS] = true, [FITTING_ROW_POLICIES] = true};

	item->oldAttachments = StringMapCreate(0);
	if (!ItemExists(item))
		return;
	if (item->kind == ENTRY_VIEW || item->kind == ENTRY_FUNCTION)
		ItemReadOldText(item);
	if (item->old.classId == RelationRelationId)
		LockRelationOid(item->old.objectId, AccessShareLock);
	foreach_oid(member,
				item->entry != NULL && (item->kind == ENTRY_VIEW || item->kind == ENTRY_TABLE)
					? RelationFamily(item->old.objectId)
					: NIL)
	{
		List **attachments = palloc(sizeof(List *));

		*attachments = CatalogFittings(member, wanted).attachments;
		StringMapAdd(item->oldAttachments, RelationSql(member), attachments);
	}
}

/*
 * Read the old texts of the affected Items.  Call this before OrderItems, which surveys some of
 * them.
 */
void
FutureReadOld(const Release *release)
{
	foreach_ptr(ReleaseItem, item, release->items)
		if (item->affected)
			ReadOld(item);
}

/* What is dropped must not be found by any entry. */
static void
HideDoomed(Release *release)
{
	foreach_ptr(ReleaseItem, item, release->items)
	{
		Neighbor *neighbor = palloc0(sizeof(Neighbor));

		if (!item->doomed || item->kind <= ENTRY_EXTENSION)
			continue;
		PlanDiscard(release->plan, item->old.classId, item->old.objectId);

		/* Its policies and rules may read a column of another table that goes too. */
		foreach_oid(member, item->kind == ENTRY_TABLE ? RelationFamily(item->old.objectId) : NIL)
			foreach_ptr(FormData_pg_depend, part,
						ItemOwning(release, member) == item
							? CatalogsDependents(RelationRelationId, member, 0)
							: NIL)
				if (part->deptype == DEPENDENCY_AUTO &&
					(part->classid == PolicyRelationId || part->classid == RewriteRelationId))
					release->plan->rehearsed = lappend(release->plan->rehearsed,
													   CatalogsAddress(part->classid, part->objid));
		if (release->order != NIL)
			StandInSetAside(release, item);
		neighbor->table = ItemRelation(release, item, item->old.objectId);
		if (item->kind == ENTRY_TABLE && !ItemIsDisplaced(release, item))
			StringMapAdd(release->neighbors.tables, item->sql, neighbor);
	}
}

/* A backfill may read a table that is dropped, and a "using" may name a type that is. */
static void
ShowDoomed(const Release *release)
{
	foreach_ptr(ReleaseItem, item, release->order != NIL ? release->items : NIL)
		if (item->doomed && (item->kind == ENTRY_TABLE || EntryIsType(item->kind)) &&
			!ItemIsDisplaced(release, item))
			RehearsalRename(item->old.classId, item->old.objectId, item->name);
}

/*
 * Rehearse the release.  Afterwards the tables and views that stay have their names back, and all
 * that is new exists.
 */
void
FutureRehearse(Release *release)
{
	bool backfills = false;

	HideDoomed(release);
	foreach_ptr(ReleaseItem, item, release->order)
	{
		if (item->kind == ENTRY_TABLE)
			ItemRead(release, item, StandInTable);
		else if (item->kind == ENTRY_SEQUENCE || EntryIsType(item->kind))
			ItemRead(release, item, TypeStepsPlan);
		else if (item->kind > ENTRY_EXTENSION && item->shaken)
			DefinitionsRehearse(release, item);
		backfills |= HasBackfill(item);
	}
	foreach_ptr(ReleaseItem, item, release->order)
	{
		DefinitionsCheckBody(release, item);
		if (item->entry != NULL && (item->kind == ENTRY_TABLE || item->kind == ENTRY_VIEW))
			ItemRead(release, item, RehearseAttachmentsOf);
	}
	ShowDoomed(release);
	foreach_ptr(ReleaseItem, item, backfills ? release->order : NIL)
		StandInAddDropped(item);
	foreach_ptr(ReleaseItem, item, release->order)
		if (HasBackfill(item))
			ItemRead(release, item, RehearseBackfills);
	StandInRestore(release);
	foreach_ptr(ReleaseItem, item, release->order)
		if (item->kind == ENTRY_DOMAIN)
			ItemRead(release, item, TypeStepsFinishDomain);
}
