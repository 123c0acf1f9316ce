/*
 * compare_values.c
 *		A migration policy applied to a column's default, serial, identity or
 *		generation expression.  A column has at most one of them.
 *
 * This is part of the second pass of compare_columns.c, so the final types are settled, and
 * the scope "after" exists.  A requested expression is parsed here, and the final field
 * gets the server's print of it.  Only a text that equals the catalog's is taken unparsed.
 */
#include "postgres.h"

#include "compare/compare_values.h"
#include "compat.h"
#include "schema/sequence.h"

/*
 * Give the final field the value source of another field, or none if that is NULL.  If an
 * expression is given, its printed text replaces the source's.  The type is copied, because
 * it holds the serial flag and other fields share it.
 */
static void
Adopt(Field *final, const Field *source, const Expression *expression)
{
	ValueSource kind = FieldValueSource(source);
	DataType *type = palloc(sizeof(DataType));
	const Field none = {0};

	if (source == NULL)
		source = &none;
	*type = *final->type;
	type->serial = kind == SOURCE_SERIAL && SqlTypeIsInteger(type->sql);
	final->type = type;
	final->defaultSql =
		expression != NULL && kind == SOURCE_DEFAULT ? expression->sql : source->defaultSql;
	final->generatedSql =
		expression != NULL && kind == SOURCE_GENERATED ? expression->sql : source->generatedSql;
	final->virtual = source->virtual;
	final->identity = source->identity;
	final->sequence = source->sequence;
}

static bool
SameExpression(const Comparison *comparison, const Field *final, const char *actual,
			   const char *requested, bool generated)
{
	return ExpressionsSame(comparison->after, actual, requested,
						   generated ? EXPR_KIND_GENERATED_COLUMN : EXPR_KIND_COLUMN_DEFAULT,
						   final->type);
}

/*
 * Does RELAXED take the requested value source?  It adds and changes one, but takes none
 * away, and adds no identity that would make the column NOT NULL.
 */
static bool
RelaxedAdopts(const ColumnChange *change, ValueSource actual, ValueSource requested)
{
	bool integer = SqlTypeIsInteger(change->final->type->sql);

	if (requested == actual)
		return true;
	if (actual == SOURCE_IDENTITY || actual == SOURCE_GENERATED)
		return false;
	return requested == SOURCE_DEFAULT || (requested == SOURCE_SERIAL && integer) ||
		   (requested == SOURCE_IDENTITY && integer && FieldIsNotNull(change->final));
}

/*
 * Compare the options of the actual and the requested sequence.  Under RELAXED, those that
 * the document does not state stay as they are.
 */
static void
CompareSequence(Comparison *comparison, ColumnChange *change, const FieldDiff *diff, bool adopts)
{
	const SequenceOptions *actual = change->actual->sequence;
	SequenceOptions *requested =
		SequenceComplete(change->requested->sequence, change->actual->type->sql.oid);
	bool differs = false;
	bool required = false;

	for (int i = 0; i < NUM_SEQUENCE_OPTIONS; i++)
	{
		if (actual->values[i] != requested->values[i])
		{
			differs = true;
			required |= adopts && (comparison->strict || requested->given[i]);
		}
		if (!comparison->strict && !requested->given[i] && actual->given[i])
		{
			requested->given[i] = true;
			requested->values[i] = actual->values[i];
		}
	}
	if (differs)
		CompareReportField(comparison, diff, "sequence", required);
	if (adopts)
		change->final->sequence = requested;
	change->sequenceChanged = required;
}

/* Can the two texts be taken as equal without parsing them? */
static bool
SameText(const Comparison *comparison, const ColumnChange *change)
{
	const Field *actual = change->actual;
	const Field *requested = change->requested;

	if (actual == NULL || change->retyped)
		return false;
	if (requested->generatedSql != NULL)
		return comparison->sameColumns &&
			   StringsSame(actual->generatedSql, requested->generatedSql);
	return StringsSame(actual->defaultSql, requested->defaultSql);
}

/* Report how the wanted value source differs, and give the final field the policy's choice. */
static void
CompareWithActual(Comparison *comparison, ColumnChange *change, const FieldDiff *diff,
				  Field *wanted)
{
	const Field *actual = change->actual;
	ValueSource has = FieldValueSource(actual);
	ValueSource wants = FieldValueSource(wanted);
	bool adopts = comparison->strict || RelaxedAdopts(change, has, wants);
	bool sameDefault =
		wants == SOURCE_SERIAL ||
		SameExpression(comparison, wanted, actual->defaultSql, wanted->defaultSql, false);
	bool sameGenerated =
		SameExpression(comparison, wanted, actual->generatedSql, wanted->generatedSql, true);

	/* A dump spells a serial as an integer whose default is nextval of its sequence. */
	if (has == SOURCE_SERIAL && wants == SOURCE_DEFAULT && sameDefault)
	{
		Adopt(change->final, actual, NULL);
		return;
	}

	if (wants == SOURCE_SERIAL && has != SOURCE_SERIAL && diff->cast == CAST_IDENTICAL)
		CompareReportField(comparison, diff, "type", adopts);
	else if (wants == SOURCE_SERIAL ? has != SOURCE_SERIAL : !sameDefault)
		CompareReportField(comparison, diff, "default", adopts);
	if (actual->identity != wanted->identity)
		CompareReportField(comparison, diff, "identity", adopts);
	if (!sameGenerated)
		CompareReportField(comparison, diff, "generated", adopts);
	else if (actual->virtual != wanted->virtual)
		CompareReportField(comparison, diff, "virtual",
						   adopts && (comparison->strict || wanted->virtual));

	Adopt(change->final, adopts ? wanted : actual, NULL);
	change->final->virtual |= !comparison->strict && actual->virtual;
	change->expressionChanged = adopts && (has != wants || !sameDefault || !sameGenerated ||
										   actual->virtual != change->final->virtual);
	if (actual->sequence != NULL && (wants == SOURCE_SERIAL || wants == SOURCE_IDENTITY))
		CompareSequence(comparison, change, diff, adopts);
}

/* Settle the final field's value source, for a new or existing column that is requested. */
void
CompareValueSource(Comparison *comparison, ColumnChange *change, const FieldDiff *diff)
{
	const Field *requested = change->requested;
	ValueSource kind = FieldValueSource(requested);
	Expression *expression = NULL;
	Field *wanted;

	if (kind == SOURCE_NONE && FieldValueSource(change->actual) == SOURCE_NONE)
		return;
	if ((kind == SOURCE_DEFAULT || kind == SOURCE_GENERATED) && !SameText(comparison, change))
		expression = ExpressionOfField(comparison->after, requested, change->final->type);
	if (kind == SOURCE_DEFAULT && expression != NULL &&
		ExpressionIsNoDefault(expression->node, change->final->type))
		requested = NULL;

	wanted = change->actual != NULL ? FieldCopy(change->final) : change->final;
	Adopt(wanted, requested, expression);
	if (change->actual != NULL)
		CompareWithActual(comparison, change, diff, wanted);
}
