/*
 * definitions.c
 *		Rehearsing a view or a function.
 *
 * The entry's statement is run as it was parsed, under the caller's search_path.  What the server
 * then prints for the new object is the text of the real step.  An object that the blueprint does
 * not list is rehearsed from its old text, to see whether it could be put back.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/proclang.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "migrate/objects/forecast.h"
#include "migrate/objects/view_steps.h"
#include "release/compare_item.h"
#include "release/definitions.h"
#include "release/stand_in.h"
#include "schema/catalog_columns.h"
#include "schema/routine.h"
#include "schema/view_query.h"
#include "server/catalogs.h"
#include "server/rehearsal.h"
#include "server/session.h"

/*
 * Does the old object depend on one that is dropped or, unless onlyGone is set, on one that
 * changes at all?
 */
static bool
LeansOnChange(const ReleaseItem *item, bool onlyGone)
{
	foreach_ptr(ReleaseItem, other, item->leansOn)
	{
		/*
		 * One that comes later in the order is not named by the new text, and its fate is not
		 * known yet.
		 */
		if (ItemGoes(other) ||
			(!onlyGone && (other->kind != ENTRY_FUNCTION || other->rank > item->rank ||
						   other->asideName != NULL)))
			return true;
	}
	return false;
}

static void
CreateFunction(ReleaseItem *item, bool replace)
{
	const char *text = item->entry != NULL ? item->entry->definition : item->oldText;
	Routine routine = RoutineParse(text);
	int level = ExpressionPinFor(item->entry != NULL ? TEXT_REQUESTED : TEXT_PRINTED);

	SessionSet("check_function_bodies", "off");
	*routine.name = list_make2(makeString(item->schema), makeString(item->name));
	*routine.replace = replace;
	RehearsalCreate(routine.statement, text);
	item->future = RoutineFind(get_namespace_oid(item->schema, false), item->name,
							   RoutineInputTypes(&routine));
	SessionUnpin(level);
	item->text = RoutineDefinitionOf(item->future);
	item->target = TargetOfObject(ProcedureRelationId, item->future);
}

static void
ReplaceFunction(Release *release, ReleaseItem *item)
{
	CreateFunction(item, true);
}

/*
 * The server says whether a function can be replaced in place: not if its result or its
 * parameters' names change.
 */
static void
RehearseFunction(Release *release, ReleaseItem *item)
{
	bool inPlace = ItemExists(item) && !LeansOnChange(item, false);

	if (inPlace && item->entry == NULL)
		return;
	inPlace = inPlace && ItemTry(release, item, ReplaceFunction, true) == NULL;
	if (!inPlace && ItemExists(item))
		StandInSetAside(release, item);
	if (!inPlace)
		CreateFunction(item, false);
	item->sql = pstrdup(item->target.sql);
	if (!ItemExists(item))
		return;
	item->redefined = !ItemSameDefinition(item, item->text, TEXT_PRINTED);
	item->replaced = !inPlace && (item->redefined || LeansOnChange(item, true));
	if (!inPlace && !item->replaced)
		StandInNoteSwap(release,
						(Swap){ProcedureRelationId, item->old.objectId, item->future, item->name});
}

/* Say how the view's columns change, if its query stays. */
static void
Remark(const Release *release, ReleaseItem *item, List *old)
{
	Relation view = relation_open(item->future, AccessShareLock);

	if (list_length(old) == list_length(item->fields))
		item->remark =
			ForecastChanges(copyObjectImpl(get_view_query(view)), old, release->newTypes);
	relation_close(view, NoLock);
}

/* A materialized view is rehearsed as a plain one, so that its query does not run. */
static void
RehearseView(Release *release, ReleaseItem *item)
{
	TextSource source = TEXT_PRINTED;
	const char *text = item->entry != NULL ? ItemViewQuery(item, &source) : item->oldText;
	bool materialized = item->entry != NULL
							? item->entry->materialized
							: get_rel_relkind(item->old.objectId) == RELKIND_MATVIEW;
	List *old = ItemExists(item) ? CatalogColumns(item->old.objectId)->fields : NIL;
	ViewStmt *statement = makeNode(ViewStmt);
	int level;

	statement->view = makeRangeVar(item->schema, item->name, -1);
	statement->query = ViewQueryParse(text);
	if (ItemExists(item))
		StandInSetAside(release, item);
	level = ExpressionPinFor(source);
	RehearsalCreate((Node *) statement, text);
	SessionUnpin(level);
	item->future = get_relname_relid(item->name, get_namespace_oid(item->schema, false));
	if (!OidIsValid(item->future))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("the query reads a temporary relation"),
				errhint("Drop that, or put the schema before the name."));
	item->text = ViewQueryOf(item->future);
	item->fields = CatalogColumns(item->future)->fields;
	item->target =
		TargetNamed(materialized ? OBJECT_MATVIEW : OBJECT_VIEW, item->old.objectId, item->sql);
	if (!ItemExists(item))
		return;
	item->redefined = item->entry != NULL && !ItemSameDefinition(item, item->text, TEXT_PRINTED);
	item->replaced = LeansOnChange(item, true) ||
					 (item->redefined && (materialized || !ViewOnlyAppends(old, item->fields)));
	if (!item->redefined)
		Remark(release, item, old);
	StandInNoteSwap(release,
					(Swap){RelationRelationId, item->old.objectId, item->future, item->name});
}

/* Rehearse a view or function that is new, or shaken. */
void
DefinitionsRehearse(Release *release, ReleaseItem *item)
{
	ItemWork work = item->kind == ENTRY_VIEW ? RehearseView : RehearseFunction;

	if (ItemExists(item))
		release->plan->rehearsed = lappend(release->plan->rehearsed, &item->old);
	if (item->entry != NULL)
		ItemRead(release, item, work);
	else
		item->broken = ItemTryUnprivileged(release, item, work);

	/*
	 * removal.c raises that error, but only if the object has to be taken down.  A missing
	 * privilege is forgotten here: release.c requires ownership of what is taken down.
	 */
	if (item->broken != NULL)
	{
		item->asideName = NULL;
		item->broken =
			item->broken->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE ? item->broken : NULL;
	}

	/* The new object may depend on real tables, but is in nobody's way. */
	else if (OidIsValid(item->future) && item->future != item->old.objectId)
		PlanDiscard(release->plan, item->old.classId, item->future);
}

static void
CheckBody(Release *release, ReleaseItem *item)
{
	const CreateFunctionStmt *function = (CreateFunctionStmt *) RoutineParse(item->text).statement;
	List *code = IsA(function, CreateFunctionStmt) ? (List *) RoutineOption(function, "as") : NIL;
	char *language = code != NIL ? strVal(RoutineOption(function, "language")) : "";
	int level = SessionPinParsing();

	SessionSet("check_function_bodies", "on");
	if (strcmp(language, "sql") == 0)
		SessionParse(strVal(linitial(code)), RAW_PARSE_DEFAULT);
	else if (strcmp(language, "plpgsql") == 0 && strstr(NameFold(item->text), "%type") == NULL &&
			 strstr(NameFold(item->text), "%rowtype") == NULL)
		OidFunctionCall1(((Form_pg_language) GETSTRUCT(
							  CatalogsRow(LanguageRelationId, get_language_oid(language, false))))
							 ->lanvalidator,
						 ObjectIdGetDatum(item->future));
	SessionUnpin(level);
}

/*
 * Refuse a new body in quotes that has a syntax error.  The names in it are not checked, nor is a
 * body that takes types from tables, since not every table is in its future shape.
 */
void
DefinitionsCheckBody(Release *release, ReleaseItem *item)
{
	ErrorData *error = item->kind == ENTRY_FUNCTION && item->entry != NULL && item->text != NULL &&
							   (item->redefined || !ItemExists(item))
						   ? ItemTryUnprivileged(release, item, CheckBody)
						   : NULL;

	if (error != NULL && error->sqlerrcode == ERRCODE_SYNTAX_ERROR)
		ItemThrow(release, item, error);
}
