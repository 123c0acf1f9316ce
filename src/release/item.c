/*
 * item.c
 *		Finding a Release's Items, and working on one so that errors and steps name it.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "release/item.h"
#include "schema/catalog_objects.h"
#include "server/catalogs.h"
#include "server/errors.h"

bool
ItemExists(const ReleaseItem *item)
{
	return OidIsValid(item->old.objectId);
}

/* Is the old object dropped, for good or to be replaced? */
bool
ItemGoes(const ReleaseItem *item)
{
	return item != NULL && (item->doomed || item->replaced);
}

/* The Item of an existing object, or NULL. */
ReleaseItem *
ItemAt(const Release *release, Oid classId, Oid objectId)
{
	return StringMapGet(release->byAddress, CatalogsKey(classId, objectId));
}

/* The Items that provide this bare name, in any schema. */
List *
ItemsNamed(const Release *release, const char *name)
{
	List **items = StringMapGet(release->byName, name);

	return items != NULL ? *items : NIL;
}

/* Note that the item provides a name: its own, or that of a partition or a column's sequence. */
void
ItemProvides(Release *release, ReleaseItem *item, const char *name)
{
	List **items = palloc0(sizeof(List *));
	List **known = StringMapAdd(release->byName, name, items);

	items = known != NULL ? known : items;
	*items = lappend(*items, item);
}

/* The Item that the blueprint lists under this name.  Relations and types share their names. */
ReleaseItem *
ItemListed(const Release *release, const char *schema, const char *name, bool function)
{
	foreach_ptr(ReleaseItem, item, ItemsNamed(release, name))
		if (item->entry != NULL && StringsSame(item->schema, schema) &&
			strcmp(item->name, name) == 0 && (item->kind == ENTRY_FUNCTION) == function)
			return item;
	return NULL;
}

/* Let ItemAt find the item by an object, unless its OID is invalid. */
void
ItemPair(Release *release, ReleaseItem *item, Oid objectId)
{
	if (OidIsValid(objectId))
		StringMapAdd(release->byAddress, CatalogsKey(item->old.classId, objectId), item);
}

void
ItemRegister(Release *release, ReleaseItem *item)
{
	release->items = lappend(release->items, item);
	ItemPair(release, item, item->old.objectId);
	if (item->schema != NULL)
		ItemProvides(release, item, item->name);
}

/* The Item of an existing object.  One that the blueprint does not list gets an Item now. */
ReleaseItem *
ItemOf(Release *release, const ObjectAddress *object)
{
	ReleaseItem *item = ItemAt(release, object->classId, object->objectId);

	if (item != NULL)
		return item;
	item = palloc0(sizeof(ReleaseItem));
	item->kind = CatalogKindOf(object);
	item->old = (ObjectAddress){object->classId, object->objectId, 0};
	item->schema = item->kind > ENTRY_EXTENSION
					   ? get_namespace_name(CatalogsNamespace(object->classId, object->objectId))
					   : NULL;
	item->name = CatalogsBareName(object->classId, object->objectId);
	item->sql = CatalogsName(object->classId, object->objectId);
	item->options = release->options;
	ItemRegister(release, item);
	return item;
}

/* The Item of the table, view or composite type that a relation is or belongs to; or NULL. */
ReleaseItem *
ItemOwning(const Release *release, Oid relid)
{
	ReleaseItem *item = ItemAt(release, RelationRelationId, relid);
	Oid indexed = IndexGetRelation(relid, true);
	ReleaseItem *table;

	if (item != NULL && (item->entry != NULL || !get_rel_relispartition(relid)))
		return item;
	if (OidIsValid(indexed))
		return ItemOwning(release, indexed);
	if (get_rel_relkind(relid) == RELKIND_COMPOSITE_TYPE)
		return ItemAt(release, TypeRelationId, get_rel_type_id(relid));
	table = get_rel_relispartition(relid) ? ItemOwning(release, get_partition_parent(relid, true))
										  : NULL;
	return table != NULL ? table : item;
}

/* The item as a relation under its requested name, which may be missing. */
NamedRelation *
ItemRelation(const Release *release, const ReleaseItem *item, Oid relid)
{
	NamedRelation *relation = palloc(sizeof(NamedRelation));

	*relation = (NamedRelation){
		relid, item->schema != NULL ? get_namespace_oid(item->schema, true) : InvalidOid,
		item->name, item->sql, &release->neighbors};
	return relation;
}

/* Such as: view public.totals. */
char *
ItemDescribe(const ReleaseItem *item)
{
	return psprintf("%s %s", EntryWord(item->kind), item->sql);
}

/*
 * Where the item's steps of a phase go.  An online plan has them in one of the two batches that
 * all tables share.
 */
Section
ItemSection(const Release *release, const ReleaseItem *item, Phase phase)
{
	MigrationPlan *plan = release->plan;

	plan->object = item->sql;
	plan->rank = item->rank;
	return (Section){plan,
					 psprintf("%s %s",
							  item->doomed		 ? "drop"
							  : ItemExists(item) ? "change"
												 : "create",
							  ItemDescribe(item)),
					 phase,
					 phase == PHASE_LABELS		? OWN_BATCH
					 : phase <= PHASE_NEW_RULES ? plan->coreBatch
												: plan->renameBatch};
}

/* Raise the error "cannot <verb> <item>: <problem>". */
NORETURN void
ItemRefuse(const ReleaseItem *item, const char *verb, int sqlstate, const char *problem,
		   const char *hint)
{
	ereport(ERROR, errcode(sqlstate), errmsg("cannot %s %s: %s", verb, ItemDescribe(item), problem),
			errhint("%s", hint));
}

/* Does an error say where the item stands?  A contract's document stands in no blueprint. */
static bool
HasPlace(const ReleaseItem *item)
{
	return item->entry != NULL && item->entry->place->parent != NULL;
}

static void
NameItem(void *arg)
{
	const ReleaseItem *item = arg;

	if (HasPlace(item))
		errcontext("%s, at %s in the blueprint", ItemDescribe(item), PlacePath(item->entry->place));
}

/* Do the work so that the context of an error names the item, and so do the steps. */
void
ItemRun(Release *release, ReleaseItem *item, ItemWork work)
{
	ErrorContextCallback context = {error_context_stack, NameItem, item};

	CHECK_FOR_INTERRUPTS();
	if (release->plan != NULL)
		ItemSection(release, item, PHASE_NAMES);
	error_context_stack = &context;
	work(release, item);
	error_context_stack = context.previous;
}

/* Throw an error again, with the item and its place in the message if its entry is to blame. */
NORETURN void
ItemThrow(const Release *release, const ReleaseItem *item, ErrorData *error)
{
	if (!HasPlace(item) || release->contractOptions != NIL)
		ReThrowError(error);
	ErrorThrowAt(error, psprintf("%s, at %s", ItemDescribe(item), PlacePath(item->entry->place)),
				 ErrorMissesObject(error) || error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN
					 ? "Correct that entry, or add what it names to the blueprint."
					 : "Correct that entry.");
}

/* Do work that reads the item's entry, and pass any error through ItemThrow. */
void
ItemRead(Release *release, ReleaseItem *item, ItemWork work)
{
	MemoryContext context = CurrentMemoryContext;

	CHECK_FOR_INTERRUPTS();
	if (release->plan != NULL)
		ItemSection(release, item, PHASE_NAMES);
	PG_TRY();
	{
		work(release, item);
	}
	PG_CATCH();
	{
		ItemThrow(release, item, ErrorTake(context));
	}
	PG_END_TRY();
}

typedef struct ItemCall
{
	Release *release;
	ReleaseItem *item;
	ItemWork work;
	bool keep;
} ItemCall;

static bool
CallWork(void *arg)
{
	ItemCall *call = arg;

	call->work(call->release, call->item);
	return call->keep;
}

/*
 * Do the work in a subtransaction, which is kept or rolled back.  Return an error that blames the
 * input, or NULL.
 */
ErrorData *
ItemTry(Release *release, ReleaseItem *item, ItemWork work, bool keep)
{
	return ErrorCatchInput(CallWork, &(ItemCall){release, item, work, keep});
}

/* ItemTry that keeps its work, and also returns the error of a missing privilege. */
ErrorData *
ItemTryUnprivileged(Release *release, ReleaseItem *item, ItemWork work)
{
	ErrorData *error = ErrorCatch(CallWork, &(ItemCall){release, item, work, true});

	if (error != NULL && !ErrorBlamesInput(error) &&
		error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE)
		ReThrowError(error);
	return error;
}

/* A name or pattern in lower case, without its quotes and its list of arguments. */
static char *
Plain(const char *name)
{
	char *plain = NameFold(pnstrdup(name, strcspn(name, "(")));
	char *end = plain;

	for (const char *c = plain; *c != '\0'; c++)
		if (*c != '"')
			*end++ = *c;
	*end = '\0';
	return plain;
}

/*
 * Does one of the patterns, in which * stands for any text, match the name with or without its
 * schema?  A match only leaves something alone, so case, quotes and a function's arguments do not
 * count.
 */
bool
ItemNameMatches(List *patterns, const char *schema, const char *name)
{
	foreach_ptr(char, written, patterns)
	{
		char *pattern = Plain(written);

		if (StringsMatch(pattern, Plain(name)) ||
			(schema != NULL &&
			 StringsMatch(pattern, psprintf("%s.%s", Plain(schema), Plain(name)))))
			return true;
	}
	return false;
}

/* Give the item a Comparison without differences. */
void
ItemBeginComparison(const Release *release, ReleaseItem *item)
{
	item->comparison = ComparisonCreate(ItemRelation(release, item, InvalidOid),
										item->entry != NULL ? item->entry->parts : SchemaMake(NIL));
	item->comparison->strict = item->options.policy == MIGRATION_STRICT;
}

/* Report that a key of the item's entry differs. */
void
ItemReport(const ReleaseItem *item, const char *change, Jsonb *actual, Jsonb *requested,
		   bool required)
{
	CompareReport(item->comparison, (Difference){EntryWord(item->kind), item->sql, change, actual,
												 requested, required});
}

/* The existing relation for which this one stands in; or else the same OID. */
Oid
ItemOriginal(const Release *release, Oid relid)
{
	foreach_ptr(Swap, swap, release->swaps)
		if (swap->classId == RelationRelationId && swap->future == relid && OidIsValid(swap->old))
			return swap->old;
	return relid;
}

/* Add these Findings to the result of preflight_all. */
void
ItemAddFindings(Release *release, const ReleaseItem *item, List *findings)
{
	foreach_ptr(Finding, finding, findings)
	{
		TargetFinding *row = palloc(sizeof(TargetFinding));

		*row = (TargetFinding){item->sql, finding};
		release->findings = lappend(release->findings, row);
	}
}

/* Does another entry of the blueprint need the old object's name? */
bool
ItemIsDisplaced(const Release *release, const ReleaseItem *item)
{
	return ItemListed(release, item->schema, item->name, item->kind == ENTRY_FUNCTION) != NULL;
}
