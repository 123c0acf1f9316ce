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
#include "conform/select.h"
#include "conform/view.h"
#include "migrate/objects/view_steps.h"
#include "plan/plan.h"
#include "run/runner.h"
#include "schema/bind.h"
#include "schema/document_read.h"
#include "schema/document_write.h"
#include "server/json.h"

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
 * The query of a late-binding view.  The source's name and the document go in as quoted
 * literals; the policies' names are our own constants.
 */
static char *
LateBindingSelect(const ConformCall *call, const Projection *projection)
{
	const RowSource *source = projection->source;
	const RowPolicies *policies = &projection->policies;
	Schema *stored = SchemaMake(BindDocument(call->requested)->fields);

	if (projection->columns == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("a late-binding view of %s would have no columns", source->sql),
				errhint("Request at least one field."));
	stored->caseSensitive = policies->caseSensitive;
	stored->keepShape = true;
	if (policies->dateOrder != DATES_SESSION)
	{
		JsonBuilder json = {0};

		JsonBeginObject(&json, NULL);
		JsonAddString(&json, SettingDocumentKey(SETTING_DATE_ORDER),
					  SettingValueName(SETTING_DATE_ORDER, policies->dateOrder));
		JsonEndObject(&json);
		stored->policiesJson = JsonFinish(&json);
	}
	QualifyExpressions(stored->fields,
					   ScopeCreate(source->relation, source->fields, policies->caseSensitive));
	return psprintf(
		"SELECT * FROM reconcile.conform(%s::text, %s::jsonb, '%s', '%s', '%s', '%s') AS t(%s)",
		quote_literal_cstr(source->sql),
		quote_literal_cstr(JsonText(JsonRoot(DocumentWrite(stored)))),
		SettingValueName(SETTING_OUTPUT_COLUMN_POLICY, policies->columns),
		SettingValueName(SETTING_OUTPUT_TYPE_POLICY, policies->types),
		SettingValueName(SETTING_OUTPUT_CHAR_POLICY, policies->chars),
		OnErrorName(projection->onError), SelectColumnList(projection));
}

typedef struct ViewRequest
{
	const char *name;
	List *fields;
	const char *select;
	int lockTimeout;
	const NamedRelation *view; /* as the last attempt found it */
} ViewRequest;

/* Plan the view.  The runner calls this again for each attempt to get the locks. */
static MigrationPlan *
PlanView(void *arg)
{
	ViewRequest *request = arg;
	MigrationPlan *plan = PlanCreate(false, request->lockTimeout);

	request->view = RelationFindOwned(request->name, AccessShareLock);
	ViewPlan(plan, request->view, request->fields, request->select);
	PlanOrder(plan);
	return plan;
}

/* Create or replace the view, and return it. */
Oid
ConformCreateView(const char *name, const ConformCall *call, bool lateBinding)
{
	Projection *projection = ConformCallProject(call);
	Oid existing = RelationFind(name, NoLock, true)->relid;
	ViewRequest request = {name, ProjectionFields(projection)};

	if (existing == projection->source->relation->relid)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("%s cannot be both the view and its source", projection->source->sql),
				errhint("Give the view another name."));
	LateRefuseCycle(projection->source->relation->relid, existing);
	request.select = lateBinding ? LateBindingSelect(call, projection) : SelectSql(projection);
	request.lockTimeout =
		SettingResolve(SETTING_LOCK_TIMEOUT, NULL, &DocumentRead(call->requested)->policies);
	RunnerApply(psprintf("create view %s", name), request.lockTimeout, PlanView, &request);
	return RelationFind(request.view->sql, NoLock, false)->relid;
}

/* The query that ConformCreateView would give the view. */
char *
ConformViewSelect(const ConformCall *call, bool lateBinding)
{
	Projection *projection = ConformCallProject(call);

	return lateBinding ? LateBindingSelect(call, projection) : SelectSql(projection);
}
