/*
 * view.c
 *		Views of conformed rows.
 *
 * A late-binding view is a call of conform that leaves nothing to its readers'
 * sessions: it spells out the policies, and qualifies every name.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "conform/view.h"
#include "migrate/view.h"
#include "schema/bind.h"
#include "schema/document.h"
#include "server/errors.h"
#include "server/json.h"

typedef struct UsingPrinter
{
	const Scope *scope;
	Field *field;
} UsingPrinter;

static bool
PrintUsing(void *arg)
{
	UsingPrinter *printer = arg;

	printer->field->usingSql =
		pstrdup(SupplyComputed(printer->scope, printer->field, printer->field->type)->sql);
	return true;
}

/* Put in the server's print of each expression.  A "using" that does not run now may not parse. */
static void
QualifyExpressions(List *fields, const Scope *scope)
{
	foreach_ptr(Field, field, fields)
	{
		if (field->defaultSql != NULL && !TypeIsUncreated(field->type))
			field->defaultSql = ExpressionOfField(NULL, field, field->type)->sql;
		if (field->usingSql != NULL)
			ErrorCatchInput(PrintUsing, &(UsingPrinter){scope, field});
		for (const DataType *type = field->type; type != NULL; type = type->element)
			QualifyExpressions(type->fields, scope);
	}
}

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

/* Create or replace the view, and return it. */
Oid
ConformCreateView(const char *name, const ConformCall *call, bool lateBinding)
{
	Projection *projection = ConformCallProject(call);

	if (RelationFind(name, NoLock, true)->relid == projection->source->relation->relid)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("%s cannot be both the view and its source", projection->source->sql),
				errhint("Give the view another name."));
	return ViewDefine(name, ProjectionFields(projection),
					  lateBinding ? LateBindingSelect(call, projection) : SelectSql(projection));
}
