/*
 * view.c
 *		Views of conformed rows.
 *
 * A late-binding view is a call of conform that leaves nothing to its readers'
 * sessions: it spells out the policies, and qualifies every name.
 *
 * The source is locked for reading first.  The view is then created or replaced like any
 * migration, by a plan that run/runner.c locks for and runs, with the caller's rights.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "conform/late_reads.h"
#include "conform/late_views.h"
#include "conform/select.h"
#include "migrate/objects/late_readers.h"
#include "migrate/objects/view_steps.h"
#include "plan/plan.h"
#include "plan/step.h"
#include "run/runner.h"
#include "schema/bind.h"
#include "schema/catalog_columns.h"
#include "schema/document_write.h"
#include "server/json.h"
#include "views/view.h"

/*
 * Replace a "using" by the server's print of it, and keep the written text in the field's
 * metadata, for WasApplied in projection.c.  A "using" that is passed over may read columns
 * that the source no longer has; it then stays as it was written.
 */
static void
QualifyUsing(Field *field, const Scope *scope)
{
	Supply *supply = SupplyIfPossible(scope, field);
	JsonBuilder json = {0};

	if (supply == NULL)
		return;
	JsonBeginObject(&json, NULL);
	JsonAddString(&json, WRITTEN_USING, field->usingSql);
	JsonEndObject(&json);
	field->metadata = JsonFinish(&json);
	field->usingSql = pstrdup(supply->sql);
}

/*
 * Replace each expression, at any depth, by the server's print of it.  That has qualified
 * names, so it does not depend on the reader's search_path.
 */
static void
QualifyExpressions(List *fields, const Scope *scope)
{
	foreach_ptr(Field, field, fields)
	{
		if (field->defaultSql != NULL && !TypeIsUncreated(field->type))
			field->defaultSql = ExpressionOfField(NULL, field, field->type)->sql;
		if (field->usingSql != NULL)
			QualifyUsing(field, scope);
		if (field->computeSql != NULL)
			field->computeSql = pstrdup(SupplyComputed(scope, field, field->type)->sql);
		for (const DataType *type = field->type; type != NULL; type = type->element)
			QualifyExpressions(type->fields, scope);
	}
}

/*
 * The reading policies that the view must keep, as a document's "policies"; NULL if there are none.
 */
static Jsonb *
StoredPolicies(const Schema *requested)
{
	Policies stated = PolicyStated(requested);
	JsonBuilder json = {0};
	Jsonb *policies;

	JsonBeginObject(&json, NULL);
	for (Setting setting = FIRST_READING_POLICY; setting <= LAST_READING_POLICY; setting++)
	{
		int value = SettingResolve(setting, NULL, &stated);

		if (SettingIsWorthStoring(setting, value))
			DocumentWritePolicy(&json, setting, value);
	}
	JsonEndObject(&json);
	policies = JsonFinish(&json);
	return JB_ROOT_COUNT(policies) > 0 ? policies : NULL;
}

/*
 * The query of a late-binding view.  The source's name and the document go in as quoted
 * literals; the policies' names are our own constants.
 */
char *
ViewLateSelect(const ConformCall *call, const Projection *projection)
{
	const RowSource *source = projection->source;
	const RowPolicies *policies = &projection->policies;
	const Schema *requested = BindDocument(call->requested);
	Schema *stored = SchemaMake(requested->fields);
	char *arguments;

	if (projection->columns == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("a late-binding view of %s would have no columns", source->sql),
				errhint("Request at least one field."));
	stored->caseSensitive = requested->caseSensitive;
	stored->keepShape = true;
	stored->policiesJson = StoredPolicies(requested);
	QualifyExpressions(stored->fields,
					   ScopeCreate(source->relation, source->fields, requested->caseSensitive));
	arguments = psprintf("%s::text, %s::jsonb, '%s'::text, '%s'::text, '%s'::text, '%s'::text",
						 quote_literal_cstr(source->sql),
						 quote_literal_cstr(JsonText(JsonRoot(DocumentWrite(stored)))),
						 SettingValueName(SETTING_OUTPUT_COLUMN_POLICY, policies->columns),
						 SettingValueName(SETTING_OUTPUT_TYPE_POLICY, policies->types),
						 SettingValueName(SETTING_OUTPUT_CHAR_POLICY, policies->chars),
						 OnErrorName(projection->onError));
	return psprintf(
		SettingResolve(SETTING_VIEW_RIGHTS, NULL, &requested->policies) == RIGHTS_OWNER
			? "SELECT * FROM reconcile.view_rows((SELECT ROW(%s) FROM reconcile.anchor)) AS t(%s)"
			: "SELECT * FROM reconcile.conform(%s) AS t(%s)",
		arguments, SelectColumnList(projection));
}

typedef struct ViewRequest
{
	const char *name;
	List *fields;
	const char *select;
	const Schema *document;
	int lockTimeout;
	const NamedRelation *view; /* as the last attempt found it */
} ViewRequest;

/*
 * The descriptions in the document become comments.  Where it has none, a view that is replaced
 * keeps its own.
 */
static void
PlanDescriptions(MigrationPlan *plan, const ViewRequest *request)
{
	Section section = {plan, psprintf("describe view %s", request->view->sql), PHASE_GRANTS,
					   OWN_BATCH};
	Target view = TargetNamed(OBJECT_VIEW, request->view->relid, request->view->sql);
	FieldIndex *columns = FieldIndexCreate(request->fields, true);

	if (request->document->description != NULL)
		PlanComment(section, view, request->document->description);
	foreach_ptr(Field, field, request->document->fields)
		if (field->description != NULL && FieldIndexExact(columns, field->name) != NULL)
			PlanComment(section, TargetPart(view, OBJECT_COLUMN, field->name), field->description);
}

/* Plan the view.  The runner calls this again for each attempt to get the locks. */
static MigrationPlan *
PlanView(void *arg)
{
	ViewRequest *request = arg;
	MigrationPlan *plan = PlanCreate(false, request->lockTimeout);

	request->view = RelationFindOwned(request->name, AccessShareLock);
	ViewPlan(plan, request->view, request->fields, request->select);
	PlanDescriptions(plan, request);
	if (OidIsValid(request->view->relid))
		LateReadersWarn(plan, LateViewsAll(),
						(TableChange){request->view, request->view->sql,
									  CatalogColumns(request->view->relid)->fields,
									  request->fields});
	PlanOrder(plan);
	return plan;
}

/* Fail unless a view of this name may read the Projection's source. */
void
ViewCheckSource(const char *name, const Projection *projection)
{
	Oid existing = RelationFind(name, NoLock, true)->relid;

	if (existing == projection->source->relation->relid)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("%s cannot be both the view and its source", projection->source->sql),
				errhint("Give the view another name."));
	LateRefuseCycle(projection->source->relation->relid, existing);
}

/* Create or replace a view with this query, whose columns are the fields, and return it. */
Oid
ViewCreate(const char *name, List *fields, const char *select, Jsonb *document)
{
	ViewRequest request = {name, fields, select, BindDocument(document)};

	request.lockTimeout = SettingResolve(SETTING_LOCK_TIMEOUT, NULL, &request.document->policies);
	RunnerApply(psprintf("create view %s", name), request.lockTimeout, PlanView, &request);
	return RelationFind(request.view->sql, NoLock, false)->relid;
}

static char *
QuerySql(const ConformCall *call, const Projection *projection, bool lateBinding)
{
	return lateBinding ? ViewLateSelect(call, projection) : SelectSql(projection);
}

/* Create or replace the view of one call, and return it. */
Oid
ConformCreateView(const char *name, const ConformCall *call, bool lateBinding)
{
	Projection *projection = ConformCallProject(call);

	ViewCheckSource(name, projection);
	return ViewCreate(name, ProjectionFields(projection), QuerySql(call, projection, lateBinding),
					  call->requested);
}

/* The query that ConformCreateView would give the view. */
char *
ConformViewSelect(const ConformCall *call, bool lateBinding)
{
	return QuerySql(call, ConformCallProject(call), lateBinding);
}
