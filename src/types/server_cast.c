/*
 * server_cast.c
 *		Running the server's own cast on single values.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "types/server_cast.h"

struct ServerCast
{
	Node *expression;
	ExprState *state; /* made for the first value: a wide struct has many casts that none needs */
	ExprContext *context;
};

/* The expression may stand for its input with a CaseTestExpr. */
ServerCast *
ServerCastOfExpression(Node *expression)
{
	ServerCast *cast = palloc0(sizeof(ServerCast));

	assign_expr_collations(NULL, expression);
	cast->expression = expression;
	return cast;
}

/* No memory context of its own is needed, as results go to the caller's. */
static void
Prepare(ServerCast *cast)
{
	MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(cast));

	cast->context = makeNode(ExprContext);
	cast->context->ecxt_per_query_memory = CurrentMemoryContext;
	cast->state = ExecInitExpr(expression_planner((Expr *) cast->expression), NULL);
	MemoryContextSwitchTo(previous);
}

/*
 * Return NULL if there is no cast.  Without cut, a string or bit string that
 * is too long is an error.  Beyond CAST, this makes JSON of anything, and takes
 * an enum's label to another enum.
 */
ServerCast *
ServerCastCreate(SqlType from, SqlType to, bool cut)
{
	CaseTestExpr *input = makeNode(CaseTestExpr);
	Node *expression = (Node *) input;
	bool refuseLong =
		!cut &&
		(SqlTypeIsString(to) ? from.oid == TEXTOID : from.oid == BITOID || from.oid == VARBITOID) &&
		to.typmod >= 0;

	input->typeId = from.oid;
	input->typeMod = from.typmod;
	input->collation = get_typcollation(from.oid);

	if (SqlTypeIsJson(to) && !SqlTypeIsJson(from))
		return ServerCastOfExpression(
			(Node *) makeFuncExpr(to.oid == JSONBOID ? F_TO_JSONB : F_TO_JSON, to.oid,
								  list_make1(input), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
	if (type_is_enum(from.oid) && type_is_enum(to.oid))
	{
		expression = coerce_to_target_type(NULL, expression, from.oid, TEXTOID, -1,
										   COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
		from.oid = TEXTOID;
	}
	expression = coerce_to_target_type(NULL, expression, from.oid, to.oid, to.typmod,
									   refuseLong ? COERCION_ASSIGNMENT : COERCION_EXPLICIT,
									   COERCE_IMPLICIT_CAST, -1);
	return expression != NULL ? ServerCastOfExpression(expression) : NULL;
}

/* The value is not NULL.  The result is allocated in the current context. */
Datum
ServerCastApply(ServerCast *cast, Datum value, bool *isnull)
{
	if (cast->state == NULL)
		Prepare(cast);
	cast->context->ecxt_per_tuple_memory = CurrentMemoryContext;
	cast->context->caseValue_datum = value;
	cast->context->caseValue_isNull = false;
	return ExecEvalExpr(cast->state, cast->context, isnull);
}

/*
 * The same for a cast that prints, with styles that lose nothing and read back
 * alike in any session.  Going through the settings would cost more than the cast.
 */
Datum
ServerCastApplyPinned(ServerCast *cast, Datum value, bool *isnull)
{
	int dateStyle = DateStyle;
	int intervalStyle = IntervalStyle;
	int floatDigits = extra_float_digits;
	int byteaStyle = bytea_output;
	Datum result;

	PG_TRY();
	{
		DateStyle = USE_ISO_DATES;
		IntervalStyle = INTSTYLE_POSTGRES;
		extra_float_digits = 1;
		bytea_output = BYTEA_OUTPUT_HEX;
		result = ServerCastApply(cast, value, isnull);
	}
	PG_FINALLY();
	{
		DateStyle = dateStyle;
		IntervalStyle = intervalStyle;
		extra_float_digits = floatDigits;
		bytea_output = byteaStyle;
	}
	PG_END_TRY();
	return result;
}
