/*
 * server_cast.c
 *		Running the server's own cast on single values.
 *
 * A ServerCast is an expression over one input, which the executor evaluates outside any
 * plan.  It lives in the memory context in which it was created, and its results go to the
 * current one.  Nothing invalidates it when the catalogs change; that is left to whoever
 * keeps it.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "convert/server_cast.h"
#include "server/session.h"
#include "types/lattice.h"

struct ServerCast
{
	Node *expression;
	ExprState *state; /* made on first use, since many casts of a wide struct never run */
	ExprContext *context;
	bool users; /* it calls a cast function that is not built in */
};

/* Wrap an analyzed expression.  If it takes an input, a CaseTestExpr stands for that. */
ServerCast *
ServerCastOfExpression(Node *expression)
{
	ServerCast *cast = palloc0(sizeof(ServerCast));

	assign_expr_collations(NULL, expression);
	cast->expression = expression;
	return cast;
}

/*
 * Compile the expression, in the cast's own memory context because the current one may last
 * for only one row.  The ExprContext needs no per-tuple memory of its own: ServerCastApply
 * points it at the caller's context.
 */
static void
Prepare(ServerCast *cast)
{
	MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(cast));

	cast->context = makeNode(ExprContext);
	cast->context->ecxt_per_query_memory = CurrentMemoryContext;
	cast->state = ExecInitExpr(expression_planner((Expr *) cast->expression), NULL);
	MemoryContextSwitchTo(previous);
}

static Node *
Input(SqlType type)
{
	CaseTestExpr *input = makeNode(CaseTestExpr);

	input->typeId = type.oid;
	input->typeMod = type.typmod;
	input->collation = get_typcollation(type.oid);
	return (Node *) input;
}

/* Return NULL if there is no cast.  Set *users if it is a user's. */
static Node *
Coerce(Node *value, SqlType to, CoercionContext context, bool *users)
{
	*users |= CastIsUsers(exprType(value), to.oid);
	return coerce_to_target_type(NULL, value, exprType(value), to.oid, to.typmod, context,
								 COERCE_IMPLICIT_CAST, -1);
}

/*
 * Return NULL if there is no cast.  Without cut, a string or bit string that
 * is too long is an error.  Beyond CAST, this makes JSON of anything, takes an
 * enum's label to another enum, and takes any exact number to and from boolean.
 */
ServerCast *
ServerCastCreate(SqlType from, SqlType to, bool cut)
{
	bool refuseLong =
		!cut &&
		(SqlTypeIsString(to) ? from.oid == TEXTOID : from.oid == BITOID || from.oid == VARBITOID) &&
		to.typmod >= 0;
	bool users = CastIsUsers(from.oid, to.oid);
	Node *expression = Input(from);
	ServerCast *cast;

	if (SqlTypeIsJson(to) && !SqlTypeIsJson(from))
		return ServerCastOfExpression((Node *) makeFuncExpr(
			to.oid == JSONBOID ? F_TO_JSONB : F_TO_JSON, to.oid, list_make1(expression), InvalidOid,
			InvalidOid, COERCE_EXPLICIT_CALL));
	if (!users && type_is_enum(from.oid) && type_is_enum(to.oid) && from.oid != to.oid)
		expression = Coerce(expression, SqlTypeOf(TEXTOID), COERCION_EXPLICIT, &users);
	else if (!users && CastIsFlag(from, to))
		expression = Coerce(expression, SqlTypeOf(INT4OID), COERCION_EXPLICIT, &users);
	expression =
		Coerce(expression, to, refuseLong ? COERCION_ASSIGNMENT : COERCION_EXPLICIT, &users);
	if (expression == NULL)
		return NULL;
	cast = ServerCastOfExpression(expression);
	cast->users = users;
	return cast;
}

/* The operator #> on a value of type json.  The steps are C strings. */
ServerCast *
ServerCastOfJsonPath(List *steps)
{
	ArrayBuildState *path = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	Const *argument;

	foreach_ptr(char, step, steps)
		accumArrayResult(path, CStringGetTextDatum(step), false, TEXTOID, CurrentMemoryContext);
	argument = makeConst(TEXTARRAYOID, -1, DEFAULT_COLLATION_OID, -1,
						 makeArrayResult(path, CurrentMemoryContext), false, false);
	return ServerCastOfExpression((Node *) makeFuncExpr(
		F_JSON_EXTRACT_PATH, JSONOID, list_make2(Input(SqlTypeOf(JSONOID)), argument), InvalidOid,
		InvalidOid, COERCE_EXPLICIT_CALL));
}

/* The cast may be NULL. */
bool
ServerCastIsUsers(const ServerCast *cast)
{
	return cast != NULL && cast->users;
}

/* Run the cast on a value that is not NULL.  The result is allocated in the current context. */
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
 * A user's function may read or change the settings, so for a user's cast they are set
 * through the server's GUC machinery.  After an error, the (sub)transaction's abort
 * restores them.
 */
static Datum
ApplyUnderSettings(ServerCast *cast, Datum value, bool *isnull)
{
	int level = SessionPinStyles();
	Datum result = ServerCastApply(cast, value, isnull);

	SessionUnpin(level);
	return result;
}

/*
 * ServerCastApply for a cast that prints its value.  It runs under output styles that lose
 * nothing and read back alike in any session.  Changing the settings would cost more than
 * the cast, so only their C variables are changed.  No abort would restore those, so
 * PG_FINALLY does.
 */
Datum
ServerCastApplyPinned(ServerCast *cast, Datum value, bool *isnull)
{
	int dateStyle = DateStyle;
	int intervalStyle = IntervalStyle;
	int floatDigits = extra_float_digits;
	int byteaStyle = bytea_output;
	Datum result;

	if (cast->users)
		return ApplyUnderSettings(cast, value, isnull);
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
