/*
 * projection.c
 *		The policies applied to the Diff, as the columns of a SELECT.
 *
 * The fields of a composite are known while planning, so they are judged here.
 * Those of JSON are not: convert/reshape.c checks them row by row.
 *
 * Warnings are only collected here.  Whoever was given the document emits them, once,
 * since a write builds its Projection twice and a query may come from a cache.
 *
 * The caller has bound the requested schema and locked the source.  A document's
 * expressions are parsed under the search_path that is in force.  No SQL is run here;
 * select.c prints the result.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "conform/projection.h"
#include "convert/rescue.h"
#include "diff/field_diff.h"
#include "schema/applied.h"
#include "schema/catalog_columns.h"
#include "server/errors.h"
#include "server/json.h"
#include "server/lookup.h"

/* Record something that the policies refuse.  ProjectionBuild reports them all in one error. */
static void
NoteMismatch(Projection *projection, const char *path, const char *problem)
{
	projection->mismatches =
		lappend(projection->mismatches, psprintf("column \"%s\" %s", path, problem));
}

/* What the policies make of the fields of a composite source. */
typedef struct Survey
{
	bool changes; /* the result differs from the source */
	bool loses;	  /* a composite result could not hold all that is to be kept */
} Survey;

/* Apply the policies to one field of a composite source, and to the fields inside it. */
static void
SurveyMember(Projection *projection, const RowPolicies *policies, const FieldDiff *member,
			 Survey *survey)
{
	ValueOptions resize = {0};
	Verdict verdict;
	SqlType to;

	check_stack_depth();
	if (member->actual == NULL || member->requested == NULL)
	{
		verdict = member->actual == NULL ? PolicyForMissing(policies) : PolicyForExtra(policies);
		if (verdict == VERDICT_ERROR)
			NoteMismatch(projection, member->path,
						 member->actual == NULL ? "is missing" : "is not requested");
		survey->changes |= verdict == VERDICT_CONFORM;
		survey->loses |= verdict == VERDICT_LEAVE && member->requested == NULL;
		return;
	}

	survey->changes |= member->renamed;
	foreach_ptr(FieldDiff, inner, member->members)
		SurveyMember(projection, policies, inner, survey);
	if (member->descends)
		return;

	to = member->requested->type->sql;
	if (PolicyDecide(policies, member->actual->type->sql, &to, member->cast, &resize) ==
		VERDICT_ERROR)
		NoteMismatch(projection, member->path,
					 psprintf("is %s, not %s", TypeSql(member->actual->type),
							  TypeSql(member->requested->type)));
	survey->changes |=
		!SqlTypeSame(to, member->actual->type->sql) || resize.pad > 0 || resize.truncate > 0;
	survey->loses |= !CastIsSafe(member->cast) && resize.truncate == 0;
}

/*
 * A read cannot create or alter a composite type.  So note a mismatch, and return false, if
 * the type is missing, or lacks a field or a field's type that the policies would give it.
 */
static bool
CheckComposite(Projection *projection, const DataType *type, const char *path)
{
	const DataType *composite = TypeInnermost(type);
	int before = list_length(projection->mismatches);

	if (composite->kind != TYPE_STRUCT || TypeLivesInJson(type))
		return true;
	if (TypeIsUncreated(type))
	{
		NoteMismatch(projection, path,
					 psprintf("needs type %s, which does not exist", composite->name));
		return false;
	}
	foreach_ptr(FieldDiff, member,
				DiffFields(CatalogType(composite->sql)->fields, composite->fields,
						   projection->policies.names, DiffMemberPath(type, path)))
	{
		if (member->requested == NULL)
			continue;
		if (member->actual == NULL ? PolicyForMissing(&projection->policies) == VERDICT_CONFORM
								   : !member->descends && member->cast != CAST_IDENTICAL &&
										 PolicyForType(&projection->policies,
													   CastIsSafe(member->cast)) == VERDICT_CONFORM)
			NoteMismatch(
				projection, member->path,
				psprintf("is not as requested in type %s, which only a migration can alter",
						 composite->name));
		else if (member->descends)
			CheckComposite(projection, member->requested->type, member->path);
	}
	return list_length(projection->mismatches) == before;
}

/*
 * Does any field inside the type need its values looked at, even if the column has the
 * requested type already?  That is so for "nullIf", for "nullable": false when rows are
 * skipped, and for "renamedFrom" inside JSON.
 */
static bool
LooksAtValues(const DataType *type, OnError onError)
{
	foreach_ptr(Field, field, type->fields)
		if (field->nullIf != NIL || (onError == ON_ERROR_SKIP && field->nullable == NULLABLE_NO) ||
			(TypeLivesInJson(type) && field->renamedFrom != NIL) ||
			LooksAtValues(field->type, onError))
			return true;
	return type->element != NULL && LooksAtValues(type->element, onError);
}

/*
 * The verdict on a column whose requested type has fields or lives in JSON.
 * VERDICT_CONFORM means that it is converted to that type.  With "forced", the type policy
 * counts as CAST_ALWAYS.  A mismatch inside the type is noted here, and does not give
 * VERDICT_ERROR.
 */
static Verdict
DecideNested(Projection *projection, const FieldDiff *diff, bool forced)
{
	const DataType *wanted = diff->requested->type;
	RowPolicies policies = projection->policies;
	int before = list_length(projection->mismatches);
	Survey survey = {false, !diff->descends};
	Verdict verdict;

	if (forced)
		policies.types = TYPES_CAST_ALWAYS;
	foreach_ptr(FieldDiff, member, diff->members)
		SurveyMember(projection, &policies, member, &survey);
	if (list_length(projection->mismatches) > before)
		return VERDICT_LEAVE;

	if (diff->cast == CAST_IDENTICAL)
	{
		bool ignores = policies.columns == COLUMNS_IGNORE && policies.types == TYPES_IGNORE &&
					   policies.chars == CHARS_IGNORE;

		CheckComposite(projection, wanted, diff->path);
		return (TypeLivesInJson(wanted) && !ignores) || LooksAtValues(wanted, projection->onError)
				   ? VERDICT_CONFORM
				   : VERDICT_LEAVE;
	}

	/* JSON holds whatever the policies make of a composite's fields. */
	if (diff->descends && TypeLivesInJson(wanted))
		return survey.changes || PolicyForType(&policies, true) == VERDICT_CONFORM ? VERDICT_CONFORM
																				   : VERDICT_LEAVE;

	verdict = PolicyForType(&policies, !survey.loses);
	if (verdict == VERDICT_CONFORM && diff->cast == CAST_IMPOSSIBLE)
		return VERDICT_ERROR;
	return verdict == VERDICT_CONFORM && !CheckComposite(projection, wanted, diff->path)
			   ? VERDICT_LEAVE
			   : verdict;
}

static void
AddWarning(Projection *projection, char *message, const char *hint)
{
	/* A late-binding view warned when it was created, and its readers can change nothing. */
	if (!projection->keepsShape)
		projection->warnings = lappend(projection->warnings,
									   list_make2(makeString(message), makeString(pstrdup(hint))));
}

/* Emit the warnings that a Projection has collected. */
void
ProjectionWarn(List *warnings)
{
	foreach_node(List, warning, warnings)
		ereport(WARNING, errcode(ERRCODE_WARNING), errmsg_internal("%s", strVal(linitial(warning))),
				errhint("%s", strVal(lsecond(warning))));
}

/*
 * Has a migration applied the field's expression to the source's column already?  A
 * migration remembers a "using" as it was written, but a late-binding view stores the
 * server's print of it.  So for a view, the written text is taken from the field's
 * metadata.
 */
static bool
WasApplied(const Projection *projection, const FieldDiff *diff)
{
	Field *written = FieldCopy(diff->requested);
	JsonbValue *metadata = written->metadata != NULL ? JsonRoot(written->metadata) : NULL;
	const char *column;
	Oid relid;

	if (projection->keepsShape && metadata != NULL && JsonIsObject(metadata) &&
		JsonGet(metadata, WRITTEN_USING) != NULL)
		written->usingSql = JsonText(JsonGet(metadata, WRITTEN_USING));
	return RowSourceOrigin(projection->source, diff->actual, &relid, &column) &&
		   AppliedTo(relid, column, written);
}

/*
 * Does the field's value come from its "compute", "using" or "from"?  The last two
 * are passed over once the source has the finished column, so that one document
 * serves before and after the source is migrated.
 */
static bool
RunsExpression(Projection *projection, const Scope *scope, const FieldDiff *diff)
{
	const Field *requested = diff->requested;
	bool path = requested->from != NIL;
	bool differs;

	if (!FieldIsComputed(requested) || diff->actual == NULL)
		return FieldIsComputed(requested) || requested->computeSql != NULL;
	if (path)
	{
		const Field *column = FieldIndexFind(scope->columns, linitial(requested->from));

		if (column != NULL && column != diff->actual)
			return true;
	}
	differs = diff->cast != CAST_IDENTICAL || diff->renamed;
	if (differs && !WasApplied(projection, diff))
		return true;

	AddWarning(projection,
			   psprintf("the \"%s\" of \"%s\" does not run: %s", path ? "from" : "using",
						diff->path,
						differs ? "a migration has applied it to the source's column"
								: "the source has a column of that name and type"),
			   "For an expression that always runs, write \"compute\".");
	return false;
}

/*
 * Warn of each added column whose name is nearly that of a source column that is not
 * requested, as order_id is to "Order ID".  The user has probably forgotten a
 * "renamedFrom".
 */
static void
NoteNearNames(Projection *projection, List *diffs)
{
	StringMap *extras = NULL;

	foreach_ptr(OutputColumn, column, projection->columns)
	{
		const Field *near;

		if (column->supply != NULL)
			continue;
		if (extras == NULL)
		{
			extras = StringMapCreate(0);
			foreach_ptr(FieldDiff, diff, diffs)
				if (diff->requested == NULL)
					StringMapAdd(extras, NameLoose(diff->actual->name), diff->actual);
		}
		near = StringMapGet(extras, NameLoose(column->field->name));
		if (near != NULL)
			AddWarning(projection,
					   psprintf("column \"%s\" gets no values from the source, which has \"%s\"",
								column->field->name, near->name),
					   "If they are the same column, give the field \"renamedFrom\".");
	}
}

/* Append a column.  A collation that the request states beats the one that is passed. */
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

/*
 * Add a requested column that the source supplies.  If the value is "computed" by an
 * expression or a "from", it takes the requested type whatever the type policy says.
 */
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
	verdict = nested ? DecideNested(projection, diff, computed)
					 : PolicyDecide(&policies, from, &to, diff->cast, &resize);
	if (verdict == VERDICT_ERROR)
		NoteMismatch(projection, diff->path,
					 psprintf(diff->cast == CAST_IMPOSSIBLE ? "is %s, which has no cast to %s"
															: "is %s, not %s",
							  SqlTypeName(from), TypeSql(requested->type)));
	if (verdict != VERDICT_CONFORM)
		to = from;

	column = AddColumn(projection, requested, requested->name, to, supply->value->collationOid);
	column->supply = supply;
	column->conversion = SupplyConversion(supply, requested, column->field->type, diff->path);
	column->conversion->options.truncate = policies.exact ? 0 : resize.truncate;
	column->conversion->options.pad = resize.pad;
	column->conversion->options.dateOrder = policies.dateOrder;
	column->conversion->options.exact = computed && !nested && !CastIsSafe(diff->cast) &&
										PolicyForbidsRounding(&projection->policies) &&
										!SqlTypeIsString(SqlTypeItem(to));
	column->conversion->options.exact |= policies.exact;
	column->conversion->options.numbers = policies.numbers;
	column->conversion->reading = true;
	column->conversion->relation =
		projection->source->relation != NULL ? projection->source->relation->sql : NULL;
	column->conversion->nullOnError = projection->onError != ON_ERROR_FAIL;
	column->conversion->skips = projection->onError == ON_ERROR_SKIP;

	/* Convert field by field, except from text to a composite, which its input function reads. */
	if (nested && verdict == VERDICT_CONFORM &&
		(TypeLivesInJson(requested->type) || !SqlTypeIsString(from)))
	{
		SupplyDescend(column->conversion, supply, requested, &projection->policies);
		column->conversion->checkNulls = projection->onError == ON_ERROR_SKIP;
	}
}

/* SQL for a column that the source lacks: its default, checked as by an INSERT, or else NULL. */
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
			 planned = LookupIsRunning() ? NULL : expression_planner((Expr *) expression->node));

	/*
	 * A cast to char(n) or varchar(n) would silently cut a default that is too long.  Planning
	 * has checked a constant's length already; any other default needs a conversion that checks
	 * it.
	 */
	if ((planned == NULL || !IsA(planned, Const)) &&
		SqlTypeCharLength(SqlTypeBase(conversion.to)) >= 0)
		return ConversionSql(&conversion, psprintf("(%s)::text", expression->sql));
	return psprintf("(%s)::%s", expression->sql, conversion.toSql);
}

static void
AddMissing(Projection *projection, const FieldDiff *diff)
{
	const Field *requested = diff->requested;
	Verdict verdict = PolicyForMissing(&projection->policies);

	if (verdict == VERDICT_ERROR)
		NoteMismatch(projection, diff->path, "is missing");
	else if (verdict == VERDICT_CONFORM && TypeIsUncreated(requested->type))
		NoteMismatch(projection, diff->path,
					 psprintf("needs type %s, which does not exist", TypeSql(requested->type)));
	else if (verdict == VERDICT_CONFORM)
		AddColumn(projection, requested, requested->name, requested->type->sql, InvalidOid)
			->filler = FillerSql(diff);
}

/*
 * Apply the column policy to a source column that is not requested.  "consumed" lists the
 * columns that an expression or a "from" reads.  Those are no error, and do not count as
 * removed.
 */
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
		NoteMismatch(projection, diff->path, "is not requested");
	else
		projection->removed = lappend(projection->removed, actual->name);
}

/*
 * Supply the field with "rescue", now that the others have theirs.  It leaves no column of the
 * source unread.
 */
static void
FillRescue(Projection *projection, const Scope *scope, OutputColumn *rescue)
{
	List *unread = list_copy(projection->source->fields);
	List *paths = NIL;

	foreach_ptr(OutputColumn, column, projection->columns)
	{
		if (column->supply == NULL)
			continue;
		paths = list_concat(paths, column->supply->paths);

		/* An expression may take only a part of a JSON column. */
		foreach_ptr(Field, read, column->supply->reads)
			if (read == column->supply->value || !SqlTypeIsJson(read->type->sql))
				unread = list_delete_ptr(unread, read);
	}
	rescue->supply = RescueSupply(scope, rescue->requested, unread, paths);
	rescue->conversion = SupplyConversion(rescue->supply, rescue->supply->value,
										  rescue->field->type, rescue->field->name);
}

/* The FieldDiffs in the order of the source's columns, followed by those that it lacks. */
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

/*
 * Decide how each column of the result is made from the source.  Fail, with one error that
 * lists every mismatch, if the policies refuse the source.  The caller sets the condition,
 * and emits the warnings.
 */
Projection *
ProjectionBuild(const RowSource *source, const Schema *requested, RowPolicies policies,
				OnError onError)
{
	Projection *projection = palloc0(sizeof(Projection));
	Scope *scope = ScopeCreate(source->relation, source->fields, policies.names == NAMES_EXACT);
	List *diffs = DiffFields(source->fields, requested->fields, policies.names, NULL);
	const Field *rescuer = SchemaRescue(requested);
	OutputColumn *rescue = NULL;
	List *consumed = NIL;

	*projection = (Projection){.source = source,
							   .policies = policies,
							   .onError = onError,
							   .keepsShape = requested->keepShape};
	foreach_ptr(FieldDiff, diff,
				policies.columns == COLUMNS_IGNORE ? InSourceOrder(diffs, source) : diffs)
	{
		if (diff->requested == NULL)
		{
			if (rescuer == NULL)
				AddExtra(projection, diff, consumed);
		}
		else if (diff->requested == rescuer)
			rescue = AddColumn(projection, rescuer, rescuer->name, rescuer->type->sql, InvalidOid);
		else if (RunsExpression(projection, scope, diff))
		{
			Supply *supply = SupplyComputed(scope, diff->requested, diff->requested->type);

			consumed = list_concat(consumed, supply->reads);
			AddConverted(projection,
						 DiffField(supply->value, diff->requested, policies.names, diff->path),
						 supply, true);
		}
		else if (diff->actual != NULL)
			AddConverted(projection, diff, SupplyOfColumn(diff->actual), false);
		else
			AddMissing(projection, diff);
	}
	if (rescue != NULL)
		FillRescue(projection, scope, rescue);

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
	NoteNearNames(projection, diffs);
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
