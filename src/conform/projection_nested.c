/*
 * projection_nested.c
 *		The policies applied to a nested type, as far as the catalog tells.
 *
 * The fields of a composite are known while planning.  Those of JSON are not:
 * reshape.c checks them row by row.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "conform/projection.h"
#include "schema/catalog.h"

/* What the policies make of the fields of a composite source. */
typedef struct Survey
{
	bool changes; /* the result differs from the source */
	bool loses;	  /* a composite result could not hold all that is to be kept */
} Survey;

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
			ProjectionMismatch(projection, member->path,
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
		ProjectionMismatch(projection, member->path,
						   psprintf("is %s, not %s", TypeSql(member->actual->type),
									TypeSql(member->requested->type)));
	survey->changes |=
		!SqlTypeSame(to, member->actual->type->sql) || resize.pad > 0 || resize.truncate > 0;
	survey->loses |= !CastIsSafe(member->cast) && resize.truncate == 0;
}

/* Reading cannot create or alter a composite type, so it must be as requested. */
static bool
CheckComposite(Projection *projection, const DataType *type, const char *path)
{
	const DataType *composite = TypeInnermost(type);
	int before = list_length(projection->mismatches);

	if (composite->kind != TYPE_STRUCT || TypeLivesInJson(type))
		return true;
	if (TypeIsUncreated(type))
	{
		ProjectionMismatch(projection, path,
						   psprintf("needs type %s, which does not exist", composite->name));
		return false;
	}
	foreach_ptr(FieldDiff, member,
				DiffFields(CatalogType(composite->sql)->fields, composite->fields,
						   projection->policies.caseSensitive, DiffMemberPath(type, path)))
	{
		if (member->requested == NULL)
			continue;
		if (member->actual == NULL ? PolicyForMissing(&projection->policies) == VERDICT_CONFORM
								   : !member->descends && member->cast != CAST_IDENTICAL &&
										 PolicyForType(&projection->policies,
													   CastIsSafe(member->cast)) == VERDICT_CONFORM)
			ProjectionMismatch(
				projection, member->path,
				psprintf("is not as requested in type %s, which only a migration can alter",
						 composite->name));
		else if (member->descends)
			CheckComposite(projection, member->requested->type, member->path);
	}
	return list_length(projection->mismatches) == before;
}

/* Has a field inside a key that acts on values whatever their type? */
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
 * Does a column with a nested requested type take that type?  If forced, it
 * does whatever the type policy says.
 */
Verdict
ProjectionDecideNested(Projection *projection, const FieldDiff *diff, bool forced)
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
