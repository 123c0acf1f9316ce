/*
 * conform_call.c
 *		From a call's arguments to its SELECT, for the planner and the executor alike.
 *
 * The calls are those of conform, read, conform_as, conform_to_jsonb and rejects. inline.c
 * comes here while planning, and conform_functions.c while executing.  Neither need hold a
 * lock: the source is locked here, until the transaction ends.  The right to read it is not
 * checked here; the executor does that when it runs the SELECT.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "conform/conform_call.h"
#include "conform/late_reads.h"
#include "conform/pick.h"
#include "conform/select.h"
#include "schema/bind.h"
#include "schema/catalog_columns.h"
#include "schema/document_read.h"
#include "server/call.h"
#include "server/session.h"

/*
 * Read the three policies and on_error, from argument number "first" on.  rejects() has no
 * on_error argument.  It lists the rows that 'skip' would drop, so that is the default
 * here.
 */
RowArguments
RowArgumentsUnpack(FunctionCallInfo fcinfo, int first)
{
	RowArguments arguments = {.onError = ON_ERROR_SKIP};
	int count = (int) lengthof(arguments.policies);

	for (int i = 0; i < count; i++)
		arguments.policies[i] = CallOptionalText(fcinfo, first + i);
	if (PG_NARGS() > first + count)
		arguments.onError = OnErrorParse(CallText(fcinfo, first + count, "on_error"));
	return arguments;
}

/*
 * Arguments that give each policy the document's value, or else its default, so that the session's
 * do not apply.
 */
RowArguments
RowArgumentsOfDocument(Jsonb *document, OnError onError)
{
	Policies policies = DocumentRead(document)->policies;
	RowArguments arguments = {.onError = onError};

	for (int i = 0; i < (int) lengthof(arguments.policies); i++)
	{
		Setting setting = SETTING_OUTPUT_COLUMN_POLICY + i;

		SettingsAssumeDefault(&policies, setting);
		arguments.policies[i] = pstrdup(SettingValueName(setting, policies.values[setting]));
	}
	return arguments;
}

ConformCall *
ConformCallUnpack(FunctionCallInfo fcinfo, CallKind kind)
{
	ConformCall *call = palloc0(sizeof(ConformCall));
	int first = kind == CALL_CONFORM_AS ? 1 : 0;

	call->kind = kind;
	call->source = CallRelation(fcinfo, first, "source");
	call->requested =
		kind == CALL_CONFORM_AS ? CallOptionalJsonb(fcinfo, 2) : CallJsonb(fcinfo, 1, "requested");
	call->arguments = RowArgumentsUnpack(fcinfo, first + 2);
	if (kind != CALL_CONFORM_AS)
		return call;

	call->rowType = get_fn_expr_argtype(fcinfo->flinfo, 0);
	if (get_typtype(call->rowType) != TYPTYPE_COMPOSITE)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("argument \"shape\" must be of a table's or a composite type"),
				errhint("Pass a NULL of that type, such as NULL::orders."));
	return call;
}

/*
 * Bind the call's document, and build its Projection over this source.  If that is NULL, the
 * source is the relation that the call names.
 */
Projection *
ConformCallProjectOver(const ConformCall *call, const RowSource *source)
{
	Schema *requested = call->requested != NULL ? BindRequest(call->source, call->requested)
												: CatalogColumns(get_typ_typrelid(call->rowType));
	RowPolicies policies =
		PolicyResolve(requested, call->kind == CALL_READ, call->arguments.policies);
	Projection *projection;
	int level;

	if (source == NULL)
		source = RowSourceOfRelation(call->source);

	/*
	 * In a late-binding view's document the server printed the expressions, so a bare name in
	 * them is one of pg_catalog.  Any other document is read under the session's search_path.
	 */
	level = requested->keepShape ? SessionPinCatalogFirst() : SessionPinParsing();
	projection = ProjectionBuild(source, requested, policies, call->arguments.onError);
	SessionUnpin(level);
	projection->condition = SelectCondition(projection);
	return projection;
}

/* The same over the call's own source, which is locked.  This emits the Projection's warnings. */
Projection *
ConformCallProject(const ConformCall *call)
{
	Projection *projection = ConformCallProjectOver(call, NULL);

	LateRefuseCycle(projection->source->relation->relid, InvalidOid);
	ProjectionWarn(projection->warnings);
	return projection;
}

/*
 * The SELECT that the call stands for.  "columns" is the call's column definition list or
 * the descriptor of its row type, and NULL if it has neither.  Except for rejects and
 * conform_to_jsonb, the projection is narrowed to those columns.
 */
char *
ConformCallSql(const ConformCall *call, Projection *projection, TupleDesc columns)
{
	if (call->kind == CALL_REJECTS)
		return SelectRejectsSql(projection);
	if (call->kind == CALL_CONFORM_TO_JSONB)
		return psprintf("SELECT pg_catalog.to_jsonb(conformed.*) FROM (%s) conformed",
						SelectSql(projection));
	if (columns == NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("this function must be called in FROM, with a column definition list"),
				errhint("AS t(%s)", SelectColumnList(projection)));
	ProjectionPick(projection, columns);
	return SelectSql(projection);
}
