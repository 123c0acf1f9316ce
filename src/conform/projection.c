/*
 * projection.c
 *		The policies applied to the Diff, as the columns of a SELECT.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/projection.h"
#include "schema/catalog.h"
#include "server/errors.h"
#include "server/query.h"

static const char *const onErrorNames[] = {"error", "null", "skip"};

OnError
OnErrorParse(const char *text)
{
	for (int i = 0; i < (int) lengthof(onErrorNames); i++)
		if (pg_strcasecmp(text, onErrorNames[i]) == 0)
			return i;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value \"%s\" for on_error", text),
			errhint("Use one of error, null, skip."));
}

const char *
OnErrorName(OnError onError)
{
	return onErrorNames[onError];
}

/* The relation stays locked for reading. */
RowSource *
RowSourceOfRelation(const char *name)
{
	RowSource *source = palloc0(sizeof(RowSource));

	source->relation = RelationFind(name, AccessShareLock, false);
	source->sql = source->relation->sql;
	source->fields = CatalogColumns(source->relation->relid)->fields;
	if (get_rel_relkind(source->relation->relid) == RELKIND_COMPOSITE_TYPE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is a composite type, which has no rows", source->sql),
				errhint("Name a table, view or foreign table."));
	return source;
}

static RowSource *
RowSourceOfAnalyzed(Query *query)
{
	RowSource *source = palloc0(sizeof(RowSource));

	source->fields = CatalogQuerySchema(query)->fields;
	source->query = QueryPrint(query);
	source->sql = psprintf("(%s) source", source->query);
	return source;
}

RowSource *
RowSourceOfQuery(const char *query)
{
	return RowSourceOfAnalyzed(QueryAnalyzeUsers(query));
}

/* The source after a change of the tables that it reads.  A * in a query gets no new columns. */
RowSource *
RowSourceAgain(const RowSource *source)
{
	return source->query != NULL ? RowSourceOfAnalyzed(QueryAnalyze(source->query))
								 : RowSourceOfRelation(source->sql);
}

void
ProjectionMismatch(Projection *projection, const char *path, const char *problem)
{
	projection->mismatches =
		lappend(projection->mismatches, psprintf("column \"%s\" %s", path, problem));
}

static OutputColumn *
AddColumn(Projection *projection, const Field *requested, const char *name, SqlType type,
		  Oid collation)
{
	OutputColumn *column = palloc0(sizeof(OutputColumn));
	Oid natural = get_typcollation(type.oid);

	if (requested != NULL && requested->collation != NULL)
		collation = requested->collationOid;
	column->field = CatalogField(
		name, type, OidIsValid(natural) && OidIsValid(collation) ? collation : natural);
	column->requested = requested;
	projection->columns = lappend(projection->columns, column);
	return column;
}

/* A computed value takes the requested type whatever the type policy says. */
static void
AddConverted(Projection *projection, const FieldDiff *diff, Supply *supply, bool computed)
{
	Field *requested = diff->requested;
	SqlType from = supply->value->type->sql;
	SqlType to = requested->type->sql;
	bool nested =
		TypeLivesInJson(requested->type) || TypeInnermost(requested->type)->kind == TYPE_STRUCT;
	RowPolicies policies = projection->policies;
	ValueOptions resize = {0};
	OutputColumn *column;
	Verdict verdict;

	if (computed)
		policies.types = TYPES_CAST_ALWAYS;
	verdict = nested ? ProjectionDecideNested(projection, diff, computed)
					 : PolicyDecide(&policies, from, &to, diff->cast, &resize);
	if (verdict == VERDICT_ERROR)
		ProjectionMismatch(projection, diff->path,
						   psprintf(diff->cast == CAST_IMPOSSIBLE ? "is %s, which has no cast to %s"
																  : "is %s, not %s",
									SqlTypeName(from), TypeSql(requested->type)));
	if (verdict != VERDICT_CONFORM)
		to = from;

	column = AddColumn(projection, requested, requested->name, to, supply->value->collationOid);
	column->supply = supply;
	column->conversion = SupplyConversion(supply, requested, column->field->type, diff->path);
	column->conversion->options.truncate = resize.truncate;
	column->conversion->options.pad = resize.pad;
	column->conversion->options.dateOrder = policies.dateOrder;
	column->conversion->options.exact = computed && !nested && !CastIsSafe(diff->cast) &&
										PolicyForbidsRounding(&projection->policies) &&
										!SqlTypeIsString(SqlTypeItem(to));
	column->conversion->reading = true;
	column->conversion->relation =
		projection->source->relation != NULL ? projection->source->relation->sql : NULL;
	column->conversion->nullOnError = projection->onError != ON_ERROR_FAIL;

	/* Text is read as a composite by the type's own input function. */
	if (nested && verdict == VERDICT_CONFORM &&
		(TypeLivesInJson(requested->type) || !SqlTypeIsString(from)))
	{
		SupplyDescend(column->conversion, supply, requested, &projection->policies);
		column->conversion->checkNulls = projection->onError == ON_ERROR_SKIP;
	}
}

/* The default or NULL, checked against the type as an INSERT would check it. */
static char *
FillerSql(const FieldDiff *diff)
{
	const Field *requested = diff->requested;
	Conversion conversion = {SqlTypeOf(TEXTOID), requested->type->sql, TypeSql(requested->type),
							 diff->path};
	Expression *expression;
	Expr *planned;

	if (requested->defaultSql == NULL)
		return psprintf("NULL::%s", conversion.toSql);
	expression = ExpressionOfField(NULL, requested, requested->type);
	AT_PLACE(psprintf("invalid \"default\" of \"%s\"", diff->path), NULL,
			 planned = expression_planner((Expr *) expression->node));

	/* Planning has checked a constant; any other string, the cast would cut. */
	if (!IsA(planned, Const) && SqlTypeCharLength(SqlTypeBase(conversion.to)) >= 0)
		return ConversionSql(&conversion, psprintf("(%s)::text", expression->sql));
	return psprintf("(%s)::%s", expression->sql, conversion.toSql);
}

static void
AddMissing(Projection *projection, const FieldDiff *diff)
{
	const Field *requested = diff->requested;
	Verdict verdict = PolicyForMissing(&projection->policies);

	if (verdict == VERDICT_ERROR)
		ProjectionMismatch(projection, diff->path, "is missing");
	else if (verdict == VERDICT_CONFORM && TypeIsUncreated(requested->type))
		ProjectionMismatch(
			projection, diff->path,
			psprintf("needs type %s, which does not exist", TypeSql(requested->type)));
	else if (verdict == VERDICT_CONFORM)
		AddColumn(projection, requested, requested->name, requested->type->sql, InvalidOid)
			->filler = FillerSql(diff);
}

/* A column that only an expression or a "from" reads is accounted for, and no error. */
static void
AddExtra(Projection *projection, const FieldDiff *diff, List *consumed)
{
	Field *actual = diff->actual;
	Verdict verdict = PolicyForExtra(&projection->policies);

	if (verdict == VERDICT_LEAVE)
		AddColumn(projection, NULL, actual->name, actual->type->sql, actual->collationOid)->supply =
			SupplyOfColumn(actual);
	else if (list_member_ptr(consumed, actual))
		return;
	else if (verdict == VERDICT_ERROR)
		ProjectionMismatch(projection, diff->path, "is not requested");
	else
		projection->removed = lappend(projection->removed, actual->name);
}

/* The source's order, then what it lacks. */
static List *
InSourceOrder(List *diffs, const RowSource *source)
{
	FieldIndex *index = FieldIndexCreate(source->fields, true);
	List *sorted = list_copy(source->fields);

	foreach_ptr(FieldDiff, diff, diffs)
	{
		if (diff->actual != NULL)
			lfirst(list_nth_cell(sorted, FieldIndexPosition(index, diff->actual))) = diff;
		else
			sorted = lappend(sorted, diff);
	}
	return sorted;
}

Projection *
ProjectionBuild(const RowSource *source, const Schema *requested, RowPolicies policies,
				OnError onError)
{
	Projection *projection = palloc0(sizeof(Projection));
	Scope *scope = ScopeCreate(source->relation, source->fields, policies.caseSensitive);
	List *diffs = DiffFields(source->fields, requested->fields, policies.caseSensitive, NULL);
	List *consumed = NIL;

	*projection = (Projection){.source = source,
							   .policies = policies,
							   .onError = onError,
							   .keepsShape = requested->keepShape};
	foreach_ptr(FieldDiff, diff,
				policies.columns == COLUMNS_IGNORE ? InSourceOrder(diffs, source) : diffs)
	{
		if (diff->requested == NULL)
			AddExtra(projection, diff, consumed);
		else if (ProjectionRunsExpression(projection, scope, diff))
		{
			Supply *supply = SupplyComputed(scope, diff->requested, diff->requested->type);

			consumed = list_concat(consumed, supply->reads);
			AddConverted(
				projection,
				DiffField(supply->value, diff->requested, policies.caseSensitive, diff->path),
				supply, true);
		}
		else if (diff->actual != NULL)
			AddConverted(projection, diff, SupplyOfColumn(diff->actual), false);
		else
			AddMissing(projection, diff);
	}

	if (projection->mismatches != NIL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("%s does not conform to the requested schema: %s",
				   source->relation != NULL ? source->relation->sql : "the source",
				   StringsJoin(projection->mismatches, "; ")),
			errhint(
				"Change the request, or choose other policies than %s for columns and %s for types.",
				SettingValueName(SETTING_OUTPUT_COLUMN_POLICY, policies.columns),
				SettingValueName(SETTING_OUTPUT_TYPE_POLICY, policies.types)));
	ProjectionNoteNearNames(projection, diffs);
	projection->condition = SelectCondition(projection);
	return projection;
}

/* The Fields of the result. */
List *
ProjectionFields(const Projection *projection)
{
	List *fields = NIL;

	foreach_ptr(OutputColumn, column, projection->columns)
		fields = lappend(fields, column->field);
	return fields;
}
