/*
 * compare_item.c
 *		A migration policy applied to one entry of a blueprint.
 *
 * Each function compares the entry with the catalog as it stands, which during the rehearsal has
 * the future objects.  It raises an error if the entry names something that is not there.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "compare/compare.h"
#include "compare/compare_access.h"
#include "compat.h"
#include "conform/conform_call.h"
#include "diff/match.h"
#include "release/compare_item.h"
#include "release/type_changes.h"
#include "schema/bind.h"
#include "schema/catalog.h"
#include "schema/catalog_blueprint.h"
#include "schema/catalog_columns.h"
#include "schema/catalog_fittings.h"
#include "schema/privileges.h"
#include "schema/routine.h"
#include "schema/view_query.h"
#include "server/catalogs.h"
#include "server/errors.h"
#include "server/json.h"
#include "views/view.h"

/* Is a key only implied by "complete"?  Under RELAXED, that must not open anything up. */
static bool
IsMerelyImplied(const ReleaseItem *item, const char *key)
{
	return item->options.policy != MIGRATION_STRICT && item->entry != NULL &&
		   (!JsonIsObject(item->entry->place->value) ||
			JsonGet(item->entry->place->value, key) == NULL);
}

/* Compare the description and grants of what is no table or view; see CompareAccess. */
AccessChanges
ItemCompareAccess(const ReleaseItem *item, bool remade)
{
	Schema requested = *item->comparison->requested;

	requested.fittings.manages[FITTING_GRANTS] &= !IsMerelyImplied(item, "grants");
	return CompareAccess(
		item->comparison, &requested,
		&(Owned){item->old.classId, item->old.objectId, CatalogPrivilegeType(item->kind),
				 item->comparison->table->namespace, EntryWord(item->kind), item->sql},
		remade);
}

/*
 * Add the existing parts that match a pattern, and that the table does not list, to its
 * "unmanaged".
 */
static void
ExpandPatterns(const Release *release, const ReleaseItem *item, Schema *requested)
{
	List *patterns = list_copy(release->blueprint->shared->unmanaged);
	List *own = NIL;
	List *names = NIL;

	foreach_ptr(char, name, release->contractOptions == NIL ? requested->unmanaged : NIL)
		if (strchr(name, '*') != NULL)
			own = lappend(own, name);
	patterns = list_concat(patterns, own);
	foreach_oid(member,
				patterns != NIL && ItemExists(item) ? RelationFamily(item->old.objectId) : NIL)
	{
		Schema *actual = CatalogSchema(member);

		if (get_rel_relispartition(member) &&
			ItemNameMatches(patterns, get_namespace_name(get_rel_namespace(member)),
							get_rel_name(member)))
			requested->unmanaged = lappend(requested->unmanaged, RelationSql(member));
		foreach_ptr(TableObject, object, actual->objects)
			names = lappend(names, object->name);
		foreach_ptr(Attachment, attachment,
					CatalogFittings(member, requested->fittings.manages).attachments)
			names = lappend(names, attachment->name);
		foreach_ptr(Field, field, actual->fields)
			if (ItemNameMatches(own, NULL, field->name))
				requested->unmanaged = lappend(requested->unmanaged, field->name);
			else if (item->kind == ENTRY_TABLE)
				names = lappend(names, field->name);
	}
	foreach_ptr(char, name, names)
		if (ItemNameMatches(patterns, item->schema, name) &&
			FieldIndexFind(FieldIndexCreate(requested->fields, requested->caseSensitive), name) ==
				NULL)
			requested->unmanaged = lappend(requested->unmanaged, name);
}

/* The columns that a parent will have.  The OID of a new one is that of its stand-in. */
static List *
FutureFieldsOf(const Release *release, Oid relid)
{
	foreach_ptr(ReleaseItem, item, release->order)
		if (item->shape != NULL && (item->future == relid || item->old.objectId == relid))
			return FieldsInTableOrder(item->shape->after->columns->fields);
	return CatalogSchema(relid)->fields;
}

/* Tell the comparison which columns the table has from its parents. */
static void
Inherit(const Release *release, const ReleaseItem *item, Schema *requested)
{
	List *present = ItemExists(item) ? CatalogParents(item->old.objectId) : NIL;
	bool keepsAll =
		item->options.policy != MIGRATION_STRICT || !requested->fittings.manages[FITTING_INHERITS];
	List *parents = keepsAll ? list_copy(present) : NIL;
	StringMap *seen = StringMapCreate(0);
	List *added = NIL;
	ListCell *cell;

	foreach(cell, requested->fittings.parents)
	{
		Oid parent =
			ItemOriginal(release, RelationFind(lfirst(cell), AccessShareLock, false)->relid);

		/* While a stand-in has the parent's name, the comparison must still find the real one. */
		lfirst(cell) = RelationSql(parent);
		if (ItemExists(item) && !list_member_oid(present, parent))
			added = lappend_oid(added, parent);
		else
			parents = list_append_unique_oid(parents, parent);
	}
	foreach_oid(parent, list_concat_copy(parents, added))
	{
		foreach_ptr(Field, field, FutureFieldsOf(release, parent))
		{
			if (StringMapAdd(seen, field->name, field) != NULL)
				continue;
			requested->inherited = lappend(requested->inherited, field);
			if (list_member_oid(added, parent))
				requested->newlyInherited = lappend(requested->newlyInherited, field);
		}
	}
	requested->followsParents = parents != NIL || added != NIL;
}

/* The unbound document of a table or view, as the release's first steps have left it to do. */
Schema *
ItemReadRequest(const Release *release, const ReleaseItem *item)
{
	Schema *requested = EntryReadParts(release->blueprint, item->entry);

	foreach_ptr(FieldPair, pair, item->renamedFields)
		foreach_ptr(Field, field, requested->fields)
			if (strcmp(field->name, pair->requested->name) == 0)
				field->formerName = pair->actual->name;
	if (ItemExists(item))
		LockRelationOid(item->old.objectId, AccessShareLock);
	if (release->contractOptions == NIL && IsMerelyImplied(item, "rowSecurity"))
		requested->fittings.manages[FITTING_ROW_SECURITY] = false;
	ExpandPatterns(release, item, requested);
	return requested;
}

/* Bind a table's document, in place.  A contract is compared as a table on its own would be. */
Schema *
ItemBindTable(const Release *release, const ReleaseItem *item, Schema *requested)
{
	BindSchema(requested);
	if (release->contractOptions == NIL)
		Inherit(release, item, requested);
	return requested;
}

/*
 * Compare a table with its bound document.  The composite types that it spells out are Items of
 * their own.
 */
void
ItemCompareTable(Release *release, ReleaseItem *item, Schema *requested)
{
	item->comparison = CompareTable(ItemRelation(release, item, item->old.objectId), requested,
									item->options.policy);
	item->comparison->attributes = NIL;
}

/* The view's query: as it is written, or as we print it for a conformed view. */
char *
ItemViewQuery(const ReleaseItem *item, TextSource *source)
{
	const Entry *entry = item->entry;

	*source = entry->source != NULL ? TEXT_PRINTED : TEXT_REQUESTED;
	if (entry->source == NULL)
		return entry->definition;
	return ConformViewSelect(
		&(ConformCall){CALL_CONFORM, entry->source, entry->requested, {.onError = ON_ERROR_FAIL}},
		!entry->earlyBinding);
}

/* A text that two definitions of the view or function share if they mean the same. */
static char *
DefinitionKeyOf(const ReleaseItem *item, const char *text, TextSource source)
{
	return item->kind == ENTRY_VIEW ? ViewQueryKey(ViewQueryParse(text), source, NULL, NULL)
									: RoutineKey(text, source);
}

typedef struct OldKey
{
	const ReleaseItem *item;
	char *key;
} OldKey;

static bool
MakeOldKey(void *arg)
{
	OldKey *old = arg;

	old->key = DefinitionKeyOf(old->item, old->item->oldText, TEXT_PRINTED);
	return false;
}

/* Does this definition mean the same as the item's oldText?  That may no longer fit the catalog. */
bool
ItemSameDefinition(const ReleaseItem *item, const char *text, TextSource source)
{
	OldKey old = {item, NULL};
	char *key;

	if (strcmp(text, item->oldText) == 0)
		return true;
	key = DefinitionKeyOf(item, text, source);
	ErrorCatchInput(MakeOldKey, &old);
	return StringsSame(key, old.key);
}

/* Read the definition of an existing view or function, unless that has been done. */
void
ItemReadOldText(ReleaseItem *item)
{
	if (item->oldText == NULL)
		item->oldText = item->kind == ENTRY_VIEW ? ViewQueryOf(item->old.objectId)
												 : RoutineDefinitionOf(item->old.objectId);
}

static void
CompareFunction(ReleaseItem *item)
{
	ItemReadOldText(item);
	item->redefined = !ItemSameDefinition(item, item->entry->definition, TEXT_REQUESTED);
	if (item->redefined)
		ItemReport(item, "definition", JsonOfString(item->oldText),
				   JsonOfString(item->entry->definition), true);
}

/* Compare all of a view but its query, over the columns that it will have. */
void
ItemCompareViewParts(Release *release, ReleaseItem *item, Schema *requested, List *fields)
{
	item->comparison = CompareViewParts(ItemRelation(release, item, item->old.objectId), fields,
										requested, item->options.policy);
	foreach_ptr(Difference, difference, item->comparison->differences)
		if (strcmp(difference->object, "table") == 0)
			difference->object = "view";
}

static void
CompareView(Release *release, ReleaseItem *item)
{
	TextSource source;
	char *query = ItemViewQuery(item, &source);
	Schema *requested = ItemReadRequest(release, item);

	ItemReadOldText(item);
	item->redefined = !ItemSameDefinition(item, query, source);
	ItemCompareViewParts(release, item, requested, CatalogColumns(item->old.objectId)->fields);
	if (item->redefined)
		ItemReport(item, "query", JsonOfString(item->oldText), JsonOfString(query), true);
}

static void
CompareExtension(const ReleaseItem *item)
{
	char *schema = get_namespace_name(CatalogsNamespace(ExtensionRelationId, item->old.objectId));

	if (item->entry->schema != NULL && strcmp(schema, item->entry->schema) != 0)
		ItemReport(item, "schema", JsonOfString(schema), JsonOfString(item->entry->schema), true);
}

/* Compare an existing object with its entry. */
void
ItemCompare(Release *release, ReleaseItem *item)
{
	ItemBeginComparison(release, item);
	if (item->kind == ENTRY_TABLE)
		ItemCompareTable(release, item,
						 ItemBindTable(release, item, ItemReadRequest(release, item)));
	else if (item->kind == ENTRY_VIEW)
		CompareView(release, item);
	else
		ItemCompareAccess(item, false);
	if (item->kind == ENTRY_EXTENSION)
		CompareExtension(item);
	else if (item->kind == ENTRY_FUNCTION)
		CompareFunction(item);
	else if (item->kind == ENTRY_SEQUENCE)
		SequenceCompare(item);
	else if (EntryIsType(item->kind))
		TypeCompare(release, item);
}
