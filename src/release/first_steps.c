/*
 * first_steps.c
 *		The steps that a release starts with: new schemas and extensions, and all renames.
 *
 * Each is rehearsed as soon as it is planned.  So the rest of the planner finds every object and
 * column under its final name, and the server prints every definition with those names.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diff/match.h"
#include "merge/merge_types.h"
#include "plan/print.h"
#include "release/first_steps.h"
#include "release/stand_in.h"
#include "release/type_changes.h"
#include "schema/catalog_columns.h"
#include "schema/catalog_objects.h"
#include "server/catalogs.h"
#include "server/rehearsal.h"
#include "server/session.h"

static void
CreateSchema(Release *release, ReleaseItem *item)
{
	RehearsalCreateBySql(
		StepSql(PlanAdd(ItemSection(release, item, PHASE_NAMES), STEP_CREATE_SCHEMA,
						item->target = TargetNamed(OBJECT_SCHEMA, InvalidOid, item->sql),
						"create the schema", NULL)));
}

static Step *
ExtensionStep(const ReleaseItem *item)
{
	Step *step =
		StepMake(STEP_CREATE_EXTENSION, TargetNamed(OBJECT_EXTENSION, InvalidOid, item->sql),
				 "create the extension", NIL);
	Oid created = get_extension_oid(item->name, true);

	/*
	 * Once the rehearsal has shown where it goes, the step says so, since the script may run under
	 * another search_path.
	 */
	if (OidIsValid(created))
		step->text =
			CatalogsName(NamespaceRelationId, CatalogsNamespace(ExtensionRelationId, created));
	else if (item->entry->schema != NULL)
		step->text = quote_identifier(item->entry->schema);
	return step;
}

static void
RehearseExtension(Release *release, ReleaseItem *item)
{
	char *sql = StepSql(ExtensionStep(item));

	RehearsalCreate(linitial_node(RawStmt, SessionParse(sql, RAW_PARSE_DEFAULT))->stmt, sql);
	item->target =
		PlanAddStep(ItemSection(release, item, PHASE_NAMES), ExtensionStep(item))->target;
	ItemPair(release, item, get_extension_oid(item->name, false));
}

/*
 * Create the missing schemas and extensions.  One extension may require another, so those that
 * fail are tried again while any succeeds.
 */
void
FirstStepsCreate(Release *release)
{
	List *missing = NIL;

	foreach_ptr(ReleaseItem, item, release->items)
	{
		if (!ItemExists(item) && item->kind == ENTRY_SCHEMA)
			ItemRead(release, item, CreateSchema);
		else if (!ItemExists(item))
			missing = lappend(missing, item);
	}
	while (missing != NIL)
	{
		List *failed = NIL;

		foreach_ptr(ReleaseItem, item, missing)
			if (ItemTry(release, item, RehearseExtension, true) != NULL)
				failed = lappend(failed, item);
		if (list_length(failed) == list_length(missing))
			ItemRead(release, linitial(failed), RehearseExtension);
		missing = failed;
	}
}

static void
RenameColumns(Release *release, ReleaseItem *item)
{
	bool composite = item->kind == ENTRY_COMPOSITE;
	Oid relid = composite ? get_typ_typrelid(item->old.objectId) : item->old.objectId;
	const Schema *parts = item->entry->parts;
	bool renames = false;

	foreach_ptr(Field, field, parts->fields)
		renames |= field->renamedFrom != NIL;
	foreach_ptr(FieldPair, pair,
				renames && OidIsValid(relid)
					? MatchFields(CatalogColumns(relid)->fields, parts->fields,
								  NameRuleOf(parts->caseSensitive), NULL)
					: NIL)
	{
		const char *former;

		if (!pair->renamed || ItemNameMatches(parts->unmanaged, NULL, pair->actual->name) ||
			ItemNameMatches(parts->unmanaged, NULL, pair->requested->name))
			continue;
		former = pair->actual->name;
		item->renamedFields = lappend(item->renamedFields, pair);

		/* An inherited column is renamed by the step of its parent table. */
		if (pair->actual->stored->inherited)
			continue;
		NameCheckLength(pair->requested->name);
		release->plan->guarded = list_append_unique_oid(release->plan->guarded, relid);
		PlanAlter(ItemSection(release, item, PHASE_NAMES),
				  TargetOfObject(item->old.classId, item->old.objectId),
				  psprintf("rename %s %s to %s", composite ? "field" : "column", former,
						   pair->requested->name),
				  CommandMake(composite ? COMMAND_RENAME_ATTRIBUTE : COMMAND_RENAME_COLUMN, former,
							  pair->requested->name));
		RehearsalRenameColumn(relid, former, pair->requested->name);
	}
}

/* A former name that is to be a new label too must be given up before that is added. */
static void
RenameLabels(Release *release, ReleaseItem *item)
{
	List *due = LabelsToRename(item->entry, CatalogLabels(item->old.objectId));
	Phase phase = PHASE_NAMES;

	foreach_ptr(RenamedLabel, renamed, due)
		if (StringsContain(item->entry->labels, renamed->former))
			phase = PHASE_LABELS;
	foreach_ptr(RenamedLabel, renamed, due)
	{
		Target target = TargetOfObject(TypeRelationId, item->old.objectId);

		PlanAlter(ItemSection(release, item, phase), target,
				  psprintf("rename label %s to %s", renamed->former, renamed->label),
				  CommandMake(COMMAND_RENAME_LABEL, NULL,
							  psprintf("%s TO %s", quote_literal_cstr(renamed->former),
									   quote_literal_cstr(renamed->label))));
		RehearsalRenameLabel(item->old.objectId, renamed->former, renamed->label);
		if (!StringsContain(item->entry->labels, renamed->former) &&
			strstr(JsonbToCString(NULL, &release->blueprint->document->root, 0),
				   quote_literal_cstr(renamed->former)) != NULL)
			PlanNotice(
				release->plan, WARNING,
				psprintf("label %s of %s is renamed, but the blueprint still has the text '%s'",
						 renamed->former, item->sql, renamed->former),
				"A check, policy or function that compares the label as text does not follow the rename.");
	}
	item->renamedLabels = due;
	item->labelsRenamedLate = phase == PHASE_NAMES;
}

static void
RenameTo(Release *release, ReleaseItem *item, const char *name, const char *reason)
{
	PlanAlter(ItemSection(release, item, PHASE_NAMES),
			  TargetOfObject(item->old.classId, item->old.objectId), reason,
			  CommandMake(COMMAND_RENAME_TO, NULL, name));
	if (item->old.classId == RelationRelationId)
		LockRelationOid(item->old.objectId, AccessShareLock);
	RehearsalRename(item->old.classId, item->old.objectId, name);
}

/* Rename the item and its parts.  An object that has its new name is renamed before it. */
static void
Rename(Release *release, ReleaseItem *item)
{
	ReleaseItem *other = item->formerName != NULL ? item->displaced : NULL;

	check_stack_depth();
	if (item->renamed)
		return;
	item->renamed = true;
	if (other != NULL && other->doomed)
		RenameTo(release, other,
				 StandInAsideName(release, get_namespace_oid(other->schema, false), other->name),
				 psprintf("set aside the old %s", ItemDescribe(other)));
	else if (other != NULL && other->renamed && other->displaced == item)
		ItemRefuse(item, "rename", ERRCODE_DUPLICATE_OBJECT, "the renames form a cycle",
				   "Rename one of them to a third name, in an earlier release.");
	else if (other != NULL)
		Rename(release, other);
	if (item->kind == ENTRY_ENUM && type_is_enum(item->old.objectId))
		RenameLabels(release, item);
	if (item->formerName != NULL)
		RenameTo(
			release, item, item->name,
			psprintf("rename %s %s to %s", EntryWord(item->kind), item->formerName, item->name));
	if (item->kind == ENTRY_TABLE || item->kind == ENTRY_COMPOSITE)
		RenameColumns(release, item);
}

/* Rename types, labels, relations and columns. */
void
FirstStepsRename(Release *release)
{
	foreach_ptr(ReleaseItem, item, release->items)
		if (item->entry != NULL && ItemExists(item) && item->options.strategy >= STRATEGY_ALTER)
			ItemRead(release, item, Rename);
}

/*
 * The field that the blueprint has for a column, or NULL.  *table is set to the column's Item, or
 * NULL.
 */
static const Field *
FieldOfColumn(const Release *release, Oid relid, int attnum, const ReleaseItem **table)
{
	const Schema *parts;

	*table = ItemAt(release, RelationRelationId, relid);
	if (*table == NULL || (*table)->entry == NULL)
		return NULL;
	parts = (*table)->entry->parts;
	return FieldIndexFind(FieldIndexCreate(parts->fields, parts->caseSensitive),
						  get_attname(relid, (AttrNumber) attnum, false));
}

static void
Tie(Release *release, const ReleaseItem *item, Oid relid, int attnum)
{
	PlanAlter(
		ItemSection(release, item, PHASE_NAMES), TargetOf(item->old.objectId),
		OidIsValid(relid) ? "tie the sequence to its column" : "untie the sequence from its column",
		CommandMake(COMMAND_OWNED_BY, NULL,
					OidIsValid(relid)
						? psprintf("%s.%s", RelationSql(relid),
								   quote_identifier(get_attname(relid, (AttrNumber) attnum, false)))
						: "NONE"));
	RehearsalTieSequence(item->old.objectId, relid, (AttrNumber) attnum);
}

static bool
IsSerial(const Field *field)
{
	return field != NULL && MergeIsSerial(field->type);
}

/*
 * A serial column takes over the extra sequence that its default uses, and a listed sequence
 * leaves a column that is no serial any more.  Either way the sequence keeps its position.
 */
static void
TieSequence(Release *release, ReleaseItem *item)
{
	const ReleaseItem *table;
	Oid relid;
	int32 attnum;

	if (sequenceIsOwned(item->old.objectId, DEPENDENCY_AUTO, &relid, &attnum))
	{
		if (!IsSerial(FieldOfColumn(release, relid, attnum, &table)) && table != NULL &&
			(table->doomed || (table->entry != NULL && table->options.policy == MIGRATION_STRICT)))
			Tie(release, item, InvalidOid, 0);
		return;
	}
	foreach_ptr(FormData_pg_depend, user,
				item->extra ? CatalogsDependents(RelationRelationId, item->old.objectId, 0) : NIL)
	{
		ObjectAddress column = user->classid == AttrDefaultRelationId
								   ? GetAttrDefaultColumnAddress(user->objid)
								   : InvalidObjectAddress;

		if (!item->extra || !OidIsValid(column.objectId) ||
			!IsSerial(FieldOfColumn(release, column.objectId, column.objectSubId, &table)))
			continue;
		item->extra = item->doomed = false;
		Tie(release, item, column.objectId, column.objectSubId);
	}
}

void
FirstStepsTie(Release *release)
{
	foreach_ptr(ReleaseItem, item, release->items)
		if (item->kind == ENTRY_SEQUENCE && ItemExists(item))
			ItemRun(release, item, TieSequence);
}
