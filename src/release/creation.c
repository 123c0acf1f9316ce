/*
 * creation.c
 *		The steps that create a release's views and functions, or put them back, and that give
 *		every object its description and grants.
 *
 * The texts are from the rehearsal.  This works on the real catalog, from which an object that is
 * made anew gets back what the blueprint does not manage.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/dependents.h"
#include "migrate/objects/grants.h"
#include "migrate/objects/rebuild.h"
#include "release/affected.h"
#include "release/compare_item.h"
#include "release/creation.h"
#include "release/order.h"
#include "schema/catalog_columns.h"
#include "server/catalogs.h"
#include "server/role.h"

static bool
IsRemade(const ReleaseItem *item)
{
	return item->replaced || item->takenDown;
}

/*
 * Stored results of a function are not computed again when its body changes, so say where there
 * are any.
 */
static void
WarnOfStoredResults(const Release *release, const ReleaseItem *item)
{
	List *users = NIL;

	foreach_ptr(FormData_pg_depend, user,
				CatalogsDependents(ProcedureRelationId, item->old.objectId, 0))
	{
		ObjectAddress column = user->classid == AttrDefaultRelationId
								   ? GetAttrDefaultColumnAddress(user->objid)
								   : InvalidObjectAddress;

		if (user->classid == RelationRelationId || user->classid == ConstraintRelationId)
			users = lappend(users, CatalogsDescribe(user->classid, user->objid));
		else if (OidIsValid(column.objectId) &&
				 get_attgenerated(column.objectId, (AttrNumber) column.objectSubId) != '\0')
			users = lappend(users, getObjectDescription(&column, false));
	}
	if (users != NIL)
		PlanNotice(
			release->plan, WARNING,
			psprintf("%s changes, but these keep the results of its old body: %s",
					 ItemDescribe(item), StringsJoin(users, ", ")),
			"If its results change, give the function a new name, so that they are built again.");
}

/*
 * A function with other arguments is another function.  Say so if the old one had an owner or
 * grants of its own.
 */
static void
WarnOfLostAccess(const Release *release, const ReleaseItem *item)
{
	foreach_ptr(ReleaseItem, other, ItemsNamed(release, item->name))
		if (other->kind == ENTRY_FUNCTION && other->doomed &&
			strcmp(other->schema, item->schema) == 0 &&
			(CatalogsOwner(ProcedureRelationId, other->old.objectId) != GetUserId() ||
			 (!item->entry->parts->fittings.manages[FITTING_GRANTS] &&
			  !heap_attisnull(CatalogsRow(ProcedureRelationId, other->old.objectId),
							  Anum_pg_proc_proacl, NULL))))
			PlanNotice(
				release->plan, WARNING,
				psprintf("%s does not get the owner and the grants of %s", ItemDescribe(item),
						 other->sql),
				"It belongs to the role that deploys it. Without \"grants\", anybody may call it.");
}

static void
PlanFunction(Release *release, ReleaseItem *item)
{
	const char *text = item->text != NULL ? item->text : item->oldText;
	Section section = ItemSection(release, item, OrderPhase(item));

	if (!ItemExists(item))
		WarnOfLostAccess(release, item);
	if (!ItemExists(item) || IsRemade(item))
		PlanAdd(section, STEP_CREATE_FUNCTION, item->target,
				!ItemExists(item) ? "create the function"
				: item->redefined ? "create the function anew"
								  : "put back the function",
				text);
	else if (item->redefined)
	{
		PlanAdd(section, STEP_CREATE_FUNCTION, item->target, "replace the function",
				psprintf("CREATE OR REPLACE%s", text + strlen("CREATE")));
		WarnOfStoredResults(release, item);
	}
}

/*
 * A materialized view is filled last, when the tables that its functions read are finished, unless
 * a backfill needs it or an online plan would show it empty.
 */
static void
PlanRefresh(Release *release, const ReleaseItem *item)
{
	Phase phase = item->early				? PHASE_RELATIONS
				  : release->options.online ? PHASE_NEW_RULES
											: PHASE_REFRESH;

	if (item->target.type == OBJECT_MATVIEW &&
		(!ItemExists(item) || CatalogsClass(item->old.objectId)->relispopulated))
		StepScans(PlanAdd(ItemSection(release, item, phase), STEP_REFRESH, item->target,
						  psprintf("fill materialized view %s from the current rows", item->sql),
						  NULL),
				  InvalidOid);
}

static void
PlanView(Release *release, ReleaseItem *item)
{
	bool created = !ItemExists(item) || IsRemade(item);
	Section section = ItemSection(release, item, OrderPhase(item));
	List *lostIndexes = item->requested != NULL
							? StrategyPlanViewParts(release->plan, item->comparison, &item->options,
													created || item->redefined)
							: NIL;
	char *reason = !ItemExists(item) ? "create the view"
				   : item->redefined ? "change the query of the view"
									 : psprintf("put back %s", DependentDescribe(&item->old));

	if (!created && !item->redefined)
		return;
	PlanAdd(section, created ? STEP_CREATE_VIEW : STEP_REPLACE_VIEW, item->target,
			item->remark != NULL ? psprintf("%s; %s", reason, item->remark) : reason,
			item->text != NULL ? item->text : item->oldText)
		->clauses = ItemExists(item) ? RebuildViewClauses(item->old.objectId) : "";
	if (IsRemade(item))
		RebuildViewParts(section, item->old.objectId,
						 item->text != NULL ? item->fields
											: CatalogColumns(item->old.objectId)->fields,
						 lostIndexes);
	if (created)
		PlanRefresh(release, item);
}

static void
PlanAccess(Release *release, ReleaseItem *item)
{
	bool remade = IsRemade(item);
	Oid owner =
		ItemExists(item) ? CatalogsOwner(item->old.classId, item->old.objectId) : InvalidOid;
	Target target = item->target;
	AccessChanges changes;

	/* These steps lock a type, but not its relation. */
	if (EntryIsType(item->kind))
		target = (Target){target.type, InvalidOid, target.sql, .plainType = true};
	ItemBeginComparison(release, item);
	changes = ItemCompareAccess(item, remade);
	if (remade && owner != GetUserId())
		PlanAlter(ItemSection(release, item, OrderPhase(item)), target,
				  psprintf("keep the owner of %s", item->sql),
				  CommandMake(COMMAND_OWNER_TO, NULL, RoleSql(owner)));

	AccessPlan(
		ItemSection(release, item, item->kind == ENTRY_SCHEMA ? PHASE_TYPES : PHASE_NEW_RULES),
		target, &changes);
}

static void
PlanItem(Release *release, ReleaseItem *item)
{
	if (item->target.sql == NULL)
		item->target = TargetOfObject(item->old.classId, item->old.objectId);
	if (item->kind == ENTRY_EXTENSION && ItemExists(item) && item->entry->schema != NULL &&
		strcmp(item->entry->schema,
			   get_namespace_name(CatalogsNamespace(ExtensionRelationId, item->old.objectId))) != 0)
		ItemRefuse(item, "change", ERRCODE_FEATURE_NOT_SUPPORTED, "it is in another schema",
				   "Move it first, with ALTER EXTENSION ... SET SCHEMA.");
	if (item->kind == ENTRY_FUNCTION)
		PlanFunction(release, item);
	if (item->kind == ENTRY_VIEW)
		PlanView(release, item);
	else
		PlanAccess(release, item);
}

/*
 * Add the steps that create or put back views and functions, and the access steps of all objects
 * but tables.  RemovalPlanEarly has run, and has listed what is to be put back.
 */
void
CreationPlan(Release *release)
{
	List *attached = NIL;

	/*
	 * What was taken down without being affected has no rank, and comes back in the reverse order.
	 */
	for (int i = list_length(release->takenDown) - 1; i >= 0; i--)
	{
		ObjectAddress *object = list_nth(release->takenDown, i);
		ReleaseItem *item = ItemAt(release, object->classId, object->objectId);

		if (item == NULL)
			attached = lappend(attached, object);
		else if (item->rank == 0)
			ItemRun(release, item, PlanItem);
	}
	foreach_ptr(ReleaseItem, item, release->order)
		if (item->kind != ENTRY_TABLE)
			ItemRun(release, item, PlanItem);
	foreach_ptr(ObjectAddress, object, attached)
	{
		const ReleaseItem *owner = AffectedOwner(release, object);
		Section section = ItemSection(release, owner, PHASE_PUT_BACK);
		Subject *subject = SubjectCreate(
			release->plan, ItemRelation(release, owner, owner->old.objectId), "rebuild");

		subject->replaced = owner->migration != NULL && owner->migration->replaces;
		release->plan->rank = PG_INT32_MAX;
		RebuildPutBackOne(subject, section, NULL, object);
	}
}
