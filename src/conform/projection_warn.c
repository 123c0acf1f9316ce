/*
 * projection_warn.c
 *		Where a Projection does less than its document seems to ask, and the warnings.
 *
 * The warnings are only collected here.  Whoever was given the document emits them,
 * once, since a write builds its Projection twice and a query may come from a cache.
 */
#include "postgres.h"

#include "compat.h"
#include "conform/policy.h"
#include "conform/projection.h"
#include "schema/applied.h"
#include "server/json.h"

static void
AddWarning(Projection *projection, char *message, const char *hint)
{
	/* A late-binding view warned when it was created, and its readers can change nothing. */
	if (!projection->keepsShape)
		projection->warnings = lappend(projection->warnings,
									   list_make2(makeString(message), makeString(pstrdup(hint))));
}

void
ProjectionWarn(List *warnings)
{
	foreach_node(List, warning, warnings)
		ereport(WARNING, errcode(ERRCODE_WARNING), errmsg_internal("%s", strVal(linitial(warning))),
				errhint("%s", strVal(lsecond(warning))));
}

/* A view stores the server's print of a "using", and beside it the text that a migration knows. */
static bool
WasApplied(const Projection *projection, const FieldDiff *diff)
{
	const NamedRelation *relation = projection->source->relation;
	Field *written = FieldCopy(diff->requested);
	JsonbValue *metadata = written->metadata != NULL ? JsonRoot(written->metadata) : NULL;

	if (projection->keepsShape && metadata != NULL && JsonIsObject(metadata) &&
		JsonGet(metadata, WRITTEN_USING) != NULL)
		written->usingSql = JsonText(JsonGet(metadata, WRITTEN_USING));
	return relation != NULL && AppliedTo(relation->relid, diff->actual->name, written);
}

/*
 * Does the field's value come from its "compute", "using" or "from"?  The last two
 * are passed over once the source has the finished column, so that one document
 * serves before and after the source is migrated.
 */
bool
ProjectionRunsExpression(Projection *projection, const Scope *scope, const FieldDiff *diff)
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

/* Warn of each added column that the source has under a near spelling, which nothing requests. */
void
ProjectionNoteNearNames(Projection *projection, List *diffs)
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
